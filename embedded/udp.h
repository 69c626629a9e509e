/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The UDP link. Its sockets are IPv6 ones, which carry IPv4 too. */
#ifndef HFI1TID_EMBEDDED_UDP_H
#define HFI1TID_EMBEDDED_UDP_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "engine/link.h"
#include "kernel-abi/hfi1tid-inspect.h"
#include "progress.h"

#define UDP_BUFFER_SIZE 65536
#define UDP_MAX_PAYLOAD 4096
#define UDP_BATCH_BUFFERS 4
#define UDP_SOCKET_BUFFER HFI1TID_SOCKET_BUFFER

struct udp_buffer {
	u8 data[UDP_BUFFER_SIZE] __attribute__((aligned(64)));
	struct hfi1tid_lock lock;
};

union udp_control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
		   3 * CMSG_SPACE(sizeof(int))];
};

/* A socket to send by, and what its options say. Zero is the default. */
struct udp_sender {
	int fd;
	u16 port;
	u8 traffic_class;
	u8 hop_limit;
	u8 saddr[16];
};

struct udp {
	struct udp_sender general;
	struct udp_sender preset; /* opened under the control lock */
	int rx_fd; /* our slot's socket of the pool */
	int vault_fd; /* holds the whole pool open */
	u32 rx_capacity;
	bool cannot_segment;
	bool backlogged; /* the last poll found something */
	struct udp_buffer batches[UDP_BATCH_BUFFERS];
	u8 rx_buffer[UDP_BUFFER_SIZE]; /* under the receive lock */
};

typedef void (*udp_deliver_fn)(struct hfi1tid_rx *rx,
			       const struct hfi1tid_datagram *datagram,
			       const u8 *packet, u32 len);

/* udp.c */
void udp_init(struct udp *udp);
bool udp_receive(struct device *dev, int sock, udp_deliver_fn deliver);
bool udp_poll(struct device *dev);
void udp_close(struct udp *udp);
int udp_open_group(struct device *dev, const u8 *gid, struct watch *watch);
int udp_socket(const struct device *dev, const u8 *gid, u16 port, bool reuse);
int udp_prepare_receiver(int sock);
int set_option(int sock, int level, int name, int value);

/* udp_send.c */
int udp_open_sender(struct device *dev);
void udp_use_preset(struct device *dev, struct hfi1tid_path *path);
u32 udp_build_packet(u8 *packet, const struct hfi1tid_endpoints *ends,
		     const struct hfi1tid_header *hdr, const void *payload);
void udp_send_datagram(struct device *dev, const struct hfi1tid_path *path,
		       const struct hfi1tid_header *hdr, const void *payload);

/* udp_pool.c */
int udp_open_receiver(struct device *dev);
int udp_pool_socket(struct device *dev, u32 slot);

#endif
