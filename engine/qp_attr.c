// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Modifying and querying a QP. */
#include "engine/rc/rc.h"
#include "engine/tid/tid.h"

#define ATTR(name) HFI1TID_QP_##name

#define PORT_ATTRS (ATTR(PKEY_INDEX) | ATTR(PORT))
#define PATH_ATTRS (ATTR(AV) | ATTR(PATH_MTU) | ATTR(DEST_QPN) | ATTR(RQ_PSN))
#define RESPONDER_ATTRS (ATTR(MAX_DEST_RD_ATOMIC) | ATTR(MIN_RNR_TIMER))
#define REQUESTER_ATTRS                                      \
	(ATTR(TIMEOUT) | ATTR(RETRY_CNT) | ATTR(RNR_RETRY) | \
	 ATTR(MAX_QP_RD_ATOMIC))
/* What each type has, of the attributes that a transition names. */
#define COMMON_ATTRS                                                \
	(ATTR(CUR_STATE) | ATTR(EN_SQD_ASYNC_NOTIFY) | PORT_ATTRS | \
	 ATTR(SQ_PSN))
#define UD_ATTRS (COMMON_ATTRS | ATTR(QKEY))
#define UC_ATTRS \
	(COMMON_ATTRS | ATTR(ACCESS_FLAGS) | PATH_ATTRS | ATTR(PATH_MIG_STATE))

static const u32 attrs_of[] = {
	[HFI1TID_QPT_GSI] = UD_ATTRS & ~ATTR(PORT),
	[HFI1TID_QPT_RC] = UC_ATTRS | RESPONDER_ATTRS | REQUESTER_ATTRS,
	[HFI1TID_QPT_UC] = UC_ATTRS,
	[HFI1TID_QPT_UD] = UD_ATTRS,
};

#define KEY_ATTRS (ATTR(ACCESS_FLAGS) | ATTR(QKEY))
#define RTS_OPTIONS                                          \
	(ATTR(CUR_STATE) | KEY_ATTRS | ATTR(MIN_RNR_TIMER) | \
	 ATTR(PATH_MIG_STATE))
#define SQD_OPTIONS \
	(RTS_OPTIONS | PORT_ATTRS | RESPONDER_ATTRS | REQUESTER_ATTRS)

#define FROM(state) BIT(HFI1TID_QPS_##state)

static const struct transition {
	u32 from;
	enum hfi1tid_qp_state to;
	u32 required;
	u32 optional;
} transitions[] = {
	{ ~0U, HFI1TID_QPS_RESET, 0, 0 },
	{ (u32)~FROM(RESET), HFI1TID_QPS_ERR, 0, 0 },
	{ FROM(RESET), HFI1TID_QPS_INIT, PORT_ATTRS | KEY_ATTRS, 0 },
	{ FROM(INIT), HFI1TID_QPS_INIT, 0, PORT_ATTRS | KEY_ATTRS },
	{ FROM(INIT), HFI1TID_QPS_RTR, PATH_ATTRS | RESPONDER_ATTRS,
	  KEY_ATTRS | ATTR(PKEY_INDEX) },
	{ FROM(RTR), HFI1TID_QPS_RTS, REQUESTER_ATTRS | ATTR(SQ_PSN),
	  RTS_OPTIONS },
	{ FROM(RTS) | FROM(SQD) | FROM(SQE), HFI1TID_QPS_RTS, 0, RTS_OPTIONS },
	{ FROM(RTS), HFI1TID_QPS_SQD, 0, ATTR(EN_SQD_ASYNC_NOTIFY) },
	{ FROM(SQD), HFI1TID_QPS_SQD, 0, SQD_OPTIONS },
};

static const char *const state_names[] = {
	"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR",
};

#define FIELD_ENTRY(field, bit, least, greatest)                             \
	{ #field, offsetof(struct hfi1tid_qp_attr, field), HFI1TID_QP_##bit, \
	  least, greatest },

