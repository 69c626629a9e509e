// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks that explain themselves under VERBS_LOG_LEVEL, and are quiet otherwise. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hfi1tid.h"

static bool verbose, has_log_file;

static __attribute__((constructor)) void read_log_settings(void)
{
	const char *level = getenv("VERBS_LOG_LEVEL");

	verbose = level && strtol(level, NULL, 0) >= VERBS_LOG_ERR;
	has_log_file = getenv("VERBS_LOG_FILE");
}

/* Without a file, a release build of libibverbs would log nothing. */
void hfi1tid_log(struct ibv_context *ibctx, const char *format, ...)
{
	const char *device = ibctx->device->name;
	char reason[256];
	va_list args;

	if (!verbose)
		return;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (has_log_file)
		__verbs_log(verbs_get_ctx(ibctx), VERBS_LOG_ERR, "%s: %s\n",
			    device, reason);
	else
		fprintf(stderr, "%s: %s\n", device, reason);
}

int hfi1tid_check_range(struct ibv_context *ibctx, const char *field,
			int64_t value, int64_t least, int64_t greatest)
{
	if (value >= least && value <= greatest)
		return 0;
	return hfi1tid_refuse(ibctx, EINVAL,
			      "%s is %" PRId64 ", not within %" PRId64
			      " to %" PRId64,
			      field, value, least, greatest);
}

int hfi1tid_check_flags(struct ibv_context *ibctx, const char *field,
			uint64_t value, uint64_t supported)
{
	if (check_comp_mask(value, supported))
		return 0;
	return hfi1tid_refuse(ibctx, EOPNOTSUPP,
			      "%s is %#" PRIx64 ", but only %#" PRIx64
			      " is supported",
			      field, value, supported);
}

/* The kernel refuses these before the module can say why. */
int hfi1tid_check_route(struct ibv_context *ibctx,
			const struct ibv_ah_attr *attr)
{
	if (!attr->is_global)
		return hfi1tid_refuse(
			ibctx, EINVAL,
			"is_global is 0, but must be 1: a RoCE address is a GID");
	return check_field(ibctx, attr, port_num, 1, 1) ?:
		       check_field(ibctx, attr, grh.sgid_index, 0,
				   HFI1TID_GID_TABLE_LEN - 1);
}

int hfi1tid_creation_failed(struct ibv_context *ibctx, int err,
			    const char *limit_name, uint32_t limit)
{
	if (err == ENOMEM)
		return hfi1tid_refuse(ibctx, err,
				      "%s of %u is reached, or memory is short",
				      limit_name, limit);
	return hfi1tid_refuse(ibctx, err, "%s", strerror(err));
}

int hfi1tid_destruction_failed(struct ibv_context *ibctx, int err,
			       const char *users)
{
	if (err == EBUSY)
		return hfi1tid_refuse(
			ibctx, err, "the object is still in use by %s", users);
	return hfi1tid_refuse(ibctx, err, "%s", strerror(err));
}
