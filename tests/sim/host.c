// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <isa-l/crc.h>
#include <stdarg.h>
#include <stdlib.h>

#include "engine/trace.h"
#include "internals.h"
#include "program.h"

#define DEFAULT_RX_CAPACITY (4 * MIB)
#define QPN_RANDOM_BITS 0xffff
#define FIRST_SOURCE_PORT 0xc000
#define ONE_PACKET_ROOM 4200

bool hfi1tid_tracing;
struct temper temper;
static struct device *devices[MAX_DEVICES];
static u32 num_devices;
/* Every page of every fast MR. */
static u64 fast_page[4 * KIB / sizeof(u64)];

static u8 batch_buffer[HFI1TID_MAX_BATCH_BYTES];
/* A batch that is never sent shows when the next is opened. */
static struct hfi1tid_qp *batch_borrower;

static struct device *to_device(struct hfi1tid_dev *dev)
{
	return container_of(dev, struct device, engine);
}

static struct host_qp *to_host_qp(struct hfi1tid_qp *qp)
{
	return container_of(qp, struct host_qp, engine);
}

static u64 soon(void)
{
	return now() + random_range(1, temper.max_lag_ns);
}

static int random_budget(void)
{
	return random_scale(temper.min_budget, HFI1TID_RUN_BUDGET);
}

static void read_socket(struct event *event)
{
	struct device *device = container_of(event, struct device, reader);
	struct hfi1tid_rx rx = { &device->engine, random_budget() };
	u32 series = random_range(1, temper.max_series);
	struct packet *packet, *next;

	list_for_each_entry_safe(packet, next, &device->socket, list) {
		struct hfi1tid_datagram datagram =
			datagram_of(packet, temper.ip_id_known);

		list_del(&packet->list);
		hfi1tid_receive_udp(&rx, &datagram, packet->bytes, packet->len);
		free(packet);
		if (!--series)
			break;
	}
	hfi1tid_receive_end(&rx);
	if (!list_empty(&device->socket))
		event_set(event, now() + 1);
}

void device_receive(struct packet *packet)
{
	list_add_tail(&packet->list, &packet->to->socket);
	if (!packet->to->reader.slot)
		event_set(&packet->to->reader, soon());
}

/* The last two bytes are the device's index. */
static void assign_address(struct device *device)
{
	static const u8 ipv4[16] = { [10] = 0xff, 0xff, 198, 18 };
	static const u8 ipv6[16] = { 0x20, 0x01, 0x0d, 0xb8 };

	memcpy(device->address, temper.ipv6 ? ipv6 : ipv4, sizeof(ipv4));
	put_unaligned_be16(device->index, device->address + 14);
}

struct device *device_create(const struct device_options *options)
{
	struct device *device = arena_zalloc(sizeof(*device));
	struct hfi1tid_dev_config config = {
		.qpn_fixed = random_range(0, 0xff) << 16,
		.qpn_random = QPN_RANDOM_BITS,
		.rx_capacity = options->rx_capacity ?: DEFAULT_RX_CAPACITY,
		.tid_threshold = options->tid_threshold,
	};

	expect(num_devices < MAX_DEVICES);
	device->options = *options;
	device->index = num_devices;
	device->reader.fire = read_socket;
	INIT_LIST_HEAD(&device->socket);
	assign_address(device);
	tid_pools_shrink(&config, options);
	expect(!hfi1tid_dev_init(&device->engine, &config));
	tid_pools_configure(device);
	devices[num_devices++] = device;

	note("device %u: capacity %u threshold %u entries %u flows %u",
	     device->index, config.rx_capacity, config.tid_threshold,
	     options->tid_entries, options->tid_flows);
	return device;
}

void require_devices_idle(void)
{
	u32 i;

	require(!batch_borrower, "a batch was never sent");
	for (i = 0; i < num_devices; i++) {
		require_tid_pools_full(devices[i]);
		require_nothing_in_flight(devices[i]);
	}
}

