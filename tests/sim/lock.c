// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* With one thread, a lock that is held when it is wanted is a deadlock. */
#include "sim.h"

void (*preemption)(void);
static u32 locks_held;
static u32 relaxations; /* since a lock was last taken */

void hfi1tid_lock_init(struct hfi1tid_lock *lock)
{
	*lock = (struct hfi1tid_lock){ .ready = true };
}

void hfi1tid_lock(struct hfi1tid_lock *lock)
{
	require(lock->ready, "a lock was never initialized");
	require(!lock->held, "a lock is taken twice");
	lock->held = true;
	locks_held++;
	relaxations = 0;
}

void hfi1tid_unlock(struct hfi1tid_lock *lock)
{
	require(lock->held, "a free lock is dropped");
	lock->held = false;
	locks_held--;
}

void require_unlocked(const char *caller)
{
	require(!locks_held, "a lock is held in %s", caller);
}

/* Nobody else can let go of what the engine waits for. */
void hfi1tid_host_relax(void)
{
	require(!relaxations++, "a hold on a QP or MR was never dropped");
}
