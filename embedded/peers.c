// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device.h"

#define ANSWER_TIMEOUT_S 2
#define OVERFLOW_UID 65534

struct caller {
	struct watch watch;
	struct list_head list;
};

typedef int (*attach_fn)(int sock, const struct sockaddr *name, socklen_t len);

static int bind_to(int sock, const struct sockaddr *name, socklen_t len)
{
	return bind(sock, name, len);
}

static int connect_to(int sock, const struct sockaddr *name, socklen_t len)
{
	return (int)TEMP_FAILURE_RETRY(connect(sock, name, len));
}

struct peer_name peers_name(const char *format, ...)
{
	struct peer_name name = { .address.sun_family = AF_UNIX };
	size_t room = sizeof(name.address.sun_path) - 1;
	char *text = name.address.sun_path + 1;
	va_list args;
	int len;

	len = snprintf(text, room, HFI1TID_SOCKET_PREFIX, geteuid());
	va_start(args, format);
	vsnprintf(text + len, room - len, format, args);
	va_end(args);
	name.len = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(text);
	return name;
}

/* Returns a socket that is bound or connected to @name. */
static int open_name(struct peer_name name, int type, attach_fn attach)
{
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	int sock = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	int err;

	if (sock < 0)
		return -errno;
	setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(sock, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (!attach(sock, (struct sockaddr *)&name.address, name.len))
		return sock;

	err = -errno;
	close(sock);
	return err;
}

static struct peer_name slot_name(u32 slot)
{
	return peers_name("%u", slot);
}

/* Returns a descriptor that holds @name until it is closed. */
int peers_claim(struct peer_name name)
{
	return open_name(name, SOCK_DGRAM, bind_to);
}

bool peers_is_claimed(struct peer_name name)
{
	int sock = open_name(name, SOCK_DGRAM, connect_to);
	bool claimed = sock >= 0;

	close_fd(&sock);
	return claimed;
}

/* Anyone can bind or connect to an abstract name. */
static bool is_our_user(int sock)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return !getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &len) &&
	       peer.uid == geteuid();
}

/* Returns a socket that is connected to a process of our user's. */
int peers_connect(struct peer_name name, int type)
{
	int sock = open_name(name, type, connect_to);

	if (sock < 0 || is_our_user(sock))
		return sock;

	close(sock);
	return -ECONNREFUSED;
}

/*
 * The CM calls under the receive lock, and may be calling its own thread. So it
 * does not wait for room in a listener's queue: it repeats what gets lost.
 */
static int socket_type(enum peer_request request)
{
	bool cm = request == PEER_CM_LINK || request == PEER_CM_REQUEST;

	return SOCK_SEQPACKET | (cm ? SOCK_NONBLOCK : 0);
}

/* Returns the connected socket. @fd goes along, unless it is -1. */
int peers_call_name(struct device *dev, struct peer_name name,
		    enum peer_request request, u32 arg, int fd)
{
	struct hfi1tid_hello hello = { request, dev->peers.slot, arg };
	int sock = peers_connect(name, socket_type(request));
	int err;

	if (sock < 0)
		return sock;
	err = message_send(sock, &hello, sizeof(hello), &fd, fd >= 0);
	if (!err)
		return sock;

	close(sock);
	return err;
}

int peers_call(struct device *dev, u32 slot, enum peer_request request, u32 arg,
	       int fd)
{
	return peers_call_name(dev, slot_name(slot), request, arg, fd);
}

/* No answer counts as no. *@fd is the descriptor that came, or -1. */
bool peers_ask(struct device *dev, u32 slot, enum peer_request request, u32 arg,
	       int *fd)
{
	int sock = peers_call(dev, slot, request, arg, -1);
	u8 yes = false;

	*fd = -1;
	if (sock < 0)
		return false;

	message_receive(sock, &yes, sizeof(yes), 0, 0, fd);
	close(sock);
	return yes;
}

bool peers_have_qp(struct device *dev, u32 qpn)
{
	bool yes;
	int fd;

	/* Our own thread answers for our own slot. */
	yes = peers_ask(dev, slot_of(qpn), PEER_HAVE_QP, qpn, &fd);
	close_fd(&fd);
	return yes;
}

static void answer(struct device *dev, int sock,
		   const struct hfi1tid_hello *hello)
{
	int fd = -1;
	u8 yes;

	if (hello->request == PEER_SHARE_POOL &&
	    hello->arg == dev->port.ifindex)
		fd = smp_load_acquire(&dev->udp.vault_fd);

	if (hello->request == PEER_NEW_MEMBER)
		smp_store_release(&dev->multicast.members_known, false);

	yes = fd >= 0 || (hello->request == PEER_HAVE_QP &&
			  hfi1tid_qp_exists(&dev->engine, hello->arg));
	message_send(sock, &yes, sizeof(yes), &fd, fd >= 0);
}

