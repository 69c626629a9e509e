/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The variables by which `hfi1tid run` configures the embedded device. */
#ifndef HFI1TID_ENVIRON_H
#define HFI1TID_ENVIRON_H

#define HFI1TID_ENV_NETDEV "HFI1TID_NETDEV"
#define HFI1TID_ENV_WIRE "HFI1TID_WIRE"
#define HFI1TID_ENV_STATS "HFI1TID_STATS"
#define HFI1TID_ENV_TID_THRESHOLD "HFI1TID_TID_THRESHOLD"
#define HFI1TID_ENV_TRACE "HFI1TID_TRACE"

#endif
