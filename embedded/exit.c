// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program may exit as soon as it has a message, whose ACK is still held. */
#include <stdlib.h>
#include <unistd.h>

#include "device.h"

static __attribute__((destructor)) void send_held_acks(void)
{
	struct device *dev = READ_ONCE(running_device);

	if (dev)
		progress_send_held_acks(&dev->progress);
}

__attribute__((visibility("default"))) void _exit(int status)
{
	send_held_acks();
	_Exit(status);
}