static const struct field {
	const char *name;
	size_t offset;
	u32 mask;
	u32 least;
	u32 greatest;
} fields[] = { HFI1TID_QP_ATTRS(FIELD_ENTRY) };

/* Leaves the reason where the provider finds it, and yields @err. */
#define refuse(qp, err, ...)                                          \
	(snprintf((qp)->rings->refusal, sizeof((qp)->rings->refusal), \
		  __VA_ARGS__),                                       \
	 (err))

static u32 *field_in(const struct hfi1tid_qp_attr *attr,
		     const struct field *field)
{
	return (u32 *)((u8 *)attr + field->offset);
}

static int check_fields(struct hfi1tid_qp *qp,
			const struct hfi1tid_qp_attr *attr, u32 mask)
{
	const struct field *field;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		u32 value = *field_in(attr, field);

		if (mask & field->mask &&
		    (value < field->least || value > field->greatest))
			return refuse(qp, -EINVAL,
				      "%s is %u, not within %u to %u",
				      field->name, value, field->least,
				      field->greatest);
	}
	return 0;
}

static int check_transition(struct hfi1tid_qp *qp, u32 from, u32 to, u32 mask)
{
	const struct transition *step = transitions;
	u32 known = attrs_of[qp->init.type];
	u32 missing, surplus;

	while (step->to != to || !(step->from & BIT(from)))
		if (++step == transitions + ARRAY_SIZE(transitions))
			return refuse(qp, -EINVAL,
				      "a QP cannot go from %s to %s",
				      state_names[from], state_names[to]);

	missing = step->required & known & ~mask;
	surplus = mask &
		  ~(((step->required | step->optional) & known) | ATTR(STATE));
	if (missing || surplus)
		return refuse(qp, -EINVAL,
			      "from %s to %s, attr_mask %s have %#x",
			      state_names[from], state_names[to],
			      missing ? "must" : "must not",
			      missing ? missing : surplus);
	return 0;
}

static int open_path(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		     bool local_only, struct hfi1tid_path *path)
{
	int err;

	path->route = attr->route;
	path->dest_qp = attr->dest_qp_num;
	memcpy(path->ends.daddr, attr->route.dgid, sizeof(path->ends.daddr));
	err = hfi1tid_host_open_path(qp, path, local_only);
	if (err)
		return refuse(qp, err, "no path from GID index %u to that GID",
			      attr->route.sgid_index);

	/* On other links the host has answered for the QP. */
	if (local_only && path->link == HFI1TID_LINK_LOOP &&
	    !hfi1tid_qp_exists(qp->dev, path->dest_qp))
		err = -ENXIO;
	else if (attr->path_mtu > path->max_mtu)
		err = refuse(qp, -EINVAL,
			     "path_mtu is %u bytes, above the port's %u",
			     hfi1tid_mtu_bytes(attr->path_mtu),
			     hfi1tid_mtu_bytes(path->max_mtu));
	if (err)
		hfi1tid_host_close_path(qp);
	return err;
}

static void store(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		  u32 mask)
{
	const struct field *field;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (mask & field->mask)
			*field_in(&qp->attr, field) = *field_in(attr, field);
	qp->attr.qp_access_flags &= HFI1TID_ACCESS_RIGHTS;
}

/* The QP may have failed by itself since its state was read. */
static int lock_in_state(struct hfi1tid_qp *qp, u32 state)
{
	hfi1tid_lock(&qp->lock);
	if (qp->attr.qp_state == state)
		return 0;

	hfi1tid_unlock(&qp->lock);
	return refuse(qp, -EINVAL, "the QP has failed");
}