void host_reset(void)
{
	while (num_devices) {
		require_no_objects(devices[--num_devices]);
		hfi1tid_dev_cleanup(&devices[num_devices]->engine);
	}
	hfi1tid_tracing = verbose;
	temper = (struct temper){
		.min_batch_room = HFI1TID_MAX_BATCH_BYTES,
		.min_budget = HFI1TID_RUN_BUDGET,
		.max_series = HFI1TID_MAX_BATCH_PACKETS,
		.max_lag_ns = USEC,
	};
}

static void run_qp(struct host_qp *qp)
{
	if (hfi1tid_qp_run(&qp->engine, random_budget()))
		hfi1tid_host_schedule(&qp->engine);
}

static void work(struct event *event)
{
	run_qp(container_of(event, struct host_qp, worker));
}

static void expire(struct event *event)
{
	hfi1tid_qp_timeout(&container_of(event, struct host_qp, timer)->engine);
}

struct host_qp *host_qp_create(const struct hfi1tid_qp_init *init,
			       struct endpoint *owner)
{
	struct host_qp *qp = heap_zalloc(sizeof(*qp));
	int err;

	qp->owner = owner;
	qp->worker.fire = work;
	qp->timer.fire = expire;
	err = hfi1tid_qp_create(&qp->engine, init);
	if (!err)
		return qp;
	expect(err == -ENOMEM);
	free(qp);
	return NULL;
}

void host_qp_destroy(struct host_qp *qp)
{
	hfi1tid_qp_destroy(&qp->engine);
	require(!qp->dest, "a destroyed QP keeps its path");
	free(qp);
}

void host_qp_doorbell(struct host_qp *qp)
{
	qp->engine.stream.crowded = one_in(2);
	if (one_in(2) || hfi1tid_qp_doorbell(&qp->engine, random_budget()))
		hfi1tid_host_schedule(&qp->engine);
}

/* The engine takes a deadline of 0 for none, so its clock starts later. */
u64 hfi1tid_host_now_ns(void)
{
	return SEC + now();
}

void hfi1tid_host_set_timer(struct hfi1tid_qp *qp, u64 deadline_ns)
{
	event_set(&to_host_qp(qp)->timer, deadline_ns - SEC);
}

void hfi1tid_host_schedule(struct hfi1tid_qp *qp)
{
	event_set_by(&to_host_qp(qp)->worker, soon());
}

void hfi1tid_host_quiesce(struct hfi1tid_qp *qp)
{
	require_unlocked(__func__);
	event_cancel(&to_host_qp(qp)->worker);
	event_cancel(&to_host_qp(qp)->timer);
}

void hfi1tid_trace_line(struct hfi1tid_dev *dev, const char *format, ...)
{
	char line[160];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	report_line("%u: %s", to_device(dev)->index, line);
}

void trace_hfi1tid_qp_failure(struct hfi1tid_dev *dev, u32 qpn,
			      const char *reason)
{
	note("%u: qp_failure: qp=%#x %s", to_device(dev)->index, qpn, reason);
	require(strlen(reason) < HFI1TID_FAILURE_TEXT - 1, "cut short: %s",
		reason);
	to_device(dev)->explanations++;
}

u32 hfi1tid_host_random(void)
{
	return random_u64();
}

void hfi1tid_host_count(struct hfi1tid_dev *dev, enum hfi1tid_counter counter,
			u64 amount)
{
	struct device *device = to_device(dev);

	device->counter[counter] += amount;
	require(device->counter[HFI1TID_CNT_QP_ERRORS] <= device->explanations,
		"a QP has failed without saying why");
}

u32 hfi1tid_host_crc32(u32 crc, const void *data, size_t len)
{
	return ~crc32_gzip_refl(~crc, data, len);
}

