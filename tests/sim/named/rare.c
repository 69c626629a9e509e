// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Situations that neither random scenarios nor honest peers come upon. */
#include "../internals.h"
#include "engine/dv.h"
#include "engine/tid/rcvarray.h"
#include "named.h"

#define AT_PSN 8

static struct endpoint *connect_plain(void)
{
	struct device *from = device_create(&(struct device_options){});

	return connect_warm(from, device_create(&(struct device_options){}),
			    (struct connection_options){});
}

/* One READ more than the responder has room for, before it can answer any. */
static struct endpoint *crowd_responder(u32 repeated)
{
	struct trap request = { HFI1TID_READ, 0, 1 };
	struct endpoint *end = connect_plain();
	struct hfi1tid_rx rx = { &end->peer->device->engine,
				 HFI1TID_RUN_BUDGET };
	struct hfi1tid_datagram datagram;
	struct packet *packet;
	u32 i;

	set_trap(&request);
	post(end, READ, .length = 1);
	while (!request.caught)
		expect(run_one());
	network_set_filter(NULL, NULL);

	packet = request.caught;
	datagram = datagram_of(packet, true);
	for (i = 0; i <= HFI1TID_MAX_REPLIES; i++) {
		put_unaligned_be32(psn_add(request.first.hdr.psn, i - repeated),
				   packet->bytes + AT_PSN);
		seal(packet);
		hfi1tid_receive_udp(&rx, &datagram, packet->bytes, packet->len);
	}
	if (!repeated)
		model_excuse(&end->model, HFI1TID_REM_INV_REQ_ERR);
	hfi1tid_receive_end(&rx);
	run_until_idle();
	return end;
}

static void too_many_reads(void)
{
	struct endpoint *end = crowd_responder(HFI1TID_MAX_REPLIES);

	expect(end->model.sends_done == 3 && !counted(end, PROBES));
	expect(crowd_responder(0)->peer->model.stopped);
}

static void region_goes_amid_plain_read(void)
{
	struct trap data = { HFI1TID_READ_RESP };
	struct endpoint *end = connect_plain();

	set_trap(&data);
	post(end, READ, .length = MIB);
	while (!data.seen)
		expect(run_one());
	deregister(end->peer, MR_WINDOW);
	run_until_idle();
	expect(end->model.sq.blamed && !counted(end, TIMEOUTS));
}

static void range_goes_under_its_waiter(void)
{
	struct device_options options = { .tid_threshold = PACKET,
					  .tid_entries = 24 };
	struct trap stall = { HFI1TID_TID_READ_RESP, 0, ALL };
	struct device *scarce = device_create(&options);
	struct endpoint *end = connect_warm(scarce, device_create(&tid_device),
					    (struct connection_options){});
	struct hfi1tid_rcvarray *array = scarce->engine.rcvarray;
	u64 buffers = end->iova + end->model.used;
	u32 entries, i;

	expect(!hfi1tid_dv_program(end->mr[MR_LOCAL], buffers, MIB, &entries));
	set_trap(&stall);
	for (i = 0; i < 8; i++)
		post(end, READ, .length = 16 * PACKET, .sges = entries);
	run_for(100 * USEC);
	expect(array->num_waiters == 1 && list_empty(&array->shared.waiters) &&
	       list_empty(&array->flow_waiters));

	expect(!hfi1tid_dv_free(end->mr[MR_LOCAL], buffers));
	stall.drop = 0;
	run_until_done(end, end->model.num_ops);
}

static struct hfi1tid_mr *hunted;

static void hide_once_seen(void)
{
	struct hfi1tid_table *table = &hunted->pd->dev->mrs;

	if (!hfi1tid_table_slot(table, hunted->key)->users.counter)
		return;
	preemption = NULL;
	expect(!hfi1tid_table_hide(table, hunted->key));
}

/* The remover sees the lookup, and the lookup must then let go. */
static void lookup_loses_to_removal(void)
{
	hunted = connect_plain()->mr[MR_WINDOW];
	preemption = hide_once_seen;
	expect(!hfi1tid_table_get(&hunted->pd->dev->mrs, hunted->key));
	expect(!preemption);
	expect(hfi1tid_table_hide(&hunted->pd->dev->mrs, hunted->key));
}

const struct named_test rare_tests[] = {
	{ "too-many-reads", too_many_reads },
	{ "region-goes-amid-plain-read", region_goes_amid_plain_read },
	{ "range-goes-under-its-waiter", range_goes_under_its_waiter },
	{ "lookup-loses-to-removal", lookup_loses_to_removal },
	{},
};