static int connect_qp(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		      u32 mask, bool local_only)
{
	struct hfi1tid_path path = {};
	struct hfi1tid_tid *tid = NULL;
	int err;

	err = open_path(qp, attr, local_only, &path);
	if (err)
		return err;

	if (path.link == HFI1TID_LINK_UDP && hfi1tid_qp_reliable(qp) &&
	    qp->dev->config.tid_threshold) {
		tid = hfi1tid_tid_create(qp);
		if (!tid) {
			err = -ENOMEM;
			goto close_path;
		}
	}

	err = lock_in_state(qp, HFI1TID_QPS_INIT);
	if (err)
		goto free_tid;

	store(qp, attr, mask);
	qp->attr.route = attr->route;
	qp->path = path;
	qp->tid = tid;
	qp->domain.connection = atomic_inc_return(&qp->dev->connections);
	qp->mtu_shift = __builtin_ctzll(hfi1tid_mtu_bytes(attr->path_mtu));
	qp->resp.psn = attr->rq_psn & HFI1TID_PSN_MASK;
	hfi1tid_unlock(&qp->lock);
	return 0;

free_tid:
	hfi1tid_tid_free(tid);
close_path:
	hfi1tid_host_close_path(qp);
	return err;
}

static void run_and_unlock(struct hfi1tid_qp *qp)
{
	if (hfi1tid_run_and_unlock(qp, HFI1TID_RUN_BUDGET))
		hfi1tid_host_schedule(qp);
}

static int update(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		  u32 mask, u32 from)
{
	int err = lock_in_state(qp, from);
	u32 to;

	if (err)
		return err;

	if (from == HFI1TID_QPS_RTS)
		qp->attr.en_sqd_async_notify = false;
	store(qp, attr, mask);
	to = qp->attr.qp_state;
	if (from == HFI1TID_QPS_SQE)
		qp->attr.sq_psn = qp->req.fresh_psn;
	if (mask & ATTR(SQ_PSN) || from == HFI1TID_QPS_SQE)
		hfi1tid_requester_start(qp);
	if (from != to)
		qp->req.draining = to == HFI1TID_QPS_SQD;
	run_and_unlock(qp);
	return 0;
}

static void force_error(struct hfi1tid_qp *qp)
{
	hfi1tid_qp_send_held_ack(qp);
	hfi1tid_lock(&qp->lock);
	hfi1tid_qp_stop(qp, HFI1TID_QPS_ERR);
	run_and_unlock(qp);
}

/* A refusal changes nothing. @flags is of enum hfi1tid_modify_qp_flags. */
int hfi1tid_qp_modify(struct hfi1tid_qp *qp, const struct hfi1tid_qp_attr *attr,
		      u32 mask, u32 flags)
{
	u32 from, to;
	int err;

	if (flags & ~HFI1TID_MODIFY_LOCAL_ONLY)
		return -EOPNOTSUPP;
	err = check_fields(qp, attr, mask);
	if (err)
		return err;

	hfi1tid_lock(&qp->lock);
	from = qp->attr.qp_state;
	hfi1tid_unlock(&qp->lock);
	to = mask & HFI1TID_QP_STATE ? attr->qp_state : from;

	if (mask & HFI1TID_QP_CUR_STATE && attr->cur_qp_state != from)
		return refuse(qp, -EINVAL,
			      "cur_qp_state is %s, the QP is in %s",
			      state_names[attr->cur_qp_state],
			      state_names[from]);
	err = check_transition(qp, from, to, mask);
	if (err)
		return err;

	switch (to) {
	case HFI1TID_QPS_RESET:
		hfi1tid_qp_reset(qp);
		return 0;
	case HFI1TID_QPS_ERR:
		force_error(qp);
		return 0;
	default:
		if (mask & ATTR(AV))
			return connect_qp(qp, attr, mask,
					  flags & HFI1TID_MODIFY_LOCAL_ONLY);
		return update(qp, attr, mask, from);
	}
}

void hfi1tid_qp_query(struct hfi1tid_qp *qp, struct hfi1tid_qp_attr *attr)
{
	hfi1tid_lock(&qp->lock);
	*attr = qp->attr;
	attr->cur_qp_state = attr->qp_state;
	attr->sq_draining = qp->req.draining;
	attr->sq_psn = qp->req.fresh_psn;
	attr->rq_psn = qp->resp.psn;
	hfi1tid_unlock(&qp->lock);
}