/* No page ends within an atomic's word. */
void *hfi1tid_host_map(struct hfi1tid_mr *mr, u64 offset, u32 *len)
{
	require(offset < mr->length && *len <= mr->length - offset,
		"a mapping exceeds its MR");
	if (*len > sizeof(u64) && one_in(temper.cut_mapping))
		*len = random_range(1, *len);
	if (mr->kind != HFI1TID_MR_FAST)
		return (void *)(size_t)(mr->start + offset);
	offset = (mr->start + offset) % sizeof(fast_page);
	*len = min_t(u32, *len, sizeof(fast_page) - offset);
	return (u8 *)fast_page + offset;
}

enum hfi1tid_fault hfi1tid_host_copy(void *dest, const void *src, size_t len)
{
	program_sees_write(dest, src, len);
	memmove(dest, src, len);
	return HFI1TID_FAULT_NONE;
}

enum hfi1tid_fault hfi1tid_host_cmpxchg(u64 *word, u64 compare, u64 swap,
					u64 *old)
{
	*old = *word;
	return *old == compare ? hfi1tid_host_copy(word, &swap, sizeof(swap)) :
				 HFI1TID_FAULT_NONE;
}

void hfi1tid_host_cq_notify(struct hfi1tid_cq *cq)
{
	require_unlocked(__func__);
	program_cq_notify(cq);
}

void hfi1tid_host_qp_event(struct hfi1tid_qp *qp, enum hfi1tid_event event)
{
	require_unlocked(__func__);
	program_qp_event(to_host_qp(qp)->owner, event);
}

/* A group's only members are those of the sender's own device. */
static int choose_path(struct hfi1tid_qp *qp, struct hfi1tid_path *path)
{
	bool multicast = hfi1tid_is_multicast(path->ends.daddr);
	u32 index = get_unaligned_be16(path->ends.daddr + 14);
	struct device *device = to_device(qp->dev);

	if (!multicast && index >= num_devices)
		return -ENETUNREACH;
	memcpy(path->ends.saddr, device->address, sizeof(device->address));
	path->ends.sport = random_range(FIRST_SOURCE_PORT, 0xffff);
	path->link = !multicast && index == device->index ? HFI1TID_LINK_LOOP :
							    HFI1TID_LINK_UDP;
	path->max_mtu = HFI1TID_MTU_4096;
	to_host_qp(qp)->dest = multicast ? device : devices[index];
	return 0;
}

int hfi1tid_host_steer(struct hfi1tid_qp *qp, struct hfi1tid_path *path)
{
	return choose_path(qp, path);
}

int hfi1tid_host_open_path(struct hfi1tid_qp *qp, struct hfi1tid_path *path,
			   bool local_only)
{
	require_unlocked(__func__);
	return choose_path(qp, path);
}

void hfi1tid_host_close_path(struct hfi1tid_qp *qp)
{
	require_unlocked(__func__);
	to_host_qp(qp)->dest = NULL;
}

/* The room ends with the buffer, so that ASan sees it exceeded. */
int hfi1tid_host_open_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	require(!batch_borrower, "a batch was never sent");
	if (one_in(temper.refuse_batch)) {
		hfi1tid_host_schedule(qp);
		return -EAGAIN;
	}

	batch_borrower = qp;
	batch->room =
		random_scale(max_t(u32, temper.min_batch_room, ONE_PACKET_ROOM),
			     sizeof(batch_buffer));
	batch->data = batch_buffer + sizeof(batch_buffer) - batch->room;
	return 0;
}

void hfi1tid_host_send_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch)
{
	struct host_qp *sender = to_host_qp(qp);
	struct packet header = {
		.from = to_device(qp->dev),
		.to = sender->dest,
		.ends = qp->path.ends,
		.ecn = batch->traffic_class & HFI1TID_ECN_MASK,
	};
	u32 offset;

	expect(batch_borrower == qp && qp->lock.held);
	batch_borrower = NULL;

	for (offset = 0; offset < batch->len; offset += header.len) {
		header.len = min(batch->packet_size, batch->len - offset);
		network_send(packet_create(&header, batch->data + offset));
		header.ip_id++;
	}
	expect(header.ip_id == batch->packets);
	expect(batch->packets <= HFI1TID_MAX_BATCH_PACKETS);
}
