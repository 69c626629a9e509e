// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "internals.h"
#include "engine/dv.h"
#include "engine/tid/rcvarray.h"
#include "engine/wire/wire.h"

#define LAST_GENERATION 0xffffeU

void tid_pools_shrink(struct hfi1tid_dev_config *config,
		      const struct device_options *options)
{
	if (options->tid_entries)
		config->withheld_groups =
			HFI1TID_GROUPS -
			options->tid_entries / HFI1TID_GROUP_ENTRIES;
	if (options->tid_flows)
		config->withheld_flows = HFI1TID_FLOWS - options->tid_flows;
}

void tid_pools_configure(struct device *device)
{
	u32 flow;

	if (device->options.generations_near_wrap)
		for (flow = 0; flow < HFI1TID_FLOWS; flow++)
			device->engine.rcvarray->generation[flow] =
				LAST_GENERATION - random_range(0, 2);
}

void require_tid_pools_full(struct device *device)
{
	struct hfi1tid_rcvarray *array = device->engine.rcvarray;
	struct hfi1tid_device_info info;
	u32 entry;

	hfi1tid_dv_query_device(&device->engine, 0, &info);
	expect(info.free_entries + info.programmed_entries == info.entries);
	expect(info.free_flows == info.flows);
	expect(!info.granted_bytes && !info.waiters);
	expect(list_empty(&array->shared.used) &&
	       list_empty(&array->shared.full));
	for (entry = 0; entry < HFI1TID_GROUPS; entry++)
		expect(!array->groups[entry].map);
	for (entry = 0; entry < HFI1TID_RCVARRAY_ENTRIES; entry++)
		expect(!array->entries[entry].owner);
}

void require_nothing_in_flight(struct device *device)
{
	const struct hfi1tid_flight *flights = device->engine.flights;
	u32 i;

	for (i = 0; i < HFI1TID_FLIGHTS; i++)
		expect(!flights[i].bytes && list_empty(&flights[i].waiters));
}

void require_no_objects(struct device *device)
{
	struct hfi1tid_dev *dev = &device->engine;

	expect(list_empty(&dev->rcvarray->ranges));
	expect(!dev->qps.count && !dev->mrs.count);
	expect(!atomic_read_acquire(&dev->num_pds));
	expect(!atomic_read_acquire(&dev->num_cqs));
	expect(!atomic_read_acquire(&dev->num_srqs));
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
	OP_NAME(TID_RESYNC),	OP_NAME(CNP),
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
			 " flow psn %08x tid %03x+%u serial %u",
			 burst.tid.flow_psn, burst.tid.tid, burst.tid.offset,
			 burst.tid.serial);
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
		.traffic_class = packet->ecn,
		.ip_id_known = ip_id_known,
		.ip_id_flags =
			ip_id_known ? hfi1tid_ip_id_flags(packet->ip_id) : 0,
	};
}
