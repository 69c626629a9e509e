// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The libc functions through which libibverbs would reach the kernel. The
 * device node is /dev/null, whose number our sysfs tree gives, so that fstat()
 * needs no stand-in; and all commands come by ioctl(), so write() needs none.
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
#include <sys/stat.h>
#include <unistd.h>

#include "guard.h"
#include "libc.h"
#include "uverbs/uverbs.h"

#define EXPORT __attribute__((visibility("default")))

#define DEVICE_NODE "/dev/infiniband/uverbs0"
#define GUID_FILE "/class/infiniband/hfi1tid0/node_guid"

/* Programs do pass NULL, which glibc's declarations let the compiler deny. */
static bool ends_with(const char *volatile path, const char *suffix)
{
	size_t len = path ? strlen(path) : 0;

	return len >= strlen(suffix) &&
	       !strcmp(path + len - strlen(suffix), suffix);
}

static bool is_device_node(const char *path)
{
	return ends_with(path, DEVICE_NODE) && !strcmp(path, DEVICE_NODE);
}

static int libc_result(int result)
{
	if (result >= 0)
		return result;

	errno = -result;
	return -1;
}

static bool is_our_file(const char *path)
{
	return is_device_node(path) || ends_with(path, GUID_FILE);
}

static int open_our_file(const char *path)
{
	return libc_result(is_device_node(path) ? context_open() :
						  port_open_guid_file());
}

#define MODE_ARGUMENT(flags)                                             \
	({                                                               \
		mode_t mode = 0;                                         \
		va_list args;                                            \
                                                                         \
		va_start(args, flags);                                   \
		if ((flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(args, mode_t);                     \
		va_end(args);                                            \
		mode;                                                    \
	})

#define DEFINE_OPEN(name)                                             \
	EXPORT int name(const char *path, int flags, ...)             \
	{                                                             \
		if (is_our_file(path))                                \
			return open_our_file(path);                   \
		return REAL(name)(path, flags, MODE_ARGUMENT(flags)); \
	}

#define DEFINE_OPENAT(name)                                                \
	EXPORT int name(int dir, const char *path, int flags, ...)         \
	{                                                                  \
		if (is_our_file(path))                                     \
			return open_our_file(path);                        \
		return REAL(name)(dir, path, flags, MODE_ARGUMENT(flags)); \
	}

#define DEFINE_STAT(name)                                                    \
	EXPORT int name(const char *path, struct name *status)               \
	{                                                                    \
		return REAL(name)(is_device_node(path) ? "/dev/null" : path, \
				  status);                                   \
	}

DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_OPENAT(openat)
DEFINE_OPENAT(openat64)
DEFINE_STAT(stat)
DEFINE_STAT(stat64)

EXPORT int close(int fd)
{
	if (file_is_ours(fd))
		file_close(fd);
	return REAL(close)(fd);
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
