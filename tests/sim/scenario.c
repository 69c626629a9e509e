// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Random scenarios. Each draws its own mix, so that rare mixes come up too. */
#include "program.h"

#define MAX_SCENARIO_DEVICES 4
#define MAX_CONNECTIONS 4
#define MAX_REQUESTS 12
/* Every calm holds a retry, and a QP's retries last through a storm. */
#define SPELL (40 * MSEC)
#define LONGEST_TIMEOUT (HFI1TID_MIN_TIMEOUT + 1)
#define BRIEF_OUTAGE (5 * MSEC)

struct scenario {
	struct device *devices[MAX_SCENARIO_DEVICES];
	u32 num_devices;
	struct endpoint *ends[2 * MAX_CONNECTIONS];
	u32 num_ends;
	u32 max_length;
	u32 bad_key; /* one request in so many */
};

static u32 sometimes(u32 one_time_in, u32 value)
{
	return one_in(one_time_in) ? value : 0;
}

static void draw_weather(void)
{
	weather.latency_ns = random_scale(USEC, 200 * USEC);
	if (one_in(8))
		return;

	weather.spell_ns = SPELL;
	weather.drop = random_pick(0, 3, 10, 10, 30, 100);
	weather.drop_burst = sometimes(4, 20);
	weather.duplicate = random_pick(0, 0, 5, 30);
	weather.delay = random_pick(0, 0, 3, 10, 50);
	weather.max_delay_ns = random_pick(20 * USEC, MSEC, 50 * MSEC);
	weather.corrupt = sometimes(4, 20);
	weather.mark = random_pick(0, 0, 3, 50);
}

static void draw_temper(void)
{
	temper.ipv6 = one_in(2);
	/* Solving for the ID leaves too few bits to catch all corruption. */
	temper.ip_id_known = weather.corrupt || one_in(2);
	temper.refuse_batch = random_pick(0, 0, 2, 20);
	temper.cut_mapping = random_pick(0, 0, 2, 10);
	temper.min_batch_room = random_pick(0, HFI1TID_MAX_BATCH_BYTES);
	temper.min_budget = random_pick(1, HFI1TID_RUN_BUDGET);
	temper.max_series = random_pick(1, 4, 64);
	temper.max_lag_ns = random_pick(100, 2 * USEC, 50 * USEC);
}

static struct device *draw_device(bool tid)
{
	struct device_options options = {};
	struct device *device;

	options.rx_capacity = random_pick(8, 16, 16, 32, 64, 1024) * KIB;
	options.tid_threshold = tid ? random_pick(1, 300, 4 * KIB) : 0;
	options.tid_entries = random_pick(0, 16, 16, 24, 64);
	options.tid_flows = random_pick(0, 1, 2);
	options.generations_near_wrap = one_in(2);
	device = device_create(&options);

	if (one_in(6)) {
		device->bottleneck.bytes_per_us = random_scale(100, 10000);
		device->bottleneck.queue_bytes = random_scale(16, 128) * KIB;
		device->bottleneck.mark_bytes = sometimes(2, 8 * KIB);
	}
	return device;
}

static void draw_connection(struct scenario *scenario)
{
	u32 count = scenario->num_devices;
	u32 from = random_range(0, count - 1);
	u32 to = one_in(10) ? from : from + random_range(1, count - 1);
	struct connection_options options = {};
	struct endpoint *end;

	if (to >= count)
		to -= count;
	options.mtu = random_range(HFI1TID_MTU_256, HFI1TID_MTU_4096);
	options.timeout = random_range(HFI1TID_MIN_TIMEOUT, LONGEST_TIMEOUT);
	options.min_rnr_timer = random_range(8, 16);
	options.max_rd_atomic = random_pick(1, 2, HFI1TID_MAX_RD_ATOMIC);
	options.queue_depth = random_pick(2, 4, 16, 16);
	options.window_size = scenario->max_length * random_range(1, 2);
	options.memory_size =
		(2 * MAX_REQUESTS + 3) * (scenario->max_length + KIB);
	options.psns_near_wrap = one_in(2);

	end = connect_devices(scenario->devices[from], scenario->devices[to],
			      &options);
	scenario->ends[scenario->num_ends++] = end;
	scenario->ends[scenario->num_ends++] = end->peer;
}

/* Packets and segments end at powers of two, and mistakes lie beside those. */
static u32 draw_length(u32 max_length)
{
	u32 length;

	if (one_in(3))
		return random_range(0, max_length);
	if (one_in(2))
		return random_scale(0, max_length);

	length = 256U << random_range(0, 6);
	return min(length + random_range(0, 2) - 1, max_length);
}

