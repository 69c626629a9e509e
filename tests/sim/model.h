/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What verbs promises, with no packets in it. Each request is carried out in a
 * shadow of memory when it is planned, and leaves a list of the writes that the
 * device owes. Every write and completion is then held against that list.
 */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#include "kernel-abi/hfi1tid-abi.h"
#include "kernel-abi/hfi1tid-rings.h"
#include "sim.h"

#define MAX_OPS 1024

/* Pieces of one end's memory. */
struct buffer {
	u32 count;
	struct {
		u32 offset;
		u32 length;
	} piece[HFI1TID_MAX_SGE];
};

enum role {
	REQUESTER,
	RESPONDER,
};

enum bad_key {
	GOOD_KEYS,
	BAD_LKEY,
	BAD_RKEY,
};

/* A work request, and the receive that it uses up, if any. */
struct op {
	u32 index; /* also the wr_id of both */
	u8 opcode;
	u8 flags;
	enum bad_key bad_key;
	u32 length;
	u32 remote_offset;
	u32 imm;
	u64 compare;
	u64 swap_add;
	struct buffer local;
	struct buffer recv;
	u64 post_time;
	u64 recv_post_time;

	/* The model's own. */
	bool doomed;
	u32 owed[2]; /* bytes, by the role of the end that gets them */
};

struct queue_state {
	bool failed;
	bool blamed; /* a WQE has failed with more than a flush */
};

/* One end of a connection. */
struct model {
	struct model *peer;
	u32 qpn;

	u8 *memory;
	u8 *shadow;
	u32 used;
	u32 size;
	struct list_head owed_writes; /* oldest first */

	struct op **ops;
	u32 num_ops;
	u32 sends_done;
	u32 recvs_done; /* an index into the peer's requests */

	u32 excuses; /* a bit for each syndrome that a fault explains */
	struct queue_state sq;
	struct queue_state rq;
	bool stopped; /* the QP is known to be in error, or is gone */
};

static inline bool is_write(u8 opcode)
{
	return opcode == HFI1TID_OP_WRITE || opcode == HFI1TID_OP_WRITE_IMM;
}

static inline bool is_send(u8 opcode)
{
	return opcode == HFI1TID_OP_SEND || opcode == HFI1TID_OP_SEND_IMM;
}

static inline bool is_atomic(u8 opcode)
{
	return opcode == HFI1TID_OP_CMP_SWAP || opcode == HFI1TID_OP_FETCH_ADD;
}

static inline bool takes_recv(u8 opcode)
{
	return is_send(opcode) || opcode == HFI1TID_OP_WRITE_IMM;
}

void model_init(struct model *model, u32 size);
/* Returns the offset of @len fresh bytes of noise. */
u32 model_alloc(struct model *model, u32 len);
void model_gather(const struct model *model, const struct buffer *buffer,
		  u8 *data);
/* Adds a fence if the outcome would be open without one. */
void model_plan(struct model *model, struct op *op);
/* From now on either end may fail with @syndrome, or for the other's failure. */
void model_excuse(struct model *model, enum hfi1tid_syndrome syndrome);

void model_check_write(struct model *model, u32 offset, const u8 *data,
		       u32 len);
void model_check_cqe(struct model *model, const struct hfi1tid_cqe *cqe);
void model_check_failure(struct model *model);
void model_check_end(struct model *model, bool destroyed);

#endif
