// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The programs. Each region is a block of the heap, freed as it is
 * deregistered, so ASan sees any access that its key does not cover.
 */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "engine.h"
#include "engine/dv.h"
#include "engine/mcast.h"

#define MAX_QPS 6
#define IOVA_PAGE 0x7000000ULL

enum key {
	KEY_OPEN,
	KEY_WINDOW_1,
	KEY_WINDOW_2,
	KEY_FAST,
	KEY_SMALL,
	KEY_READ_ONLY,
	KEY_FOREIGN, /* of a PD that no QP has */
	NUM_KEYS,
};

static const struct {
	enum hfi1tid_mr_kind kind;
	u32 length;
	u32 access;
} keys[NUM_KEYS] = {
	[KEY_OPEN] = { .length = REGION_SIZE,
		       .access = HFI1TID_ACCESS_RIGHTS |
				 HFI1TID_ACCESS_MW_BIND },
	[KEY_WINDOW_1] = { HFI1TID_MR_WINDOW_1 },
	[KEY_WINDOW_2] = { HFI1TID_MR_WINDOW_2 },
	[KEY_FAST] = { HFI1TID_MR_FAST },
	[KEY_SMALL] = { .length = 4097, .access = HFI1TID_ACCESS_RIGHTS },
	[KEY_READ_ONLY] = { .length = 9000,
			    .access = HFI1TID_ACCESS_REMOTE_READ |
				      HFI1TID_ACCESS_MW_BIND },
	[KEY_FOREIGN] = { .length = 4096,
			  .access = HFI1TID_ACCESS_RIGHTS |
				    HFI1TID_ACCESS_MW_BIND },
};

static struct side {
	struct device *device;
	struct hfi1tid_pd pd, foreign_pd;
	struct hfi1tid_cq cq;
	struct hfi1tid_srq srq;
	struct hfi1tid_mr *mr[NUM_KEYS];
} sides[NUM_SIDES];

/* Neighbours are each other's peers. */
static struct host_qp *qps[MAX_QPS];
static u32 num_qps;

static struct side *side_of(struct hfi1tid_qp *qp)
{
	return &sides[device_of(qp)->index];
}

struct hfi1tid_mr *draw_mr(struct hfi1tid_qp *qp)
{
	u32 key = draw(2 * NUM_KEYS);

	return side_of(qp)->mr[key < NUM_KEYS ? key : KEY_OPEN];
}

const u8 *gid_of(struct hfi1tid_qp *qp)
{
	return device_of(qp)->address;
}

struct host_qp *draw_qp(void)
{
	return num_qps ? qps[draw(num_qps)] : NULL;
}

static struct hfi1tid_qp *peer_of(struct host_qp *qp)
{
	u32 index = 0;

	while (qps[index] != qp)
		index++;
	return &(qps[index ^ 1] ?: qp)->engine;
}

static struct hfi1tid_mr *init_region(struct side *side, enum key key)
{
	struct hfi1tid_pd *pd = key == KEY_FOREIGN ? &side->foreign_pd :
						     &side->pd;
	struct hfi1tid_mr *mr = heap_zalloc(sizeof(*mr));
	void *memory;

	/* Aligned, so that the IOVA is the same in every run. */
	expect(!posix_memalign(&memory, 4 * KIB, keys[key].length));
	memset(memory, 0, keys[key].length);
	if (key == KEY_FOREIGN)
		ASAN_POISON_MEMORY_REGION(memory, keys[key].length);
	expect(!hfi1tid_mr_init(mr, pd, (size_t)memory, keys[key].length,
				IOVA_PAGE, keys[key].access));
	return mr;
}

static void free_mr(struct hfi1tid_mr *mr)
{
	if (mr->kind == HFI1TID_MR_REGION)
		free((void *)(size_t)mr->start);
	free(mr);
}

static void create_mr(struct side *side, enum key key)
{
	if (keys[key].kind == HFI1TID_MR_REGION) {
		side->mr[key] = init_region(side, key);
		expect(!hfi1tid_mr_publish(side->mr[key]));
	} else {
		side->mr[key] = heap_zalloc(sizeof(struct hfi1tid_mr));
		expect(!hfi1tid_mr_create_empty(side->mr[key], &side->pd,
						keys[key].kind));
	}
}

static bool destroy_mr(struct hfi1tid_mr *mr)
{
	if (hfi1tid_mr_destroy(mr))
		return false;
	free_mr(mr);
	return true;
}

/* Under the same key, or a new one. */
void replace_mr(void)
{
	struct side *side = &sides[draw(NUM_SIDES)];
	enum key key = draw(NUM_KEYS);
	struct hfi1tid_mr *old = side->mr[key], *new;

	if (old->kind != HFI1TID_MR_REGION || !draw(2)) {
		if (destroy_mr(old))
			create_mr(side, key);
		return;
	}
	new = init_region(side, key);
	if (hfi1tid_mr_replace(old, new)) {
		free_mr(new);
		return;
	}
	side->mr[key] = new;
	expect(destroy_mr(old));
}

