// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a process owes its peers when it exits with the device open. */
#include <stdlib.h>
#include <unistd.h>

#include "device.h"
#include "process.h"

/* No lock will do, since a signal handler may exit. */
static atomic_t exiting_threads;

/* Once running_device is NULL, waits until none can be using what it was. */
void exit_wait_for_threads(void)
{
	/* Paired with the increment in take_leave(). */
	smp_mb();
	while (atomic_read_acquire(&exiting_threads))
		hfi1tid_host_relax();
}

void exit_forget_threads(void)
{
	exiting_threads = (atomic_t){};
}

/*
 * A program may exit as soon as it has a message, whose ACK is still held or is
 * about to be sent under the receive lock. The ACKs go before the hang-ups.
 */
static void take_leave(bool hang_up)
{
	struct device *dev;
	int state;

	if (!READ_ONCE(running_device) || !process_is_owner())
		return;

	state = cancellation_hold();
	atomic_inc_return(&exiting_threads);
	dev = smp_load_acquire(&running_device);
	if (dev)
		progress_send_held_acks(&dev->progress);
	if (dev && hang_up && progress_lock_at_exit(&dev->progress)) {
		cm_hang_up_all(dev);
		hfi1tid_unlock(&dev->progress.receive_lock);
	}
	atomic_dec_return(&exiting_threads);
	cancellation_restore(state);
}

static __attribute__((destructor)) void at_exit(void)
{
	take_leave(true);
}

/* Hanging up is not safe in a signal handler. */
__attribute__((visibility("default"))) void _exit(int status)
{
	take_leave(false);
	_Exit(status);
}
