// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shortage of flows and entries, and failure while they are held. */
#include "named.h"
#include "engine/dv.h"

static const struct connection_options patient = { .timeout = 20 };

static struct device *scarce_device(u32 flows, u32 entries)
{
	struct device_options options = tid_device;

	options.tid_flows = flows;
	options.tid_entries = entries;
	return device_create(&options);
}

/* Makes a new QP hold @segments of the hub's, until @stall is opened. */
static struct endpoint *hog(struct device *hub, u32 segments,
			    struct trap *stall)
{
	struct endpoint *end =
		connect_warm(device_create(&tid_device), hub, patient);

	*stall = (struct trap){ HFI1TID_TID_WRITE_DATA, 0, ALL, end->peer,
				stall->also };
	set_trap(stall);
	while (segments--)
		post(end, WRITE, .length = PACKET);
	run_for(100 * USEC);
	return end;
}

/* A waiter is woken when its turn comes, so no delay depends on the MTU. */
static void flow_shortage_at_each_mtu(void)
{
	u32 mtu;

	for (mtu = HFI1TID_MTU_256; mtu <= HFI1TID_MTU_4096; mtu++) {
		struct device *hub = scarce_device(1, 0);
		struct endpoint *end =
			connect_warm(device_create(&tid_device), hub,
				     (struct connection_options){ mtu });
		struct trap stall = {};
		struct endpoint *holder = hog(hub, 1, &stall);

		post(end, WRITE, .length = PACKET);
		run_for(100 * USEC);
		expect(counted(end->peer, TID_WAITS) == 1 &&
		       end->model.sends_done == 2);
		replay(stall.caught);
		run_for(50 * USEC);
		expect(end->model.sends_done == 3 &&
		       holder->model.sends_done == 3);
		network_set_filter(NULL, NULL);
	}
}

static void shortage_outlasts_rnr_retry(void)
{
	struct device *hub = scarce_device(1, 0);
	struct endpoint *ends[7];
	struct trap stall = {};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(ends); i++)
		ends[i] = connect_warm(
			device_create(&tid_device), hub,
			(struct connection_options){ .rnr_retries = i + 1 });
	hog(hub, 1, &stall);
	for (i = 0; i < ARRAY_SIZE(ends); i++)
		post(ends[i], WRITE, .length = SEGMENT,
		     .delay_ns = i * 10 * USEC);

	/* Many times their retries. They are then served in order. */
	run_for(900 * MSEC);
	expect(hub->counter[HFI1TID_CNT_TID_WAITS] == ARRAY_SIZE(ends));
	stall.drop = 0;
	run_until_idle();
	for (i = 1; i < ARRAY_SIZE(ends); i++)
		expect(ends[i]->last_completion_time >
		       ends[i - 1]->last_completion_time);
}

static void programmed_range_never_waits(void)
{
	struct device *hub = scarce_device(0, 24);
	struct endpoint *lucky =
		connect_warm(device_create(&tid_device), hub, patient);
	struct endpoint *other =
		connect_warm(device_create(&tid_device), hub, patient);
	struct trap first = {}, second = { .also = &first };
	u32 entries;

	expect(!hfi1tid_dv_program(lucky->peer->mr[MR_WINDOW],
				   lucky->peer->iova, MIB, &entries));
	expect(hfi1tid_dv_program(other->peer->mr[MR_WINDOW], other->peer->iova,
				  MIB, &entries) == -ENOSPC);
	hog(hub, 8, &first);
	hog(hub, 8, &second);

	post(other, WRITE, .length = MIB);
	post(lucky, WRITE, .length = MIB, .delay_ns = 100 * USEC);
	run_for(MSEC);
	expect(lucky->model.sends_done == 3 && other->model.sends_done == 2);

	/* Its entries then serve the waiter. */
	expect(!hfi1tid_dv_free(lucky->peer->mr[MR_WINDOW], lucky->peer->iova));
	run_for(MSEC);
	expect(other->model.sends_done == 3);
}