static void answer_tool(struct device *dev, int sock, u32 request)
{
	int fd = request == HFI1TID_ASK_REPORT ? report_create(dev) : -1;

	if (request == HFI1TID_ASK_EVENTS)
		trace_find_listener(&dev->trace);
	message_send(sock, "", 1, &fd, fd >= 0);
	close_fd(&fd);
}

static void hear_caller(struct device *dev, struct watch *watch)
{
	struct caller *caller = container_of(watch, struct caller, watch);
	struct hfi1tid_hello hello;
	int err, fd;

	err = message_receive(watch->fd, &hello, sizeof(hello), MSG_DONTWAIT, 0,
			      &fd);
	if (err == -EAGAIN)
		return;

	if (!err && hello.request == PEER_TAKE_RING)
		shm_accept(dev, hello.slot, watch->fd, fd);
	else if (!err && hello.request == PEER_CM_LINK)
		cm_accept_link(dev, hello.slot, watch->fd);
	else if (!err && hello.request == PEER_CM_REQUEST)
		cm_accept_link(dev, 0, watch->fd);
	else if (!err && hello.request >= HFI1TID_ASK_REPORT)
		answer_tool(dev, watch->fd, hello.request);
	else if (!err)
		answer(dev, watch->fd, &hello);

	close_fd(&fd);
	progress_unwatch(&dev->progress, watch);
	list_del(&caller->list);
	free(caller);
}

static void accept_caller(struct device *dev, struct watch *listener)
{
	int sock = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	struct caller *caller;

	if (sock < 0) {
		/* The caller stays queued, and we would spin on it. */
		if (errno == EMFILE || errno == ENFILE)
			hfi1tid_host_relax();
		return;
	}

	caller = is_our_user(sock) ? malloc(sizeof(*caller)) : NULL;
	if (caller) {
		caller->watch = (struct watch){ sock, hear_caller };
		if (!progress_watch(&dev->progress, &caller->watch)) {
			list_add(&caller->list, &dev->peers.callers);
			return;
		}
	}
	free(caller);
	close(sock);
}

/* Takes calls under @name. A claim of the same name does not stand in the way. */
int peers_listen(struct device *dev, struct watch *listener,
		 struct peer_name name)
{
	int sock = open_name(name, SOCK_SEQPACKET | SOCK_NONBLOCK, bind_to);
	int err;

	if (sock < 0)
		return sock;

	*listener = (struct watch){ sock, accept_caller };
	err = listen(sock, SOMAXCONN) ?
		      -errno :
		      progress_watch(&dev->progress, listener);
	if (err)
		close_fd(&listener->fd);
	return err;
}

void peers_init(struct peers *peers)
{
	peers->listener.fd = -1;
	INIT_LIST_HEAD(&peers->callers);
}

/*
 * Every user from outside our user namespace has the overflow uid. They can reach
 * our sockets if the network namespace belongs to the outside too.
 */
static bool strangers_look_like_us(void)
{
	int network, owner;
	bool outside;

	if (geteuid() != OVERFLOW_UID)
		return false;

	network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	owner = ioctl(network, NS_GET_USERNS);
	outside = owner < 0 && errno == EPERM;
	close_fd(&owner);
	close_fd(&network);
	return outside;
}

/* A random slot keeps a restarted program from its old QP numbers. */
int peers_open(struct device *dev)
{
	struct peers *peers = &dev->peers;
	u32 first = arc4random_uniform(NUM_SLOTS - 1);
	int err = -EADDRINUSE;
	u32 i;

	if (strangers_look_like_us())
		return complain(
			-EACCES,
			"uid %d cannot be told from other users in this user namespace",
			OVERFLOW_UID);

	for (i = 0; i < NUM_SLOTS - 1 && err == -EADDRINUSE; i++) {
		peers->slot = 1 + (first + i) % (NUM_SLOTS - 1);
		err = peers_listen(dev, &peers->listener,
				   slot_name(peers->slot));
	}
	if (err == -EADDRINUSE)
		return complain(-EUSERS,
				"the device is open in %d processes, its limit",
				NUM_SLOTS - 1);
	return err;
}

void peers_close(struct peers *peers)
{
	struct caller *caller, *next;

	close_fd(&peers->listener.fd);
	list_for_each_entry_safe(caller, next, &peers->callers, list) {
		close(caller->watch.fd);
		free(caller);
	}
}
