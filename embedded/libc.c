// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The libc functions through which libibverbs and librdmacm would command the
 * kernel, and those for the signals that the guard needs.
 */

/* These would define the functions below as inlines, or rename them. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "guard.h"
#include "libc.h"
#include "uverbs/uverbs.h"

EXPORT int close(int fd)
{
	if (file_is_ours(fd))
		file_close(fd);
	return REAL(close)(fd);
}

EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	if (!(flags & ~CLOSE_RANGE_UNSHARE))
		files_close_range(first, last);
	return REAL(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	files_close_range(max(first, 0), ~0U);
	REAL(closefrom)(first);
}

struct ibv_context *ibv_import_device(int cmd_fd);

/* libibverbs would look for the device by number, and ours has none. */
EXPORT struct ibv_context *ibv_import_device(int cmd_fd)
{
	errno = EOPNOTSUPP;
	return NULL;
}

/* Once it has taken our descriptor's place, that is as good as closed. */
static int replaced(int result, int old, int new)
{
	if (result >= 0 && old != new &&file_is_ours(new))
		file_close(new);
	return result;
}

EXPORT int dup2(int old, int new)
{
	return replaced(REAL(dup2)(old, new), old, new);
}

EXPORT int dup3(int old, int new, int flags)
{
	return replaced(REAL(dup3)(old, new, flags), old, new);
}

EXPORT ssize_t write(int fd, const void *data, size_t len)
{
	if (file_is_ours(fd))
		return libc_result(cm_channel_write(fd, data, len));
	return REAL(write)(fd, data, len);
}

/* Signal handlers write, and must not be the first to need dlsym() for it. */
static __attribute__((constructor)) void find_write(void)
{
	int saved = errno;

	if (write(-1, "", 0) < 0)
		errno = saved;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *arg;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);

	if (request == RDMA_VERBS_IOCTL && file_is_ours(fd))
		return libc_result(uverbs_ioctl(fd, arg));
	return REAL(ioctl)(fd, request, arg);
}

/* Where ib_core is loaded, libibverbs would ask it and never see our tree. */
EXPORT int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return libc_result(-EPROTONOSUPPORT);
	return REAL(socket)(domain, type, protocol);
}

EXPORT int sigaction(int signo, const struct sigaction *action,
		     struct sigaction *old)
{
	if (guard_owns(signo))
		return guard_sigaction(signo, action, old);
	return REAL(sigaction)(signo, action, old);
}

/* glibc's own do not go through sigaction(). Strict C gets the second. */
#define DEFINE_SIGNAL(name, flags)                                 \
	EXPORT sighandler_t name(int signo, sighandler_t handler)  \
	{                                                          \
		struct sigaction action = { .sa_handler = handler, \
					    .sa_flags = (flags) }; \
                                                                   \
		if (!guard_owns(signo))                            \
			return REAL(name)(signo, handler);         \
		guard_sigaction(signo, &action, &action);          \
		return action.sa_handler;                          \
	}

DEFINE_SIGNAL(signal, SA_RESTART)
DEFINE_SIGNAL(__sysv_signal, SA_RESETHAND | SA_NODEFER)