static void silent_requester_frees_grants(void)
{
	struct device *hub = scarce_device(1, 0);
	struct endpoint *gone = connect_warm(device_create(&tid_device), hub,
					     (struct connection_options){});
	struct endpoint *end =
		connect_warm(device_create(&tid_device), hub, patient);

	post(gone, WRITE, .length = SEGMENT);
	run_for(4 * USEC);
	destroy_qp(gone);
	post(end, WRITE, .length = SEGMENT, .delay_ns = MSEC);
	run_until_idle();
	expect(gone->peer->model.stopped && end->model.sends_done == 3);
}

/* Lets one packet of data through to each of @sinks every two seconds. */
struct trickle {
	const struct endpoint *sinks[2];
	u64 next[2];
};

static bool drip(const struct packet *packet,
		 const struct hfi1tid_burst *parsed, void *context)
{
	struct trickle *trickle = context;
	u32 i;

	if (parsed->hdr.op != HFI1TID_TID_WRITE_DATA &&
	    parsed->hdr.op != HFI1TID_TID_READ_RESP)
		return true;

	for (i = 0; i < ARRAY_SIZE(trickle->sinks); i++) {
		if (!trickle->sinks[i] ||
		    parsed->hdr.dest_qp != trickle->sinks[i]->model.qpn)
			continue;
		if (now() < trickle->next[i])
			return false;
		trickle->next[i] = now() + 2 * SEC;
	}
	return true;
}

static void trickle_gives_way(u8 opcode)
{
	struct device *hub = device_create(&(struct device_options){
		.rx_capacity = MIB, .tid_threshold = PACKET, .tid_flows = 1 });
	struct endpoint *sink =
		connect_warm(hub, device_create(&tid_device), patient);
	struct endpoint *slow = opcode == HFI1TID_OP_READ ? sink : sink->peer;
	struct endpoint *end =
		connect_warm(device_create(&tid_device), hub, patient);
	struct trickle trickle = { { sink } };

	/* While it harms nobody, it keeps the flow and all of the budget. */
	network_set_filter(drip, &trickle);
	submit(slow, &(struct work){ opcode, .length = MIB });
	submit(slow, &(struct work){ opcode, .length = MIB });
	run_for(10 * SEC);
	expect(!counted(sink, TID_LAPSES));

	post(end, WRITE, .length = MIB);
	run_for(1100 * MSEC);
	expect(end->model.sends_done == 3 && counted(sink, TID_LAPSES) == 1);

	/* Nobody needs its entries, so it may take as long as it likes. */
	run_for(100 * SEC);
	expect(slow->model.sends_done < slow->model.num_ops);
}

static void trickling_writer_gives_way(void)
{
	trickle_gives_way(HFI1TID_OP_WRITE);
}

static void trickling_responder_gives_way(void)
{
	trickle_gives_way(HFI1TID_OP_READ);
}

static void trickle_loses_the_last_entries(void)
{
	struct device *hub = scarce_device(0, 16);
	struct endpoint *end =
		connect_warm(device_create(&tid_device), hub, patient);
	struct trickle trickle = {};
	struct endpoint *slow[2];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(slow); i++) {
		slow[i] =
			connect_warm(device_create(&tid_device), hub, patient);
		trickle.sinks[i] = slow[i]->peer;
		model_excuse(&slow[i]->model, HFI1TID_WR_FLUSH_ERR);
	}
	network_set_filter(drip, &trickle);
	for (i = 0; i < 16; i++)
		post(slow[i % 2], WRITE, .length = SEGMENT);
	post(end, WRITE, .length = MIB, .delay_ns = MSEC);

	run_for(59 * SEC);
	expect(end->model.sends_done == 2 && !counted(end->peer, QP_ERRORS));
	run_for(4 * SEC);
	expect(end->model.sends_done == 3 && counted(end->peer, QP_ERRORS));
}