static void start_side(struct side *side)
{
	struct device_options options = {};
	struct hfi1tid_dev *dev;
	enum key key;

	options.tid_threshold = draw_from(1024, 1024, 1, 0);
	options.rx_capacity = draw_from(16, 64, 1024) * KIB;
	options.tid_entries = draw_from(0, 16, 32);
	options.tid_flows = draw_from(0, 1);
	*side = (struct side){ device_create(&options) };
	dev = &side->device->engine;
	expect(!hfi1tid_pd_create(&side->pd, dev));
	expect(!hfi1tid_pd_create(&side->foreign_pd, dev));
	expect(!hfi1tid_cq_create(&side->cq, dev, 64));
	expect(!hfi1tid_srq_create(&side->srq, &side->pd, 16, 2));
	side->cq.timestamps = side == sides;
	for (key = 0; key < NUM_KEYS; key++)
		create_mr(side, key);
}

void programs_start(void)
{
	u32 i;

	for (i = 0; i < NUM_SIDES; i++)
		start_side(&sides[i]);
}

static void remove_qp_at(u32 index)
{
	if (!qps[index])
		return;
	hfi1tid_mcast_detach(&qps[index]->engine, group_gid);
	host_qp_destroy(qps[index]);
	qps[index] = NULL;
}

void remove_qp(void)
{
	remove_qp_at(draw(MAX_QPS));
}

void programs_stop(void)
{
	struct side *side;
	int key;

	while (num_qps)
		remove_qp_at(--num_qps);
	for (side = sides; side < sides + NUM_SIDES; side++) {
		expect(destroy_mr(side->mr[KEY_WINDOW_1]));
		expect(destroy_mr(side->mr[KEY_WINDOW_2]));
		for (key = 0; key < NUM_KEYS; key++)
			if (key != KEY_WINDOW_1 && key != KEY_WINDOW_2)
				expect(destroy_mr(side->mr[key]));
		hfi1tid_srq_destroy(&side->srq);
		hfi1tid_cq_destroy(&side->cq);
		hfi1tid_pd_destroy(&side->foreign_pd);
		hfi1tid_pd_destroy(&side->pd);
	}
	memset(sides, 0, sizeof(sides));
}

static void add_qp(struct side *side, struct hfi1tid_qp_init init, bool shares)
{
	init.pd = &side->pd;
	init.send_cq = init.recv_cq = &side->cq;
	init.srq = shares ? &side->srq : NULL;
	qps[num_qps++] = host_qp_create(&init, NULL);
}

static void bring_up(struct host_qp *qp, struct hfi1tid_qp_attr attr)
{
	u32 last = draw_from(HFI1TID_QPS_RTS, HFI1TID_QPS_RTS, HFI1TID_QPS_RTS,
			     HFI1TID_QPS_RTR, HFI1TID_QPS_INIT);
	u32 state;

	if (!qp)
		return;
	for (state = HFI1TID_QPS_INIT; state <= last; state++) {
		u32 mask = aim_attr(&attr, &qp->engine, peer_of(qp), state);
		int err = hfi1tid_qp_modify(&qp->engine, &attr, mask, 0);

		if (err == -ENOMEM)
			return;
		expect(!err);
	}
	post_recvs(&qp->engine);
}

/* Binding takes many right choices, and is of use only with more. */
static void bind_window(struct host_qp *qp, enum key key)
{
	struct hfi1tid_send_wqe wqe = {
		.opcode = HFI1TID_OP_BIND_MW,
		.bind = { IOVA_PAGE, 8 * KIB, HFI1TID_ACCESS_REMOTE_READ },
	};
	enum hfi1tid_cause cause;

	if (!qp)
		return;
	wqe.rkey = side_of(&qp->engine)->mr[key]->key;
	wqe.region_key = side_of(&qp->engine)->mr[KEY_READ_ONLY]->key;
	hfi1tid_key_bind(&qp->engine.domain, &wqe, &cause);
}

void connect_pair(void)
{
	u32 type = draw_from(HFI1TID_QPT_RC, HFI1TID_QPT_RC, HFI1TID_QPT_RC,
			     HFI1TID_QPT_UC, HFI1TID_QPT_UD, HFI1TID_QPT_GSI);
	struct side *far = &sides[draw_from(1, 1, 0)];
	struct hfi1tid_qp_attr attr = draw_attr();
	struct hfi1tid_qp_init init = { type, .cap = draw_cap() };

	if (num_qps == MAX_QPS)
		return;
	add_qp(sides, init, false);
	add_qp(far, init, draw(2));
	bring_up(qps[num_qps - 2], attr);
	bring_up(qps[num_qps - 1], attr);
	bind_window(qps[num_qps - 2], KEY_WINDOW_2);
	bind_window(qps[num_qps - 1], draw_from(KEY_WINDOW_2, KEY_WINDOW_1));
}

