/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Our code runs in the program's threads, and in its children. */
#ifndef HFI1TID_EMBEDDED_PROCESS_H
#define HFI1TID_EMBEDDED_PROCESS_H

#include <pthread.h>
#include <stdbool.h>

/*
 * A child of vfork() shares our memory, but has descriptors and signal actions
 * of its own. What it does to those must leave our records of them alone.
 */
void process_take_ownership(void);
bool process_is_owner(void);

/* A thread that was cancelled in one of our system calls would keep its locks. */
static inline int cancellation_hold(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

#endif
