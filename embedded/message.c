// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages that carry descriptors. */
#include <sys/socket.h>
#include <unistd.h>

#include "peers.h"

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(NUM_SLOTS * sizeof(int))];
};

int message_send(int sock, const void *data, size_t len, const int *fds,
		 unsigned int num_fds)
{
	struct iovec iov = { (void *)data, len };
	union rights rights = {};
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_SPACE(num_fds * sizeof(int)),
	};

	rights.header.cmsg_level = SOL_SOCKET;
	rights.header.cmsg_type = SCM_RIGHTS;
	rights.header.cmsg_len = CMSG_LEN(num_fds * sizeof(int));
	memcpy(CMSG_DATA(&rights.header), fds, num_fds * sizeof(int));
	return sendmsg(sock, &msg, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno :
								      0;
}

/*
 * Receives exactly @len bytes. *@fd is the message's descriptor number @index,
 * or -1 if it has none or the call fails.
 */
int message_receive(int sock, void *data, size_t len, int flags,
		    unsigned int index, int *fd)
{
	struct iovec iov = { data, len };
	union rights rights = {};
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN((index + 1) * sizeof(int)),
	};
	const int *fds = (const int *)CMSG_DATA(&rights.header);
	ssize_t received;
	size_t i;

	*fd = -1;
	received = TEMP_FAILURE_RETRY(
		recvmsg(sock, &msg, flags | MSG_CMSG_CLOEXEC));
	if (received < 0)
		return -errno;

	for (i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= rights.header.cmsg_len;
	     i++) {
		if (i == index && (size_t)received == len)
			*fd = fds[i];
		else
			close(fds[i]);
	}
	return (size_t)received == len ? 0 : -EPROTO;
}
