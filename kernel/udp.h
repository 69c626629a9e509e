/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The UDP link: a device's socket, and a QP's way out through it. */
#ifndef HFI1TID_UDP_H
#define HFI1TID_UDP_H

#include <net/sock.h>

#include "engine/wire/wire.h"

/* Payload bytes that a device's socket queues without a drop. */
#define HFI1TID_RX_CAPACITY SZ_4M

/* The most that a softirq takes from the socket, or sends for one QP. */
#define HFI1TID_SOFTIRQ_BYTES SZ_16K

/* No valid UDP payload is longer. */
#define HFI1TID_MAX_PACKET (SZ_4K + HFI1TID_MAX_OVERHEAD)

struct hfi1tid_udp {
	struct hfi1tid_dev *dev;
	struct socket *sock;
	void (*idle_data_ready)(struct sock *sk); /* the socket's own */

	/* One reader at a time, so packets keep their order. */
	u32 reading;
	struct work_struct rx_work;
	u8 *bounce; /* the reader's, for a packet that is not in one piece */
};

/* Under the QP's lock while its path is open. */
struct hfi1tid_udp_flow {
	struct dst_entry *dst;
	u32 dst_cookie;
	struct wait_queue_entry room_wait; /* on the socket's wait queue */
};

/* socket.c */
int hfi1tid_udp_open(struct hfi1tid_udp *udp, struct hfi1tid_dev *dev,
		     struct net *net, struct net_device *netdev);
void hfi1tid_udp_close(struct hfi1tid_udp *udp);

/* rx.c */
int hfi1tid_rx_start(struct hfi1tid_udp *udp);
void hfi1tid_rx_stop(struct hfi1tid_udp *udp);

/* path.c */
int hfi1tid_path_choose(struct hfi1tid_dev *dev, struct hfi1tid_path *path);
struct dst_entry *hfi1tid_path_route(struct hfi1tid_qp *qp);

/* tx.c */
void hfi1tid_tx_init(struct hfi1tid_qp *qp);
void hfi1tid_tx_close(struct hfi1tid_qp *qp);
bool hfi1tid_tx_in_progress(void);
void hfi1tid_tx_exit(void);

#endif
