// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process that misuses its sockets and rings to another. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "embedded.h"

static struct shm_sender *sender_to(struct hfi1tid_qp *qp)
{
	return &running_device->shm.senders[slot_of(qp->qpn)];
}

static struct shm_record *last_record(struct shm_sender *sender)
{
	return &sender->ring
			->records[(sender->produced.record - 1) % SHM_RECORDS];
}

void forge_record(void)
{
	static u8 payload[HFI1TID_MAX_BURST], grh[HFI1TID_GRH_LEN];
	struct hfi1tid_qp *qp = draw_qp(), *peer;
	struct hfi1tid_burst burst = {};
	u32 copies, len;

	if (!qp)
		return;
	peer = peer_of(qp);
	burst.hdr = draw_header(peer);
	len = burst.hdr.len;
	burst.hdr.len = min_t(u32, len, sizeof(payload) - sizeof(grh));
	burst.grh = peer->transport == HFI1TID_UD ? grh : NULL;
	for (copies = draw_from(1, 1, 2, 20, SHM_RECORDS + 1); copies--;) {
		burst.data = hfi1tid_cursor_flat(payload, burst.hdr.len);
		if (shm_offer(qp, slot_of(peer->qpn), &burst))
			return;
	}
	if (len > burst.hdr.len)
		last_record(sender_to(peer))->hdr.len = len;
	garble(last_record(sender_to(peer)), sizeof(struct shm_record));
	run_some();
}

/* Either end can write all of a ring, at any moment. */
void rewrite_link(void)
{
	struct hfi1tid_qp *qp = draw_qp();
	struct shm_sender *sender = qp ? sender_to(peer_of(qp)) : NULL;
	void (*rewrite)(void *mem, size_t size) = draw(2) ? garble :
							    garble_meanwhile;
	struct shm_ring *ring;
	size_t size = sizeof(*ring);
	u8 *part;

	if (!sender || !sender->ring)
		return;
	/* A mapping of our own, since the device may drop its one meanwhile. */
	ring = mremap(sender->ring, 0, size, MREMAP_MAYMOVE);
	expect(ring != MAP_FAILED);
	part = (u8 *)ring + ((u8 *)last_record(sender) - (u8 *)sender->ring);
	if (draw(4))
		rewrite(part, offsetof(struct shm_record, payload));
	else
		rewrite(&ring->consumed, sizeof(ring->consumed));
	serve(2);
	preemption = NULL;
	expect(!syscall(SYS_munmap, ring, size));
}

static int draw_ring(void)
{
	u32 flaw = draw(4);
	int fd = flaw == 1 ? -1 : memfd_create("ring", MFD_ALLOW_SEALING);

	if (fd >= 0)
		expect(!ftruncate(fd, sizeof(struct shm_ring) >> (flaw == 2)));
	if (fd >= 0 && flaw != 3)
		expect(!fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	return fd;
}

/* Calls under a false name, and follows that with bytes of no meaning. */
void forge_hello(void)
{
	struct device *dev = running_device;
	u8 bytes[sizeof(struct cm_packet) + 1] = {};
	u32 request = draw(PEER_CM_REQUEST + 2);
	u32 slot, own, arg;
	int sock, fd;

	enter(!current_index());
	slot = running_device ? running_device->peers.slot : 0;
	enter(!current_index());
	if (!dev)
		return;
	own = dev->peers.slot;
	arg = slot << SLOT_SHIFT;
	garble(&arg, sizeof(arg));
	garble(&dev->peers.slot, sizeof(dev->peers.slot));
	fd = draw_ring();
	sock = peers_call(dev, slot, request, arg, fd);
	dev->peers.slot = own;
	close_fd(&fd);
	garble(bytes, sizeof(bytes));
	send(sock, bytes, draw_from(sizeof(bytes) - 1, sizeof(bytes), 1, 0),
	     MSG_DONTWAIT | MSG_NOSIGNAL);
	run_some();
	close_fd(&sock);
}
