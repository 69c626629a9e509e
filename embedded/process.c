// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <unistd.h>

#include "engine/host.h"
#include "process.h"

static pid_t owner;

void process_take_ownership(void)
{
	WRITE_ONCE(owner, getpid());
}

bool process_is_owner(void)
{
	return getpid() == READ_ONCE(owner);
}