static void refused_send_frees_read_grants(void)
{
	struct device *hub = scarce_device(1, 0);
	struct endpoint *refused = connect_warm(
		hub, device_create(&tid_device),
		(struct connection_options){ .min_rnr_timer = 20 });
	struct endpoint *end =
		connect_warm(hub, device_create(&tid_device), patient);

	post(refused, SEND, .length = 1, .recv_delay_ns = SEC);
	post(refused, READ, .length = MIB);
	post(end, READ, .length = MIB, .delay_ns = MSEC);
	run_for(5 * MSEC);
	expect(end->model.sends_done == 3 && refused->model.sends_done == 2);
}

static void opfn_flushed(void)
{
	struct trap loss = { HFI1TID_CMP_SWAP, 0, ALL };
	struct device *from = device_create(&tid_device);
	struct endpoint *end = connect_devices(
		from, device_create(&tid_device),
		&(struct connection_options){ .queue_depth = 2 });
	u32 i;

	set_trap(&loss);
	post(end, WRITE, .length = SEGMENT);
	run_for(MSEC);
	expect(loss.caught);
	force_error(end);
	for (i = 0; i < 4; i++)
		post(end, WRITE, .length = PACKET);
	run_until_idle();
	expect(end->model.sends_done == 5);
}

/* Deregistration fails the run if anything still holds the MR. */
static void replies_release_their_region(void)
{
	struct endpoint *end = connect_tid_pair();
	u32 i;

	for (i = 0; i < 2 * HFI1TID_MAX_RD_ATOMIC; i++) {
		post(end, READ, .length = 2 * PACKET);
		post(end, READ, .length = 100);
		post(end, FETCH_ADD, .length = 8);
	}
	run_until_idle();
	expect(end->model.sends_done == end->model.num_ops &&
	       !end->model.stopped);
	deregister(end->peer, MR_WINDOW);
}

static void failure_amid_traffic(void)
{
	struct endpoint *end = connect_tid_pair();
	u32 i;

	for (i = 0; i < 4; i++) {
		post(end, WRITE_IMM, .length = 2 * SEGMENT);
		post(end->peer, READ, .length = 2 * SEGMENT,
		     .offset = 2 * SEGMENT);
		post(end->peer, WRITE_IMM, .length = SEGMENT);
	}
	run_for(28 * USEC);
	expect(end->model.sends_done < end->model.num_ops);
	force_error(end);
	run_until_idle();
	expect(end->model.sq.failed && counted(end, QP_ERRORS) == 0);
}

/* A grant does not keep a region alive: its late data is refused instead. */
static void deregistered_after_grant(void)
{
	struct trap stall = { HFI1TID_TID_WRITE_DATA, 0, 1 };
	struct endpoint *end = connect_tid_pair();

	set_trap(&stall);
	post(end, WRITE, .length = PACKET);
	run_for(100 * USEC);
	deregister(end->peer, MR_WINDOW);
	replay(stall.caught);
	run_for(100 * USEC);
	expect(end->model.sq.blamed &&
	       end->model.ops[2]->owed[RESPONDER] == PACKET);
}

const struct named_test resource_tests[] = {
	{ "flow-shortage-at-each-mtu", flow_shortage_at_each_mtu },
	{ "shortage-outlasts-rnr-retry", shortage_outlasts_rnr_retry },
	{ "programmed-range-never-waits", programmed_range_never_waits },
	{ "silent-requester-frees-grants", silent_requester_frees_grants },
	{ "trickling-writer-gives-way", trickling_writer_gives_way },
	{ "trickling-responder-gives-way", trickling_responder_gives_way },
	{ "trickle-loses-the-last-entries", trickle_loses_the_last_entries },
	{ "refused-send-frees-read-grants", refused_send_frees_read_grants },
	{ "opfn-flushed", opfn_flushed },
	{ "replies-release-their-region", replies_release_their_region },
	{ "failure-amid-traffic", failure_amid_traffic },
	{ "deregistered-after-grant", deregistered_after_grant },
	{},
};
