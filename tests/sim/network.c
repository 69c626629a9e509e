// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "host.h"
#include "internals.h"

#define DEFAULT_LATENCY (5 * USEC)
/* Ethernet with its preamble and gap, IPv4 and UDP. */
#define FRAMING_BYTES 66
/* The ICRC leaves this byte out, so only a link's own CRC protects it. */
#define UNPROTECTED_BYTE 4

struct weather weather;
static packet_filter *current_filter;
static void *filter_context;
static u32 drops_to_come;

void network_reset(void)
{
	weather = (struct weather){ .latency_ns = DEFAULT_LATENCY };
	drops_to_come = 0;
	network_set_filter(NULL, NULL);
}

void network_set_filter(packet_filter *filter, void *context)
{
	current_filter = filter;
	filter_context = context;
}

static void trace(const struct packet *packet, const char *fate)
{
	if (verbose)
		report_line("%u > %u %-9s %s", packet->from->index,
			    packet->to->index, fate, describe_packet(packet));
}

static void arrive(struct event *event)
{
	struct packet *packet = container_of(event, struct packet, arrival);

	trace(packet, packet->ecn == HFI1TID_ECN_MARKED ? "marked" : "arrives");
	device_receive(packet);
}

/* The block ends with the last byte, so that ASan sees a read beyond it. */
struct packet *packet_create(const struct packet *header, const u8 *bytes)
{
	struct packet *packet =
		malloc(offsetof(struct packet, bytes) + header->len);

	require(packet, "out of memory");
	memcpy(packet, header, offsetof(struct packet, bytes));
	memcpy(packet->bytes, bytes, header->len);
	packet->arrival = (struct event){ .fire = arrive };
	return packet;
}

static void drop(struct packet *packet, const char *reason)
{
	trace(packet, reason);
	free(packet);
}

static void mark(struct packet *packet)
{
	if (packet->ecn)
		packet->ecn = HFI1TID_ECN_MARKED;
}

void network_inject(struct packet *packet, u64 delay_ns)
{
	struct bottleneck *link = &packet->to->bottleneck;
	u64 departure = max(now(), link->busy_until);
	u64 queued = (departure - now()) * link->bytes_per_us / USEC;
	u32 size = packet->len + FRAMING_BYTES;

	if (link->bytes_per_us) {
		if (queued + size > link->queue_bytes) {
			link->drops++;
			drop(packet, "overflows");
			return;
		}
		if (link->mark_bytes && queued >= link->mark_bytes)
			mark(packet);
		departure += size * USEC / link->bytes_per_us;
		link->busy_until = departure;
	}
	event_set(&packet->arrival, departure + weather.latency_ns + delay_ns);
}

static void corrupt(struct packet *packet)
{
	u32 byte = random_scale(0, packet->len - 1);

	trace(packet, "corrupted");
	if (byte == UNPROTECTED_BYTE)
		packet->len = random_range(0, packet->len - 1);
	else
		packet->bytes[byte] ^= random_range(1, 0xff);
}

static u32 random_delay(void)
{
	return random_scale(0, weather.max_delay_ns);
}

static void send_through_storm(struct packet *packet)
{
	if (!drops_to_come && one_in(weather.drop))
		drops_to_come = 1 + random_scale(0, weather.drop_burst);
	if (drops_to_come) {
		drops_to_come--;
		drop(packet, "lost");
		return;
	}

	if (one_in(weather.duplicate))
		network_inject(packet_clone(packet), random_delay());
	if (one_in(weather.corrupt))
		corrupt(packet);
	if (one_in(weather.mark))
		mark(packet);
	network_inject(packet, one_in(weather.delay) ? random_delay() : 0);
}

static bool passes_filter(const struct packet *packet)
{
	struct hfi1tid_burst parsed;

	if (!current_filter)
		return true;

	require(parse_packet(packet, &parsed), "a malformed packet was sent");
	return current_filter(packet, &parsed, filter_context);
}

void network_send(struct packet *packet)
{
	trace(packet, "sent");
	if (!passes_filter(packet))
		drop(packet, "filtered");
	else if (now() >= weather.outage_start && now() < weather.outage_end)
		drop(packet, "cut off");
	else if (weather.spell_ns && now() / weather.spell_ns % 2)
		network_inject(packet, 0);
	else
		send_through_storm(packet);
}
