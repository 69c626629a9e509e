// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and stopping the device. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"
#include "guard.h"
#include "kernel-abi/hfi1tid-environ.h"
#include "process.h"

#define STATS_SIZE (HFI1TID_STATS_ROWS * sizeof(struct hfi1tid_stats_row))

struct device *running_device;

int complain(int err, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "hfi1tid: %s: %s\n", text, strerror(-err));
	return err;
}

/* A process that cannot reach the file still works, but is not counted. */
static void open_stats(struct device *dev)
{
	const char *path = getenv(HFI1TID_ENV_STATS);
	void *rows = MAP_FAILED;
	struct stat file;
	int fd;

	dev->stats = &dev->own_stats;
	if (!path)
		return;

	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0) {
		complain(-errno, "this process is left out of --stats");
		return;
	}
	if (!fstat(fd, &file) && file.st_size == STATS_SIZE)
		rows = mmap(NULL, STATS_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);
	close(fd);
	if (rows == MAP_FAILED) {
		complain(-EINVAL, "this process is left out of --stats");
		return;
	}

	dev->stats_file = rows;
	dev->stats = &dev->stats_file[dev->peers.slot];
	memcpy(dev->inherited_counts, dev->stats->counter,
	       sizeof(dev->inherited_counts));
}

static int start_engine(struct device *dev)
{
	const char *threshold = getenv(HFI1TID_ENV_TID_THRESHOLD);
	struct hfi1tid_dev_config config = {
		.qpn_fixed = dev->peers.slot << SLOT_SHIFT,
		.qpn_random = BIT(SLOT_SHIFT) - 1,
		.rx_capacity = dev->udp.rx_capacity,
		.tid_threshold = threshold ? strtoul(threshold, NULL, 10) :
					     HFI1TID_DEFAULT_TID_THRESHOLD,
	};

	return hfi1tid_dev_init(&dev->engine, &config);
}

/* Each part can be closed once it has been initialized, opened or not. */
static void close_descriptors(struct device *dev)
{
	cm_close(&dev->cm);
	multicast_close(&dev->multicast);
	udp_close(&dev->udp);
	peers_close(&dev->peers);
	shm_close(&dev->shm);
	port_close(&dev->port);
	progress_close(&dev->progress);
	tap_close(&dev->tap);
	trace_close(&dev->trace);
	if (dev->stats_file)
		munmap(dev->stats_file, STATS_SIZE);
}

static int open_descriptors(struct device *dev)
{
	int err;

	progress_init(&dev->progress);
	peers_init(&dev->peers);
	shm_init(&dev->shm);
	udp_init(&dev->udp);
	multicast_init(&dev->multicast);
	cm_init(&dev->cm);
	port_init(&dev->port);
	tap_init(&dev->tap);
	trace_init(&dev->trace);

	err = progress_open(&dev->progress);
	if (!err)
		err = port_open(dev);
	if (!err)
		err = peers_open(dev);
	if (!err)
		err = cm_open(dev);
	if (!err)
		err = tap_open(dev);
	if (!err && dev->port.ifindex)
		err = udp_open_sender(dev);
	if (err)
		return err;

	open_stats(dev);
	trace_open(&dev->trace);
	return 0;
}

static int start(struct device *dev)
{
	int err;

	process_take_ownership();
	guard_install();
	err = open_descriptors(dev);
	if (!err)
		err = start_engine(dev);
	if (err)
		goto close;

	err = progress_start(dev);
	if (err)
		goto stop_engine;

	/* Only now, for others who are joining may need our answer first. */
	err = dev->port.ifindex ? udp_open_receiver(dev) : 0;
	if (!err && dev->port.has_netdev)
		err = cm_open_wire(dev);
	if (!err)
		return 0;

	progress_stop(dev);
stop_engine:
	hfi1tid_dev_cleanup(&dev->engine);
close:
	close_descriptors(dev);
	return err;
}

int device_get(struct device **dev)
{
	struct device *new;
	int err;

	if (!running_device) {
		new = hfi1tid_host_alloc_ring(sizeof(*new));
		if (!new)
			return -ENOMEM;
		err = start(new);
		if (err) {
			hfi1tid_host_free_ring(new, sizeof(*new));
			return err;
		}
		smp_store_release(&running_device, new);
	}

	running_device->users++;
	*dev = running_device;
	return 0;
}

void device_put(struct device *dev)
{
	if (--dev->users)
		return;

	WRITE_ONCE(running_device, NULL);
	exit_wait_for_threads();
	progress_stop(dev);
	close_descriptors(dev);
	hfi1tid_dev_cleanup(&dev->engine);
	hfi1tid_host_free_ring(dev, sizeof(*dev));
}

/* The receive lock keeps the list of descriptors whole for the child. */
void device_before_fork(void)
{
	if (running_device)
		hfi1tid_lock(&running_device->progress.receive_lock);
}

/*
 * The child must not keep the parent's slot or rings alive. It leaks the
 * memory, so that no device it starts can be mistaken for the parent's.
 */
void device_after_fork(bool in_child)
{
	struct device *dev = running_device;

	if (!dev)
		return;

	hfi1tid_unlock(&dev->progress.receive_lock);
	if (in_child) {
		close_descriptors(dev);
		running_device = NULL;
	}
}
