// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sharing UDP port 4791. It has a pool of sockets, one for each slot, and a
 * BPF program that picks by the top byte of the destination QP.
 *
 * Closing a pool socket would renumber the others. So the pool lies in the
 * vault, a message that nobody takes off a Unix socket which every process
 * holds open. Each peeks at it for its own socket, and it goes with the last.
 */
#include <linux/filter.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device.h"

#define BTH_DEST_QP 5
#define RETRY_US 5000
/* The port stays taken for a moment after its last holder has gone. */
#define PORT_PATIENCE_NS NSEC_PER_SEC
#define LOCK_PATIENCE_NS (30 * NSEC_PER_SEC)

static int steer_by_slot(int sock)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, BTH_DEST_QP),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	return setsockopt(sock, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program,
			  sizeof(program)) ?
		       -errno :
		       0;
}

static int deposit(const int *pool)
{
	int ends[2];
	int err;

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	err = message_send(ends[0], "", 1, pool, NUM_SLOTS);
	close(ends[0]);
	if (!err)
		return ends[1];

	close(ends[1]);
	return err;
}

/* Returns the vault. */
static int create_pool(struct device *dev)
{
	int pool[NUM_SLOTS];
	int count, result;

	/* Ours must be the only sockets on the port, or they are misnumbered. */
	result = udp_socket(dev, NULL, HFI1TID_UDP_PORT, false);
	if (result < 0)
		return result;
	close(result);

	for (count = 0; count < NUM_SLOTS; count++) {
		result = udp_socket(dev, NULL, HFI1TID_UDP_PORT, true);
		if (result < 0)
			break;
		pool[count] = result;
	}
	if (result >= 0)
		result = steer_by_slot(pool[0]) ?: deposit(pool);

	while (count--)
		close(pool[count]);
	return result;
}

static int find_or_create_pool(struct device *dev)
{
	int vault = create_pool(dev);
	u32 slot;

	for (slot = 1; slot < NUM_SLOTS && vault == -EADDRINUSE; slot++)
		if (!peers_ask(dev, slot, PEER_SHARE_POOL, dev->port.ifindex,
			       &vault) ||
		    vault < 0)
			vault = -EADDRINUSE;
	return vault;
}

static int take_pool_lock(struct device *dev)
{
	return peers_claim(peers_name("pool"));
}

static int insist(struct device *dev, int (*attempt)(struct device *dev),
		  u64 patience_ns)
{
	u64 deadline = hfi1tid_host_now_ns() + patience_ns;
	int result;

	while ((result = attempt(dev)) == -EADDRINUSE &&
	       hfi1tid_host_now_ns() < deadline)
		usleep(RETRY_US);
	return result;
}

static int join_pool(struct device *dev)
{
	int lock = insist(dev, take_pool_lock, LOCK_PATIENCE_NS);
	int vault;

	if (lock < 0)
		return lock;

	vault = insist(dev, find_or_create_pool, PORT_PATIENCE_NS);
	if (vault >= 0)
		smp_store_release(&dev->udp.vault_fd, vault);
	close(lock);
	return min(vault, 0);
}

/* Returns a descriptor for the socket of @slot, ready to receive. */
int udp_pool_socket(struct device *dev, u32 slot)
{
	int sock, err;
	char byte;

	err = message_receive(dev->udp.vault_fd, &byte, 1,
			      MSG_PEEK | MSG_DONTWAIT, slot, &sock);
	if (!err)
		err = sock < 0 ? -EMFILE : udp_prepare_receiver(sock);
	if (err)
		close_fd(&sock);
	return err ?: sock;
}

int udp_open_receiver(struct device *dev)
{
	int sock = join_pool(dev) ?: udp_pool_socket(dev, dev->peers.slot);

	if (sock < 0)
		return complain(sock, "cannot open UDP port %d on %s",
				HFI1TID_UDP_PORT, dev->port.name);

	smp_store_release(&dev->udp.rx_fd, sock);
	progress_rouse(&dev->progress, THREAD_ASLEEP);
	return 0;
}
