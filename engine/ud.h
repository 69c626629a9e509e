/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Datagrams, for UD and GSI QPs. */
#ifndef HFI1TID_UD_H
#define HFI1TID_UD_H

#include "engine/link.h"

bool hfi1tid_ud_send(struct hfi1tid_tx *tx, struct hfi1tid_request *request);
void hfi1tid_ud_receive(struct hfi1tid_qp *qp, struct hfi1tid_burst *burst);

/* wire/grh.c */
void hfi1tid_grh_build(u8 *grh, const struct hfi1tid_datagram *datagram,
		       u32 packet_len);
void hfi1tid_grh_dgid(const u8 *grh, u8 *gid);

static inline bool hfi1tid_grh_is_ipv4(const u8 *grh)
{
	return !grh[0];
}

#endif