void modify_qp(void)
{
	struct host_qp *qp = draw_qp();
	u32 state = draw(HFI1TID_QPS_ERR + 1);
	struct hfi1tid_qp_attr attr = draw_attr();
	u32 mask;

	if (!qp)
		return;
	mask = aim_attr(&attr, &qp->engine, peer_of(qp), state);
	garble(&mask, sizeof(mask));
	garble(&attr.route, sizeof(attr.route));
	garble(&attr.qp_state, sizeof(attr) - offsetof(typeof(attr), qp_state));
	hfi1tid_qp_modify(&qp->engine, &attr, mask, draw(3));
	hfi1tid_qp_query(&qp->engine, &attr);
	expect(attr.qp_state <= HFI1TID_QPS_ERR);
}

/* As if another QP were copying under one that a request may revoke. */
static void run_holding_key(struct host_qp *sender)
{
	u32 events = draw_events();
	struct hfi1tid_qp *qp = draw(2) ? peer_of(sender) : &sender->engine;
	u32 key = side_of(qp)
			  ->mr[draw_from(KEY_OPEN, KEY_WINDOW_2, KEY_FAST)]
			  ->key;
	bool held = hfi1tid_table_get(&qp->dev->mrs, key);

	run_events(events);
	if (held)
		hfi1tid_table_put(&qp->dev->mrs, key);
}

void send_work(void)
{
	struct host_qp *qp = draw_qp();
	bool waits = draw_from(true, false);

	if (!qp)
		return;
	post_send(&qp->engine, peer_of(qp));
	if (waits) {
		host_qp_doorbell(qp);
		run_holding_key(qp);
	} else {
		hfi1tid_host_schedule(&qp->engine);
	}
}

void recv_work(void)
{
	struct host_qp *qp = draw_qp();

	if (!qp)
		return;
	post_recvs(&qp->engine);
	hfi1tid_srq_arm(&side_of(&qp->engine)->srq, draw(20));
	host_qp_doorbell(qp);
}

void rewrite(void)
{
	struct host_qp *qp = draw_qp();
	u32 events = draw_from(4, 0, 16);

	if (!qp)
		return;
	rewrite_rings(&qp->engine);
	host_qp_doorbell(qp);
	run_events(events);
}

/* Takes enough turns, one message each way, for ACKs to be held. */
void converse(void)
{
	struct host_qp *qp = draw_qp();
	u32 turns = draw_from(20, 21, 2);

	while (qp && turns--) {
		post_turn(&qp->engine);
		host_qp_doorbell(qp);
		run_for(30 * USEC);
		qp = container_of(peer_of(qp), struct host_qp, engine);
	}
}

void poll_cqs(void)
{
	consume_cqes(&sides[0].cq);
	consume_cqes(&sides[1].cq);
}

void resize_cq(void)
{
	struct hfi1tid_cq *cq = &sides[draw(NUM_SIDES)].cq;
	struct hfi1tid_spare_ring spare;

	if (hfi1tid_cq_alloc_ring(&spare, draw(130)))
		return;
	garble_meanwhile(&cq->ring->consumer, sizeof(u32));
	hfi1tid_cq_resize(cq, &spare);
	hfi1tid_host_free_ring(spare.ring, spare.size);
}

void change_group(void)
{
	struct host_qp *qp = draw_qp();

	if (qp)
		(draw(2) ? hfi1tid_mcast_detach :
			   hfi1tid_mcast_attach)(&qp->engine, group_gid);
}

void use_dv(void)
{
	struct host_qp *qp = draw_qp();
	struct hfi1tid_qp_info info;
	struct hfi1tid_mr *mr;
	u32 entries;
	u64 addr;

	if (!qp)
		return;
	mr = draw_mr(&qp->engine);
	addr = mr->iova + draw(4) * 4 * KIB;
	switch (draw(3)) {
	case 0:
		hfi1tid_dv_program(mr, addr, draw_length(), &entries);
		break;
	case 1:
		hfi1tid_dv_free(mr, addr);
		break;
	default:
		hfi1tid_dv_set_threshold(&qp->engine, draw_length());
	}
	hfi1tid_dv_query_qp(&qp->engine, &info);
	expect(info.write_flow.open_segments <= info.write_segments &&
	       info.read_flow.open_segments <= info.read_segments);
}

void program_sees_write(const void *dest, const void *data, u32 len)
{
	const struct side *side;

	for (side = sides; side < sides + NUM_SIDES; side++) {
		const struct hfi1tid_mr *mr = side->mr[KEY_READ_ONLY];

		require(!mr || (size_t)dest - mr->start >= mr->length,
			"a read-only region is written");
	}
}

void program_cq_notify(struct hfi1tid_cq *cq)
{
}

void program_qp_event(struct endpoint *end, enum hfi1tid_event event)
{
}

void hfi1tid_host_cq_event(struct hfi1tid_cq *cq, enum hfi1tid_event event)
{
	require_unlocked(__func__);
}

void hfi1tid_host_srq_event(struct hfi1tid_srq *srq, enum hfi1tid_event event)
{
	require_unlocked(__func__);
}
