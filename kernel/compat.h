/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every difference between the kernel versions that the module builds for. */
#ifndef HFI1TID_COMPAT_H
#define HFI1TID_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* The last parameter of create_cq(), and the way to the driver's data in it. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define hfi1tid_cq_bundle uverbs_attr_bundle
#define hfi1tid_cq_udata(bundle) ((bundle) ? &(bundle)->driver_udata : NULL)
#else
#define hfi1tid_cq_bundle ib_udata
#define hfi1tid_cq_udata(bundle) (bundle)
#endif

/* Older kernels pass the bit on to programs without knowing it. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define IB_DEVICE_ATOMIC_WRITE BIT_ULL(40)
#endif

#endif
