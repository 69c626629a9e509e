// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "named.h"

const struct device_options tid_device = { .tid_threshold = PACKET };

struct endpoint *connect_warm(struct device *from, struct device *to,
			      struct connection_options options)
{
	struct endpoint *end = connect_devices(from, to, &options);

	post(end, WRITE, .length = MIB);
	post(end, READ, .length = MIB);
	run_until_done(end, 2);
	return end;
}

struct endpoint *connect_tid_pair(void)
{
	struct device *from = device_create(&tid_device);

	return connect_warm(from, device_create(&tid_device),
			    (struct connection_options){});
}

static bool passes(struct trap *trap, const struct packet *packet,
		   const struct hfi1tid_burst *parsed)
{
	size_t size = offsetof(struct packet, bytes) + packet->len;
	u32 number;

	if (parsed->hdr.op != trap->op ||
	    (trap->to && parsed->hdr.dest_qp != trap->to->model.qpn))
		return true;

	number = trap->seen++;
	trap->last = *parsed;
	if (number == trap->skip) {
		trap->first = *parsed;
		trap->caught = memcpy(arena_zalloc(size), packet, size);
	}
	return number < trap->skip || number - trap->skip >= trap->drop;
}

static bool spring(const struct packet *packet,
		   const struct hfi1tid_burst *parsed, void *context)
{
	struct trap *trap;
	bool pass = true;

	for (trap = context; trap; trap = trap->also)
		pass &= passes(trap, packet, parsed);
	return pass;
}

void set_trap(struct trap *trap)
{
	network_set_filter(spring, trap);
}

void replay(const struct packet *packet)
{
	expect(packet);
	network_inject(packet_clone(packet), 0);
}

void seal(struct packet *packet)
{
	put_unaligned_le32(compute_icrc(&packet->ends, packet->ip_id,
					packet->bytes, packet->len),
			   packet->bytes + packet->len - sizeof(u32));
}

void run_until_done(const struct endpoint *end, u32 count)
{
	u64 deadline = now() + 10 * SEC;

	while (end->model.sends_done < count) {
		require(now() < deadline, "qp %06x is stuck", end->model.qpn);
		run_for(10 * USEC);
	}
}
