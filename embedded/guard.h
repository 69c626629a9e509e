/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Catching faults in registered memory, and passing all others on. */
#ifndef HFI1TID_EMBEDDED_GUARD_H
#define HFI1TID_EMBEDDED_GUARD_H

#include <signal.h>

#include "engine/host.h"

void guard_install(void);

/* Once the guard has @signo, this stands in for sigaction() on it. */
bool guard_owns(int signo);
int guard_sigaction(int signo, const struct sigaction *action,
		    struct sigaction *old);
enum hfi1tid_fault guard_copy_bypassing(void *dest, const void *src,
					size_t len);

#endif
