/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that the engine asks of its host.
 *
 * <host-env.h> supplies the kernel's basic vocabulary (integer types, lists,
 * atomics, barriers, unaligned access, string functions) and struct
 * hfi1tid_lock with hfi1tid_lock_init(), hfi1tid_lock(), hfi1tid_unlock() and,
 * for the second of two QPs, hfi1tid_lock_nested(). See trace.h for
 * <host-trace.h>.
 *
 * Functions marked "sleeps" are called only from verbs that create, modify or
 * destroy an object, with no lock held. The rest may be called under a lock.
 */
#ifndef HFI1TID_HOST_H
#define HFI1TID_HOST_H

#include <host-env.h>

#include "kernel-abi/hfi1tid-counters.h"

struct hfi1tid_batch;
struct hfi1tid_burst;
struct hfi1tid_cq;
struct hfi1tid_dev;
struct hfi1tid_mr;
struct hfi1tid_path;
struct hfi1tid_qp;
struct hfi1tid_srq;

/* The values are those of verbs. */
enum hfi1tid_event {
	HFI1TID_EVENT_CQ_ERR,
	HFI1TID_EVENT_QP_FATAL,
	HFI1TID_EVENT_QP_REQ_ERR,
	HFI1TID_EVENT_QP_ACCESS_ERR,
	HFI1TID_EVENT_COMM_EST,
	HFI1TID_EVENT_SQ_DRAINED,
	HFI1TID_EVENT_SRQ_LIMIT_REACHED = 15,
	HFI1TID_EVENT_QP_LAST_WQE_REACHED,
};

enum hfi1tid_fault {
	HFI1TID_FAULT_NONE,
	HFI1TID_FAULT_SOURCE,
	HFI1TID_FAULT_DEST,
};

/* Zeroed memory; that of a ring can be shared with the program. Sleeps. */
void *hfi1tid_host_alloc(size_t size);
void hfi1tid_host_free(void *mem);
void *hfi1tid_host_alloc_ring(size_t size);
void hfi1tid_host_free_ring(void *ring, size_t size);
/* Does not sleep. Whoever created @qp pays for the memory. */
void *hfi1tid_host_alloc_atomic(struct hfi1tid_qp *qp, size_t size);

/* Lets other threads run for a moment. Sleeps. */
void hfi1tid_host_relax(void);

u64 hfi1tid_host_now_ns(void);
u32 hfi1tid_host_random(void);
void hfi1tid_host_count(struct hfi1tid_dev *dev, enum hfi1tid_counter counter,
			u64 amount);

/* The Ethernet CRC's register after @data, with no inversion at either end. */
u32 hfi1tid_host_crc32(u32 crc, const void *data, size_t len);

/*
 * The address of byte @offset of @mr, which is never a window. Lowers *@len to
 * what is contiguous.
 */
void *hfi1tid_host_map(struct hfi1tid_mr *mr, u64 offset, u32 *len);

/* Accesses to what hfi1tid_host_map() gave, which need not be mapped. */
enum hfi1tid_fault hfi1tid_host_copy(void *dest, const void *src, size_t len);
enum hfi1tid_fault hfi1tid_host_cmpxchg(u64 *word, u64 compare, u64 swap,
					u64 *old);

/* Has hfi1tid_qp_run() called soon, from elsewhere. */
void hfi1tid_host_schedule(struct hfi1tid_qp *qp);
/* Moves the QP's one timer, which calls hfi1tid_qp_timeout(). */
void hfi1tid_host_set_timer(struct hfi1tid_qp *qp, u64 deadline_ns);
/* Cancels both of these for good, and waits for them. Sleeps. */
void hfi1tid_host_quiesce(struct hfi1tid_qp *qp);

/* Called with no lock held. */
void hfi1tid_host_cq_notify(struct hfi1tid_cq *cq);
void hfi1tid_host_cq_event(struct hfi1tid_cq *cq, enum hfi1tid_event event);
void hfi1tid_host_qp_event(struct hfi1tid_qp *qp, enum hfi1tid_event event);
void hfi1tid_host_srq_event(struct hfi1tid_srq *srq, enum hfi1tid_event event);

/*
 * Chooses the link to @path's destination and fills in the host's part of
 * @path. With @local_only, fails with -ENXIO if a QP of another process is
 * meant and none has that number. Both sleep.
 */
int hfi1tid_host_open_path(struct hfi1tid_qp *qp, struct hfi1tid_path *path,
			   bool local_only);
void hfi1tid_host_close_path(struct hfi1tid_qp *qp);

/*
 * Opens a path for a UD or GSI QP, whenever a datagram's route or destination
 * QP is not the last one's. On success @path replaces qp->path, of which the
 * host must let go; the last one is closed as above. The route is the
 * program's, unchecked. A multicast path must not be a loop link, and must
 * lead back to this device too.
 */
int hfi1tid_host_steer(struct hfi1tid_qp *qp, struct hfi1tid_path *path);

/*
 * Output. A function that returns -EAGAIN has taken nothing, and schedules
 * the QP when it is worth trying again.
 */

/*
 * Passes a burst to hfi1tid_receive_shared() in another process. If it has a
 * GRH, that goes in front of the payload, and counts in the length there. It may
 * wait for the flush, which comes before the path changes or the QP's lock is
 * dropped. Needed only if <host-env.h> sets HFI1TID_HOST_SHARES.
 */
int hfi1tid_host_send_shared(struct hfi1tid_qp *qp,
			     struct hfi1tid_burst *burst);
void hfi1tid_host_flush_shared(struct hfi1tid_qp *qp);

/*
 * Opening a batch lends the engine room for one packet at least. Sending it,
 * even empty, gives that back, and comes before the QP's lock is dropped.
 */
int hfi1tid_host_open_batch(struct hfi1tid_qp *qp, struct hfi1tid_batch *batch);
void hfi1tid_host_send_batch(struct hfi1tid_qp *qp,
			     struct hfi1tid_batch *batch);

#endif
