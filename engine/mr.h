/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory regions, and the checks that every access to one goes through. */
#ifndef HFI1TID_MR_H
#define HFI1TID_MR_H

#include "engine/device.h"
#include "kernel-abi/hfi1tid-rings.h"

/* As in verbs. */
enum hfi1tid_access {
	HFI1TID_ACCESS_LOCAL_READ = 0,
	HFI1TID_ACCESS_LOCAL_WRITE = 1 << 0,
	HFI1TID_ACCESS_REMOTE_WRITE = 1 << 1,
	HFI1TID_ACCESS_REMOTE_READ = 1 << 2,
	HFI1TID_ACCESS_REMOTE_ATOMIC = 1 << 3,
	HFI1TID_ACCESS_MW_BIND = 1 << 4,
	HFI1TID_ACCESS_ZERO_BASED = 1 << 5,
	HFI1TID_ACCESS_NEEDS_LOCAL_WRITE = 0xa,
	HFI1TID_ACCESS_REMOTE = 0xe,
	HFI1TID_ACCESS_RIGHTS = 0xf,
};

/* Verbs lets a program choose the low byte of some keys. */
#define HFI1TID_KEY_TAG_BITS 8

/* The windows have the values of their types in verbs. */
enum hfi1tid_mr_kind {
	HFI1TID_MR_REGION,
	HFI1TID_MR_WINDOW_1,
	HFI1TID_MR_WINDOW_2,
	/* A kernel user's, valid from REG_MR on; @start is then its IOVA. */
	HFI1TID_MR_FAST,
};

/*
 * Whatever a key names. All but a region change, under the table's lock, while
 * nobody can find them and nobody holds them.
 */
struct hfi1tid_mr {
	struct hfi1tid_pd *pd;
	u64 start; /* in the program's address space */
	u64 iova;
	u64 length;
	u32 access;
	u32 key; /* both lkey and rkey */
	u8 kind;
	bool dying;
	u32 windows; /* bound to this region */
	struct hfi1tid_mr *region; /* under a bound window */
	/* Of the domain that bound it: a window of type 2 serves no other. */
	u32 qpn;
	u32 connection;
};

/* On whose behalf memory is accessed. */
struct hfi1tid_domain {
	struct hfi1tid_pd *pd;
	u32 qpn;
	u32 connection; /* a QP can get a new peer, and its number a new QP */
	/*
	 * A QP's place for the first region that it uses once it is locked,
	 * which it keeps until its run ends. NULL for an SRQ.
	 */
	struct hfi1tid_mr **kept;
};

/* A host checks the request, makes the memory reachable, then publishes it. */
int hfi1tid_mr_init(struct hfi1tid_mr *mr, struct hfi1tid_pd *pd, u64 start,
		    u64 length, u64 iova, u32 access);
int hfi1tid_mr_publish(struct hfi1tid_mr *mr);
/*
 * Publishes @new under the key of @old, which peers go on using. The host still
 * destroys @old. Fails as that does. Sleeps.
 */
int hfi1tid_mr_replace(struct hfi1tid_mr *old, struct hfi1tid_mr *new);
/* For the other kinds, which start out invalid. */
int hfi1tid_mr_create_empty(struct hfi1tid_mr *mr, struct hfi1tid_pd *pd,
			    enum hfi1tid_mr_kind kind);
/* Fails with -EBUSY, changing nothing, while windows are bound to @mr. */
int hfi1tid_mr_destroy(struct hfi1tid_mr *mr);

enum hfi1tid_cause hfi1tid_mr_get(const struct hfi1tid_domain *domain,
				  const struct hfi1tid_sge *range, u32 access,
				  struct hfi1tid_mr **mr);

static inline bool hfi1tid_mr_covers(const struct hfi1tid_mr *mr, u64 addr,
				     u64 length)
{
	u64 offset = addr - mr->iova;

	return offset <= mr->length && length <= mr->length - offset;
}

static inline struct hfi1tid_mr *
hfi1tid_domain_kept(const struct hfi1tid_domain *domain)
{
	return domain->kept ? *domain->kept : NULL;
}

static inline void hfi1tid_mr_put(const struct hfi1tid_domain *domain,
				  struct hfi1tid_mr *mr)
{
	if (mr != hfi1tid_domain_kept(domain))
		hfi1tid_table_put(&domain->pd->dev->mrs, mr->key);
}

static inline void hfi1tid_domain_let_go(const struct hfi1tid_domain *domain)
{
	if (*domain->kept)
		hfi1tid_table_put(&domain->pd->dev->mrs, (*domain->kept)->key);
	*domain->kept = NULL;
}

enum hfi1tid_cause hfi1tid_check_ranges(const struct hfi1tid_domain *domain,
					const struct hfi1tid_sge *ranges,
					u32 count, u32 access);
u64 hfi1tid_ranges_length(const struct hfi1tid_sge *ranges, u32 count);

/*
 * key.c. Both return -EINVAL with a @cause, or -EAGAIN while another QP is
 * still copying under the old key, which no new access can use by then.
 */
int hfi1tid_key_bind(const struct hfi1tid_domain *domain,
		     const struct hfi1tid_send_wqe *wqe,
		     enum hfi1tid_cause *cause);
int hfi1tid_key_invalidate(const struct hfi1tid_domain *domain, u32 key,
			   enum hfi1tid_cause *cause);
void hfi1tid_key_unbind(struct hfi1tid_mr *window);

#endif
