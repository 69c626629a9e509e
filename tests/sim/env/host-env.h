/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The embedded host's vocabulary, with locks for a single thread. */
#ifndef SIM_HOST_ENV_H
#define SIM_HOST_ENV_H

#define hfi1tid_lock threaded_lock
#define hfi1tid_lock_init threaded_lock_init
#define hfi1tid_unlock threaded_unlock
#include "embedded/env/host-env.h"
#undef hfi1tid_lock
#undef hfi1tid_lock_init
#undef hfi1tid_unlock
#undef HFI1TID_HOST_SHARES

#include "preempt.h"

#define HFI1TID_HOST_SHARES false

struct hfi1tid_lock {
	bool ready;
	bool held;
};

void hfi1tid_lock_init(struct hfi1tid_lock *lock);
void hfi1tid_lock(struct hfi1tid_lock *lock);
void hfi1tid_unlock(struct hfi1tid_lock *lock);

#endif