static u32 draw_sges(void)
{
	return one_in(2) ? 1 : random_scale(1, HFI1TID_MAX_SGE);
}

static void draw_bad_key(struct work *work)
{
	if (!is_send(work->opcode) && one_in(2))
		work->bad_key = BAD_RKEY;
	else if (!(work->flags & HFI1TID_WQE_INLINE))
		work->bad_key = BAD_LKEY;
}

static void draw_work(const struct scenario *scenario, struct endpoint *end,
		      u8 opcode)
{
	struct work work = { .opcode = opcode };

	work.length = is_atomic(opcode) ? sizeof(u64) :
					  draw_length(scenario->max_length);
	if ((is_write(opcode) || is_send(opcode)) && one_in(8)) {
		work.flags |= HFI1TID_WQE_INLINE;
		work.length = random_range(0, MAX_INLINE);
	}
	work.offset = random_scale(0, end->options.window_size - work.length);
	if (is_atomic(opcode))
		work.offset -= work.offset % sizeof(u64);

	work.flags |= sometimes(10, HFI1TID_WQE_FENCE);
	work.flags |= sometimes(4, HFI1TID_WQE_SOLICITED);
	work.unsignaled = one_in(3);
	work.sges = draw_sges();
	work.recv_sges = draw_sges();
	work.delay_ns = sometimes(8, random_scale(0, 2 * MSEC));
	work.recv_delay_ns = sometimes(6, random_scale(0, 5 * MSEC));
	/* An empty request needs no key. */
	if (work.length && one_in(scenario->bad_key))
		draw_bad_key(&work);
	submit(end, &work);
}

/* Runs of one opcode fill the pipelines that a mix would keep draining. */
static void draw_requests(const struct scenario *scenario, struct endpoint *end)
{
	u32 count = random_range(0, MAX_REQUESTS);
	u8 favorite = random_pick(HFI1TID_OP_WRITE, HFI1TID_OP_WRITE_IMM,
				  HFI1TID_OP_READ);
	u32 others = random_pick(1, 2, 8);

	while (count--)
		draw_work(scenario, end,
			  one_in(others) ?
				  random_range(0, HFI1TID_OP_FETCH_ADD) :
				  favorite);
}

static void begin_outage(const struct scenario *scenario, u64 duration)
{
	u32 i;

	note("the network is out for %llu us", duration / USEC);
	weather.outage_start = now();
	weather.outage_end = now() + duration;
	if (duration > BRIEF_OUTAGE)
		for (i = 0; i < scenario->num_ends; i++)
			model_excuse(&scenario->ends[i]->model,
				     HFI1TID_RETRY_EXC_ERR);
}

static void strike(const struct scenario *scenario)
{
	struct endpoint *victim =
		scenario->ends[random_range(0, scenario->num_ends - 1)];

	switch (random_range(0, 5)) {
	case 0:
		deregister(victim, MR_WINDOW);
		break;
	case 1:
		deregister(victim, MR_LOCAL);
		break;
	case 2:
		force_error(victim);
		break;
	case 3:
		destroy_qp(victim);
		break;
	case 4:
		begin_outage(scenario, random_scale(USEC, BRIEF_OUTAGE));
		break;
	default:
		begin_outage(scenario, random_scale(BRIEF_OUTAGE, 2 * SEC));
	}
}

void random_scenario(void)
{
	struct scenario scenario = {};
	u32 without_tid = random_pick(0, 0, 0, 0, 2, 1);
	u32 i, connections;

	draw_weather();
	draw_temper();
	scenario.num_devices = random_scale(2, MAX_SCENARIO_DEVICES);
	for (i = 0; i < scenario.num_devices; i++)
		scenario.devices[i] = draw_device(!one_in(without_tid));

	/* Only long transfers use up a generation, or a whole burst. */
	scenario.max_length = one_in(100) ? 300 * KIB :
					    random_pick(2, 10, 20, 40) * KIB;
	scenario.bad_key = sometimes(12, 10);
	for (connections = random_scale(1, MAX_CONNECTIONS); connections;
	     connections--)
		draw_connection(&scenario);
	for (i = 0; i < scenario.num_ends; i++)
		draw_requests(&scenario, scenario.ends[i]);

	if (one_in(4)) {
		run_for(random_scale(0, 100) * (weather.latency_ns + 1ULL));
		strike(&scenario);
	}
}
