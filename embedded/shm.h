/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The shared-memory link: a ring for each direction between two processes.
 * The sender copies a burst in while the receiver copies the last one out. The
 * socket that passed the ring carries wake-ups, and tells of either's death.
 */
#ifndef HFI1TID_EMBEDDED_SHM_H
#define HFI1TID_EMBEDDED_SHM_H

#include "copy.h"
#include "engine/burst.h"
#include "peers.h"

#define SHM_RECORDS 1024
/* Lines pass between cores three times as fast once they have left the L2. */
#define SHM_DATA_SIZE (2 * 1024 * 1024)
#define SHM_INLINE 72
#define SHM_STAGED 8

/* The payload is at the start of the data, wherever the last one ended. */
#define SHM_REWIND (1U << 31)

/* A header and a few bytes of payload share one cache line. */
struct shm_record {
	u32 number; /* 1 + its index, written last */
	u32 src_qp; /* and SHM_REWIND */
	struct hfi1tid_header hdr;
	u8 payload[SHM_INLINE];
};

#define SHM_FIRST_LINE_PAYLOAD \
	(HFI1TID_CACHE_LINE - offsetof(struct shm_record, payload))

/* How far one end has come; both run freely. */
struct shm_position {
	u32 record;
	u32 data;
};

#define SHM_ALIGNED __attribute__((aligned(2 * HFI1TID_CACHE_LINE)))

struct shm_ring {
	struct shm_position consumed SHM_ALIGNED;
	/* Set by an end that goes to sleep; cleared by the end that wakes it. */
	u32 wake_receiver SHM_ALIGNED;
	u32 wake_sender SHM_ALIGNED;
	struct shm_record records[SHM_RECORDS] SHM_ALIGNED;
	u8 data[SHM_DATA_SIZE] __attribute__((aligned(4096)));
};

struct shm_sender {
	struct hfi1tid_lock lock;
	struct watch watch;
	struct shm_ring *ring; /* NULL unless the slot's process is alive */
	struct shm_position produced;
	struct shm_position consumed; /* as last read */
	/* The newest records, which are not in the ring yet. */
	struct shm_record *staged;
	u32 num_staged;
	u32 staged_bytes;
	bool in_series; /* a record has been produced since the last flush */
	bool bypassed; /* the cache, for a staged record's payload */
	struct list_head blocked; /* QPs that wait for room */
	struct copy_tuner tuner;
};

struct shm {
	struct list_head receivers; /* under the receive lock */
	struct shm_sender senders[256]; /* by slot */
	u64 blocked[256 / 64]; /* a bit for each sender that QPs wait for */
};

static inline struct shm_record *shm_record_at(struct shm_ring *ring, u32 index)
{
	return &ring->records[index % SHM_RECORDS];
}

static inline bool shm_is_two_lines(u32 len)
{
	return len > SHM_FIRST_LINE_PAYLOAD && len <= SHM_INLINE;
}

/*
 * Where a record's payload lies; moves @at past the record. A payload never
 * wraps: it skips to the start instead.
 */
static inline u8 *shm_advance(struct shm_ring *ring, struct shm_position *at,
			      u32 len, bool rewind)
{
	struct shm_record *record = shm_record_at(ring, at->record++);
	u32 offset = at->data % SHM_DATA_SIZE;

	if (len <= SHM_INLINE)
		return record->payload;

	if (rewind || offset + len > SHM_DATA_SIZE) {
		at->data += SHM_DATA_SIZE - offset;
		offset = 0;
	}
	at->data += ALIGN(len, HFI1TID_CACHE_LINE);
	return ring->data + offset;
}

/* shm.c */
void shm_init(struct shm *shm);
void shm_close(struct shm *shm);
bool shm_poll(struct device *dev);
bool shm_request_wakeups(struct device *dev);
struct shm_ring *shm_map(int fd);
void shm_wake(u32 *flag, int sock);
bool shm_clear_wakeups(int sock);

/* shm_sender.c; the first two under the sender's lock. */
int shm_attach(struct device *dev, struct shm_sender *sender);
void shm_block(struct hfi1tid_qp *engine, struct shm_sender *sender);
struct shm_sender *shm_sender_of(struct hfi1tid_qp *qp);
void shm_sender_init(struct shm_sender *sender);
int shm_connect(struct device *dev, u32 slot);
void shm_forget(struct hfi1tid_qp *qp);
bool shm_unblock(struct device *dev, bool before_sleep);

/* shm_send.c; the first under the sender's lock. */
bool shm_has_room(struct shm_sender *sender, u32 len);
int shm_offer(struct hfi1tid_qp *qp, u32 slot, struct hfi1tid_burst *burst);

/* shm_receive.c */
void shm_accept(struct device *dev, u32 slot, int sock, int ring_fd);
bool shm_receive(struct device *dev);
bool shm_receivers_idle(struct device *dev);
void shm_close_receivers(struct shm *shm);

#endif
