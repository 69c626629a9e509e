/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The engine's vocabulary, which here is the kernel's own. */
#ifndef HFI1TID_HOST_ENV_H
#define HFI1TID_HOST_ENV_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/spinlock.h>
#include <linux/stdarg.h>
#include <linux/string.h>
#include <linux/types.h>

#include "kernel/compat.h"

/* All programs share the module's engine, so no path takes the shared link. */
#define HFI1TID_HOST_SHARES false

/* Packets arrive in softirq. Nothing in hard irq takes an engine lock. */
struct hfi1tid_lock {
	spinlock_t spin;
};

/* A macro, so that each site has a lockdep class of its own. */
#define hfi1tid_lock_init(lock) spin_lock_init(&(lock)->spin)

/* The engine hands locks from function to function, which sparse cannot see. */
static inline void hfi1tid_lock(struct hfi1tid_lock *lock)
{
	spin_lock_bh(&lock->spin);
	__release(&lock->spin);
}

static inline void hfi1tid_lock_nested(struct hfi1tid_lock *lock)
{
	local_bh_disable();
	spin_lock_nested(&lock->spin, SINGLE_DEPTH_NESTING);
	__release(&lock->spin);
}

static inline void hfi1tid_unlock(struct hfi1tid_lock *lock)
{
	__acquire(&lock->spin);
	spin_unlock_bh(&lock->spin);
}

#endif
