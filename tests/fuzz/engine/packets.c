// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A false peer, who sees the traffic and can compute an ICRC. */
#include <stdlib.h>

#include "engine.h"
#include "engine/tid/tid.h"
#include "engine/wire/wire.h"
#include "tests/sim/internals.h"

#define MAX_PAYLOAD 4200U
#define MAX_PACKET (HFI1TID_MAX_OVERHEAD + MAX_PAYLOAD)
/* Enough for a grant, which is a payload. */
#define PARSED_BYTES 168U

/* The last of each kind. */
static struct packet *captured[HFI1TID_NUM_BURST_OPS];

static struct {
	u32 op; /* beyond the last for any */
	u32 skip;
	u32 count;
} trap;

static bool watch(const struct packet *packet,
		  const struct hfi1tid_burst *parsed, void *context)
{
	u8 op = parsed->hdr.op;

	free(captured[op]);
	captured[op] = packet_clone(packet);
	if (!trap.count || (trap.op < HFI1TID_NUM_BURST_OPS && trap.op != op))
		return true;
	if (trap.skip) {
		trap.skip--;
		return true;
	}
	trap.count--;
	trap.op = trap.count ? trap.op : op;
	return false;
}

void capture_start(void)
{
	trap.count = 0;
	network_set_filter(watch, NULL);
}

void capture_stop(void)
{
	u32 op;

	for (op = 0; op < HFI1TID_NUM_BURST_OPS; op++) {
		free(captured[op]);
		captured[op] = NULL;
	}
}

static void seal(struct packet *packet)
{
	u32 id;

	if (packet->len < HFI1TID_TID_HEADER_LEN + HFI1TID_ICRC_LEN &&
	    (packet->len < HFI1TID_BTH_LEN + HFI1TID_ICRC_LEN ||
	     hfi1tid_opcode_is_tid(packet->bytes[0])))
		return;
	if (hfi1tid_wire_get_ip_id(packet->bytes, &id))
		packet->ip_id = id;
	put_unaligned_le32(compute_icrc(&packet->ends, packet->ip_id,
					packet->bytes, packet->len),
			   packet->bytes + packet->len - HFI1TID_ICRC_LEN);
}

/* @bytes has room for any packet. */
static void deliver_garbled(struct packet header, u8 *bytes)
{
	u32 copies = draw_from(1, 1, 1, 2, 30);
	struct packet *packet;

	garble(bytes, min(header.len, PARSED_BYTES));
	header.len += draw_from(0, 0, 0, 4, -4, 1, -20, 40, 256);
	header.len = header.len > MAX_PACKET ? 0 : header.len;
	header.ecn = draw_from(0, 0, HFI1TID_ECN_MARKED);
	garble(&header.ends, sizeof(header.ends));
	packet = packet_create(&header, bytes);
	seal(packet);
	while (--copies)
		device_receive(packet_clone(packet));
	device_receive(packet);
	run_some();
}

static void deliver_again(const struct packet *packet)
{
	u8 bytes[MAX_PACKET] = {};

	if (!packet)
		return;
	memcpy(bytes, packet->bytes, packet->len);
	deliver_garbled(*packet, bytes);
}

void repeat_packet(void)
{
	deliver_again(captured[draw(HFI1TID_NUM_BURST_OPS)]);
}

static void set_trap(u32 count)
{
	trap.count = count;
	trap.op = draw(HFI1TID_NUM_BURST_OPS + 4);
	trap.skip = draw_from(0, 0, 1, 2, 5, 12);
}

void lose_packets(void)
{
	set_trap(draw_from(1, 2, 8, ~0U));
}

/* Waits for a packet, and delivers a garbled one in its place. */
void intercept_packet(void)
{
	u32 events = 100;

	set_trap(1);
	while (trap.count && events-- && run_one())
		;
	if (!trap.count)
		deliver_again(captured[trap.op]);
	trap.count = 0;
}

/* Data is aimed at the oldest open segment, and a grant has one TID. */
static void fill_tid(struct hfi1tid_burst *burst, struct hfi1tid_tid *tid,
		     u8 *payload)
{
	struct hfi1tid_header *hdr = &burst->hdr;
	struct hfi1tid_sink *sink = hdr->op == HFI1TID_TID_READ_RESP ?
					    &tid->read_sink :
					    &tid->write_sink;
	const struct hfi1tid_grant *grant =
		&hfi1tid_sink_at(sink, sink->head)->grant;

	burst->tid = (struct hfi1tid_tid_header){
		.kdeth_qp = grant->flow_qp,
		.flow_psn = grant->flow_psn,
		.tid = hfi1tid_tid_to_kdeth(grant->tids[0]),
		.jkey = tid->jkey,
		.serial = sink->heard.serial,
		.begun_psn = grant->psn,
	};
	if (hdr->op == HFI1TID_TID_READ_REQ ||
	    hdr->op == HFI1TID_TID_WRITE_RESP) {
		put_unaligned_le32(
			hfi1tid_tid_pack(
				0, hfi1tid_tid_length(hdr->remote.length)),
			payload);
		hdr->len = PARSED_BYTES - HFI1TID_TID_HEADER_LEN;
	}
}

static bool has_payload(u8 op)
{
	return op <= HFI1TID_WRITE || op == HFI1TID_READ_RESP ||
	       op == HFI1TID_TID_WRITE_DATA || op == HFI1TID_TID_READ_RESP;
}

void forge_packet(void)
{
	struct host_qp *host = draw_qp();
	struct hfi1tid_burst burst = {};
	struct hfi1tid_header *hdr = &burst.hdr;
	u8 bytes[MAX_PACKET] = {};
	struct packet header = {};
	struct hfi1tid_qp *qp;

	if (!host)
		return;
	qp = &host->engine;
	*hdr = draw_header(qp);
	hdr->op %= HFI1TID_NUM_BURST_OPS;
	hdr->len = has_payload(hdr->op) ? min(hdr->len, MAX_PAYLOAD) : 0;
	if (qp->tid && qp->tid->segments)
		fill_tid(&burst, qp->tid, bytes + HFI1TID_TID_HEADER_LEN);
	hfi1tid_wire_build(bytes, &burst,
			   &(struct hfi1tid_cut){ .len = hdr->len,
						  .flags = hdr->flags });

	header.from = header.to = device_of(qp);
	header.len = hfi1tid_wire_packet_len(hdr->op, hdr->flags, hdr->len);
	memcpy(header.ends.saddr, qp->path.ends.daddr,
	       sizeof(header.ends.saddr));
	memcpy(header.ends.daddr, gid_of(qp), sizeof(header.ends.daddr));
	deliver_garbled(header, bytes);
}
