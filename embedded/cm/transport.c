// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * How messages travel. On this host they go by links, Unix sockets whose end
 * also tells of the sender's death. Other hosts are reached as QP 1. Every
 * process with --netdev watches that QP's socket, and whichever reads a message
 * passes it on by a link, so none is needed more than another.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/wire/wire.h"
#include "id.h"

#define GSI_SLOT 0
/* What a link, or the wire, may take before the data path gets a turn. */
#define TURN 64
#define WIRE_TURN_NS 200000
/* Other hosts make us look for new processes no more often than this. */
#define SCAN_INTERVAL_NS 100000000

struct link {
	struct list_head list;
	struct watch watch;
	u32 slot; /* 0 if it brings one request, and its end means nothing */
};

static int send_packet(int sock, const struct cm_packet *packet)
{
	return send(sock, packet, sizeof(*packet),
		    MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ?
		       -errno :
		       0;
}

/* A link that is broken led to an earlier holder of the slot. */
static int send_to_slot(struct device *dev, u32 slot,
			const struct cm_packet *packet)
{
	struct watch *link;
	int sock, err;

	if (!slot || slot >= NUM_SLOTS)
		return -ECONNREFUSED;

	link = &dev->cm.link_to[slot];
	if (link->fd >= 0) {
		err = send_packet(link->fd, packet);
		if (err != -EPIPE && err != -ECONNRESET)
			return err;
		progress_unwatch(&dev->progress, link);
	}

	sock = peers_call(dev, slot, PEER_CM_LINK, 0, -1);
	if (sock < 0)
		return sock;
	link->fd = sock;
	err = progress_watch(&dev->progress, link);
	if (err) {
		close_fd(&link->fd);
		return err;
	}
	set_option(sock, SOL_SOCKET, SO_SNDBUF, UDP_SOCKET_BUFFER);
	return send_packet(sock, packet);
}

static int send_to_listener(struct device *dev, const struct cm_packet *packet)
{
	int sock = cm_call_listener(dev, mad_get(&packet->mad, MAD_SERVICE),
				    packet->ends.daddr);
	int err;

	if (sock < 0)
		return sock;
	err = send_packet(sock, packet);
	close(sock);
	return err;
}

/*
 * A request is taken back, and nothing says who has it. If that is a process so
 * new that we miss it, its answer to the request is rejected instead.
 */
static void send_to_all(struct device *dev, const struct cm_packet *packet)
{
	u64 now = hfi1tid_host_now_ns();
	bool scan = now >= dev->cm.next_scan ||
		    port_is_local(&dev->port, packet->ends.saddr);
	u32 slot;

	if (scan)
		dev->cm.next_scan = now + SCAN_INTERVAL_NS;
	for (slot = 1; slot < NUM_SLOTS; slot++)
		if (scan || dev->cm.link_to[slot].fd >= 0)
			send_to_slot(dev, slot, packet);
}

/* Returns -ECONNREFUSED if it is for nobody. Any other failure is a loss. */
static int deliver(struct device *dev, const struct cm_packet *packet)
{
	const struct mad *mad = &packet->mad;

	if (mad_is_request(mad))
		return send_to_listener(dev, packet);
	if (mad_addressee(mad) || mad_get(mad, MAD_TYPE) != MAD_REJ)
		return send_to_slot(dev, mad_addressee(mad) >> CM_SLOT_SHIFT,
				    packet);

	send_to_all(dev, packet);
	return 0;
}

static const struct hfi1tid_header mad_header = {
	.op = HFI1TID_SEND,
	.flags = HFI1TID_UD | HFI1TID_FIRST | HFI1TID_LAST,
	.dest_qp = HFI1TID_GSI_QPN,
	.src_qp = HFI1TID_GSI_QPN,
	.qkey = MAD_QKEY,
	.len = MAD_LEN,
};

static bool passes_tap(struct device *dev, enum tap_direction direction,
		       const struct cm_packet *packet)
{
	return !dev->tap.on || tap_cm_message(dev, direction, &packet->ends,
					      &mad_header, &packet->mad);
}

static void send_on_wire(struct device *dev, const struct cm_packet *packet)
{
	struct hfi1tid_path path = {
		.route.traffic_class = packet->traffic_class,
		.ends = packet->ends,
	};
	struct hfi1tid_header hdr = mad_header;

	hdr.psn = dev->cm.psn++ & HFI1TID_PSN_MASK;
	path.ends.sport = dev->udp.general.port;
	udp_send_datagram(dev, &path, &hdr, &packet->mad);
}

/* Returns false if it is for this host, and for nobody there. */
static bool forward(struct device *dev, const struct cm_packet *packet)
{
	if (!port_is_local(&dev->port, packet->ends.daddr)) {
		if (dev->port.has_netdev)
			send_on_wire(dev, packet);
		return true;
	}

	/* Another host's message is only passing through this process. */
	if (port_is_local(&dev->port, packet->ends.saddr) &&
	    !passes_tap(dev, TAP_SENT, packet))
		return true;
	return deliver(dev, packet) != -ECONNREFUSED;
}

void cm_refuse(struct device *dev, const struct cm_packet *packet)
{
	struct cm_packet answer;

	if (cm_default_answer(packet, &answer))
		forward(dev, &answer);
}

/* Even our own ids get it through a socket, so no handler runs within another. */
void cm_transmit(struct device *dev, const struct cm_packet *packet)
{
	if (!forward(dev, packet))
		cm_refuse(dev, packet);
}

static void free_link(struct link *link)
{
	list_del(&link->list);
	close_fd(&link->watch.fd);
	free(link);
}

/* It may lead to the slot's next holder, who would take us for dead. */
static void close_if_broken(struct device *dev, struct watch *link)
{
	struct pollfd hangup = { link->fd, POLLRDHUP };

	if (poll(&hangup, 1, 0) > 0)
		progress_unwatch(&dev->progress, link);
}

static void hear_link(struct device *dev, struct watch *watch)
{
	struct link *link = container_of(watch, struct link, watch);
	struct cm_packet packet;
	ssize_t len = 0;
	int turn;

	for (turn = 0; turn < TURN; turn++) {
		len = recv(watch->fd, &packet, sizeof(packet), MSG_DONTWAIT);
		if (len != sizeof(packet))
			break;
		if (passes_tap(dev, TAP_RECEIVED, &packet))
			cm_receive(dev, &packet);
	}
	if (len > 0 || (len < 0 && errno == EAGAIN))
		return;

	if (link->slot && link->slot < NUM_SLOTS)
		cm_lose_slot(dev, link->slot);
	progress_unwatch(&dev->progress, watch);
	free_link(link);
}

/* The caller keeps @sock. On failure the sender connects again. */
void cm_accept_link(struct device *dev, u32 slot, int sock)
{
	struct link *link = malloc(sizeof(*link));

	if (!link)
		return;

	link->slot = slot;
	link->watch =
		(struct watch){ fcntl(sock, F_DUPFD_CLOEXEC, 0), hear_link };
	list_add(&link->list, &dev->cm.links);
	if (progress_watch(&dev->progress, &link->watch))
		free_link(link);
}

static bool is_mad(const struct hfi1tid_header *hdr)
{
	return hdr->op == HFI1TID_SEND && hdr->flags & HFI1TID_UD &&
	       hdr->dest_qp == HFI1TID_GSI_QPN && hdr->qkey == MAD_QKEY &&
	       hdr->len == MAD_LEN;
}

/* Our own processes use links, so a local sender is another user. */
static void receive_from_wire(struct hfi1tid_rx *rx,
			      const struct hfi1tid_datagram *datagram,
			      const u8 *data, u32 len)
{
	struct cm_packet packet = { .ends = datagram->ends };
	struct device *dev = to_device(rx->dev);
	struct hfi1tid_burst burst = {};

	rx->packets++;
	if (!hfi1tid_wire_parse(data, len, &burst) || !is_mad(&burst.hdr) ||
	    get_unaligned_be32(burst.data.addr) != MAD_CM_SEND ||
	    port_is_local(&dev->port, packet.ends.saddr) ||
	    !port_is_local(&dev->port, packet.ends.daddr)) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_RX_DROPS, 1);
	} else if (!hfi1tid_icrc_check(rx, datagram, data, len)) {
		hfi1tid_host_count(rx->dev, HFI1TID_CNT_ICRC_ERRORS, 1);
	} else {
		memcpy(&packet.mad, burst.data.addr, MAD_LEN);
		cm_transmit(dev, &packet);
	}
}

static void hear_wire(struct device *dev, struct watch *watch)
{
	u64 end = hfi1tid_host_now_ns() + WIRE_TURN_NS;

	while (udp_receive(dev, watch->fd, receive_from_wire) &&
	       hfi1tid_host_now_ns() < end)
		;
}

int cm_open_wire(struct device *dev)
{
	int sock = udp_pool_socket(dev, GSI_SLOT);

	if (sock < 0)
		return sock;

	dev->cm.wire.fd = sock;
	return progress_watch(&dev->progress, &dev->cm.wire);
}

void cm_transport_init(struct cm *cm)
{
	u32 slot;

	cm->wire = (struct watch){ -1, hear_wire };
	INIT_LIST_HEAD(&cm->links);
	for (slot = 0; slot < NUM_SLOTS; slot++)
		cm->link_to[slot] = (struct watch){ -1, close_if_broken };
}

void cm_transport_close(struct cm *cm)
{
	struct link *link, *next;
	u32 slot;

	close_fd(&cm->wire.fd);
	list_for_each_entry_safe(link, next, &cm->links, list)
		free_link(link);
	for (slot = 0; slot < NUM_SLOTS; slot++)
		close_fd(&cm->link_to[slot].fd);
}
