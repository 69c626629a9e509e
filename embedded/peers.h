/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The other processes on the device. Each holds a slot, the top byte of its QP
 * numbers, by listening on an abstract socket named for the user and the slot.
 * Such names are per network namespace and die with their process, so there is
 * no daemon to start and nothing to clean up.
 */
#ifndef HFI1TID_EMBEDDED_PEERS_H
#define HFI1TID_EMBEDDED_PEERS_H

#include <sys/socket.h>
#include <sys/un.h>

#include "kernel-abi/hfi1tid-inspect.h"
#include "progress.h"

#define SLOT_SHIFT 16
#define NUM_SLOTS HFI1TID_SLOTS

/* The hfi1tid command has requests of its own. */
enum peer_request {
	PEER_TAKE_RING, /* with a descriptor; the socket then carries wake-ups */
	PEER_HAVE_QP, /* answered with 1 or 0 */
	PEER_SHARE_POOL, /* of this interface; answered with a descriptor, or not */
	PEER_NEW_MEMBER, /* of a multicast group; answered once noted */
	PEER_CM_LINK, /* the socket then carries CM messages, while we live */
	PEER_CM_REQUEST, /* the socket then carries one */
};

/* An abstract socket name among those of this user. */
struct peer_name {
	struct sockaddr_un address;
	socklen_t len;
};

struct peers {
	u32 slot;
	struct watch listener;
	struct list_head callers; /* connections that have yet to speak */
};

static inline u32 slot_of(u32 qpn)
{
	return qpn >> SLOT_SHIFT;
}

void peers_init(struct peers *peers);
int peers_open(struct device *dev);
void peers_close(struct peers *peers);

int peers_call(struct device *dev, u32 slot, enum peer_request request, u32 arg,
	       int fd);
bool peers_ask(struct device *dev, u32 slot, enum peer_request request, u32 arg,
	       int *fd);
bool peers_have_qp(struct device *dev, u32 qpn);

struct peer_name peers_name(const char *format, ...)
	__attribute__((format(printf, 1, 2)));
int peers_listen(struct device *dev, struct watch *listener,
		 struct peer_name name);
int peers_connect(struct peer_name name, int type);
int peers_call_name(struct device *dev, struct peer_name name,
		    enum peer_request request, u32 arg, int fd);
int peers_claim(struct peer_name name);
bool peers_is_claimed(struct peer_name name);

/* message.c */
int message_send(int sock, const void *data, size_t len, const int *fds,
		 unsigned int num_fds);
int message_receive(int sock, void *data, size_t len, int flags,
		    unsigned int index, int *fd);

#endif
