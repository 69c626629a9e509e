// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "internals.h"
#include "engine/tid/rcvarray.h"
#include "engine/wire/wire.h"

#define LAST_GENERATION 0xffffeU

static u32 pool_entries(const struct device *device)
{
	return device->options.tid_entries ?: HFI1TID_RCVARRAY_ENTRIES;
}

static u32 withheld_flows(const struct device *device)
{
	return ~0ULL << (device->options.tid_flows ?: HFI1TID_FLOWS);
}

static void shrink_pools(struct device *device)
{
	struct hfi1tid_rcvarray *array = device->engine.rcvarray;
	u32 group = pool_entries(device) / HFI1TID_GROUP_ENTRIES;

	for (; group < HFI1TID_GROUPS; group++) {
		list_del(&array->groups[group].list);
		array->free_entries -= HFI1TID_GROUP_ENTRIES;
	}
	array->busy_flows = withheld_flows(device);
}

void tid_pools_configure(struct device *device)
{
	u32 flow;

	shrink_pools(device);
	if (device->options.generations_near_wrap)
		for (flow = 0; flow < HFI1TID_FLOWS; flow++)
			device->engine.rcvarray->generation[flow] =
				LAST_GENERATION - random_range(0, 2);
}

void require_tid_pools_full(struct device *device)
{
	struct hfi1tid_rcvarray *array = device->engine.rcvarray;
	u32 entry;

	expect(array->free_entries == pool_entries(device));
	expect(list_empty(&array->used) && list_empty(&array->full));
	expect(array->busy_flows == withheld_flows(device));
	expect(!array->granted);
	expect(list_empty(&array->waiters));
	for (entry = 0; entry < array->free_entries; entry++)
		expect(!array->entries[entry].owner);
}

void require_no_objects(struct device *device)
{
	struct hfi1tid_dev *dev = &device->engine;

	expect(!dev->qps.count && !dev->mrs.count);
	expect(!atomic_read_acquire(&dev->num_pds));
	expect(!atomic_read_acquire(&dev->num_cqs));
}

bool parse_packet(const struct packet *packet, struct hfi1tid_burst *parsed)
{
	*parsed = (struct hfi1tid_burst){};
	return hfi1tid_wire_parse(packet->bytes, packet->len, parsed);
}

#define OP_NAME(op) [HFI1TID_##op] = #op

static const char *const op_names[HFI1TID_NUM_BURST_OPS] = {
	OP_NAME(SEND),		OP_NAME(WRITE),
	OP_NAME(READ),		OP_NAME(CMP_SWAP),
	OP_NAME(FETCH_ADD),	OP_NAME(TID_WRITE_REQ),
	OP_NAME(TID_READ_REQ),	OP_NAME(TID_WRITE_DATA),
	OP_NAME(READ_RESP),	OP_NAME(ACK),
	OP_NAME(ATOMIC_ACK),	OP_NAME(TID_WRITE_RESP),
	OP_NAME(TID_READ_RESP), OP_NAME(TID_ACK),
};

const char *describe_packet(const struct packet *packet)
{
	static char text[160];
	struct hfi1tid_burst burst;
	const struct hfi1tid_header *hdr = &burst.hdr;
	int len;

	if (!parse_packet(packet, &burst))
		return "malformed";

	len = snprintf(text, sizeof(text),
		       "qp %06x %-14s psn %06x len %u flags %02x aeth %02x",
		       hdr->dest_qp, op_names[hdr->op] ?: "other", hdr->psn,
		       hdr->len, hdr->flags, hdr->syndrome);
	if (burst.tid.jkey)
		snprintf(text + len, sizeof(text) - len,
			 " flow psn %08x tid %03x+%u", burst.tid.flow_psn,
			 burst.tid.tid, burst.tid.offset);
	return text;
}

u32 compute_icrc(const struct hfi1tid_endpoints *ends, u16 ip_id,
		 const u8 *bytes, u32 len)
{
	return hfi1tid_icrc(ends, hfi1tid_ip_id_flags(ip_id), bytes, len);
}

struct hfi1tid_datagram datagram_of(const struct packet *packet,
				    bool ip_id_known)
{
	return (struct hfi1tid_datagram){
		.ends = packet->ends,
		.ip_id_known = ip_id_known,
		.ip_id_flags =
			ip_id_known ? hfi1tid_ip_id_flags(packet->ip_id) : 0,
	};
}
