/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The CM's messages, as chapter 12 of the InfiniBand specification has them. */
#ifndef HFI1TID_EMBEDDED_CM_MAD_H
#define HFI1TID_EMBEDDED_CM_MAD_H

#include "engine/host.h"

#define MAD_LEN 256
#define MAD_HEADER_LEN 24
/* Base version 1, the CM class, its version 2, and the Send method. */
#define MAD_CM_SEND 0x01070203
#define MAD_QKEY 0x80010000

struct mad {
	u8 bytes[MAD_LEN];
};

enum mad_type {
	MAD_REQ = 0x10,
	MAD_MRA,
	MAD_REJ,
	MAD_REP,
	MAD_RTU,
	MAD_DREQ,
	MAD_DREP,
	MAD_SIDR_REQ,
	MAD_SIDR_REP,
};

/* Bits count from the most significant of @byte. */
#define HEADER_FIELD(byte, bit, width) ((byte) << 16 | (bit) << 8 | (width))
#define FIELD(byte, bit, width) \
	HEADER_FIELD(MAD_HEADER_LEN + (byte), bit, width)

enum mad_field {
	MAD_PREAMBLE = HEADER_FIELD(0, 0, 32),
	MAD_TRANSACTION = HEADER_FIELD(8, 0, 64),
	MAD_TYPE = HEADER_FIELD(16, 0, 16),

	/* Both SIDR messages have the requester's id in the first. */
	MAD_SENDER_ID = FIELD(0, 0, 32),
	MAD_RECEIVER_ID = FIELD(4, 0, 32),
	/* Of both kinds of request. */
	MAD_SERVICE = FIELD(8, 0, 64),
	/* Of MRA and REJ: an enum mad_subject. */
	MAD_SUBJECT = FIELD(8, 0, 2),

	REQ_GUID = FIELD(16, 0, 64),
	REQ_QPN = FIELD(32, 0, 24),
	REQ_RESPONDER_RESOURCES = FIELD(35, 0, 8),
	REQ_INITIATOR_DEPTH = FIELD(39, 0, 8),
	REQ_REMOTE_CM_TIMEOUT = FIELD(43, 0, 5),
	REQ_TRANSPORT = FIELD(43, 5, 2),
	REQ_FLOW_CONTROL = FIELD(43, 7, 1),
	REQ_PSN = FIELD(44, 0, 24),
	REQ_LOCAL_CM_TIMEOUT = FIELD(47, 0, 5),
	REQ_RETRY_COUNT = FIELD(47, 5, 3),
	REQ_PKEY = FIELD(48, 0, 16),
	REQ_MTU = FIELD(50, 0, 4),
	REQ_RNR_RETRY_COUNT = FIELD(50, 5, 3),
	REQ_CM_RETRIES = FIELD(51, 0, 4),
	REQ_SRQ = FIELD(51, 4, 1),
	REQ_LIDS = FIELD(52, 0, 32),
	REQ_SENDER_GID = FIELD(56, 0, 0),
	REQ_RECEIVER_GID = FIELD(72, 0, 0),
	REQ_TRAFFIC_CLASS = FIELD(92, 0, 8),
	REQ_HOP_LIMIT = FIELD(93, 0, 8),
	REQ_ACK_TIMEOUT = FIELD(95, 0, 5),

	MRA_TIMEOUT = FIELD(9, 0, 5),

	REJ_INFO_LEN = FIELD(9, 0, 7),
	REJ_REASON = FIELD(10, 0, 16),
	REJ_GUID = FIELD(12, 0, 64),

	REP_QPN = FIELD(12, 0, 24),
	REP_PSN = FIELD(20, 0, 24),
	REP_RESPONDER_RESOURCES = FIELD(24, 0, 8),
	REP_INITIATOR_DEPTH = FIELD(25, 0, 8),
	REP_ACK_DELAY = FIELD(26, 0, 5),
	REP_FLOW_CONTROL = FIELD(26, 7, 1),
	REP_RNR_RETRY_COUNT = FIELD(27, 0, 3),
	REP_SRQ = FIELD(27, 3, 1),
	REP_GUID = FIELD(28, 0, 64),

	DREQ_QPN = FIELD(8, 0, 24),

	SIDR_REQ_PKEY = FIELD(4, 0, 16),

	SIDR_REP_STATUS = FIELD(4, 0, 8),
	SIDR_REP_QPN = FIELD(8, 0, 24),
	SIDR_REP_SERVICE = FIELD(12, 0, 64),
	SIDR_REP_QKEY = FIELD(20, 0, 32),
};

enum mad_subject {
	SUBJECT_REQ,
	SUBJECT_REP,
	SUBJECT_OTHER,
};

enum mad_transport {
	TRANSPORT_RC,
	TRANSPORT_UC,
};

enum mad_reason {
	REASON_TIMEOUT = 4,
	REASON_INVALID_ID = 6,
	REASON_NO_LISTENER = 8,
	REASON_CONSUMER = 28,
};

enum mad_sidr_status {
	SIDR_SUCCESS,
	SIDR_NO_LISTENER,
	SIDR_REJECTED,
};

/* Annex A11 puts this in front of a request's private data. */
struct mad_ip_header {
	u8 version;
	u8 ip_version; /* in the upper four bits */
	__be16 source_port;
	u8 source[16]; /* IPv4 takes the last four bytes */
	u8 dest[16];
} __attribute__((packed));

static inline u8 *mad_at(const struct mad *mad, enum mad_field field)
{
	return (u8 *)mad->bytes + (field >> 16);
}

static inline u32 mad_shift(enum mad_field field)
{
	return 64 - (field >> 8 & 0xff) - (field & 0xff);
}

static inline u64 mad_mask(enum mad_field field)
{
	return ~0ULL >> (64 - (field & 0xff));
}

static inline u64 mad_get(const struct mad *mad, enum mad_field field)
{
	return get_unaligned_be64(mad_at(mad, field)) >> mad_shift(field) &
	       mad_mask(field);
}

/* The field must be zero so far. */
static inline void mad_set(struct mad *mad, enum mad_field field, u64 value)
{
	u8 *at = mad_at(mad, field);

	value = (value & mad_mask(field)) << mad_shift(field);
	put_unaligned_be64(get_unaligned_be64(at) | value, at);
}

static inline bool mad_is_request(const struct mad *mad)
{
	return mad_get(mad, MAD_TYPE) == MAD_REQ ||
	       mad_get(mad, MAD_TYPE) == MAD_SIDR_REQ;
}

/* The id that anything but a request is for; 0 if its sender never learnt it. */
static inline u32 mad_addressee(const struct mad *mad)
{
	return mad_get(mad, mad_get(mad, MAD_TYPE) == MAD_SIDR_REP ?
				    MAD_SENDER_ID :
				    MAD_RECEIVER_ID);
}

/* How much of the program's private data ends the message. */
static inline u32 mad_private_len(const struct mad *mad)
{
	switch (mad_get(mad, MAD_TYPE)) {
	case MAD_REQ:
		return 56;
	case MAD_REJ:
		return 148;
	case MAD_REP:
		return 196;
	case MAD_SIDR_REQ:
		return 180;
	case MAD_SIDR_REP:
		return 136;
	default:
		return 0;
	}
}

static inline u8 *mad_private(const struct mad *mad)
{
	return (u8 *)mad->bytes + MAD_LEN - mad_private_len(mad);
}

static inline struct mad_ip_header *mad_ip_header(const struct mad *request)
{
	return (struct mad_ip_header *)mad_private(request) - 1;
}

#endif
