// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The libc functions by which programs find the device in /sys and /dev. */

/* These would define the functions below as inlines, or rename them. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libc.h"
#include "sysfs.h"
#include "uverbs/uverbs.h"

/* Programs do pass NULL, which glibc's declarations let the compiler deny. */
static const char *maybe_null(const char *volatile path)
{
	return path;
}

#define REDIRECT(path) sysfs_redirect(maybe_null(path), &room)

static bool is_our_file(const char *path)
{
	path = maybe_null(path);
	return path && (!strcmp(path, UVERBS_NODE) || !strcmp(path, CM_NODE) ||
			sysfs_is_live(path));
}

static int open_our_file(const char *path, int flags)
{
	if (!strcmp(path, UVERBS_NODE))
		return libc_result(context_open());
	if (!strcmp(path, CM_NODE))
		return libc_result(cm_channel_open());
	return libc_result(sysfs_open_live(path, flags));
}

static FILE *open_live_stream(const char *path, const char *mode)
{
	int flags = *mode == 'r' && !strchr(mode, '+') ? O_RDONLY : O_RDWR;
	int fd = libc_result(sysfs_open_live(path, flags | O_CLOEXEC));
	FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);

	if (!stream)
		close_fd(&fd);
	return stream;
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

#define DEFINE_OPEN(name, parameters, ...)                 \
	EXPORT int name parameters;                        \
	EXPORT int name parameters                         \
	{                                                  \
		struct sysfs_path room;                    \
                                                           \
		if (is_our_file(path))                     \
			return open_our_file(path, flags); \
		return REAL(name)(__VA_ARGS__);            \
	}

#define DEFINE_FOPEN(name)                                    \
	EXPORT FILE *name(const char *path, const char *mode) \
	{                                                     \
		struct sysfs_path room;                       \
                                                              \
		if (sysfs_is_live(maybe_null(path)))          \
			return open_live_stream(path, mode);  \
		return REAL(name)(REDIRECT(path), mode);      \
	}

#define DEFINE_LOOKUP(type, name, parameters, ...) \
	EXPORT type name parameters                \
	{                                          \
		struct sysfs_path room;            \
                                                   \
		return REAL(name)(__VA_ARGS__);    \
	}

#define DEFINE_READDIR(name, entry_type)                    \
	EXPORT struct entry_type *name(DIR *dir)            \
	{                                                   \
		struct entry_type *entry = REAL(name)(dir); \
                                                            \
		if (entry)                                  \
			sysfs_name_entry(entry->d_name);    \
		return entry;                               \
	}

/* librdmacm insists on a character device, and a channel is a pipe. */
#define DEFINE_FSTAT(name, status_type)                          \
	EXPORT int name(int fd, struct status_type *status)      \
	{                                                        \
		if (file_is_ours(fd) && cm_is_channel(fd))       \
			return status_type("/dev/null", status); \
		return REAL(name)(fd, status);                   \
	}

/* What programs built for glibc before 2.33 call. */
#define DEFINE_OLD_STAT(name, current, file_type, status_type) \
	EXPORT int name(int version, file_type file,           \
			struct status_type *status);           \
	EXPORT int name(int version, file_type file,           \
			struct status_type *status)            \
	{                                                      \
		return current(file, status);                  \
	}

/* Each of these comes in a second form, for large files. */
#define DEFINE_FAMILY(bits)                                                    \
	DEFINE_OPEN(open##bits, (const char *path, int flags, ...),            \
		    REDIRECT(path), flags, MODE_ARGUMENT(flags))               \
	DEFINE_OPEN(openat##bits, (int dir, const char *path, int flags, ...), \
		    dir, REDIRECT(path), flags, MODE_ARGUMENT(flags))          \
	DEFINE_OPEN(__open##bits##_2, (const char *path, int flags),           \
		    REDIRECT(path), flags)                                     \
	DEFINE_FOPEN(fopen##bits)                                              \
	DEFINE_LOOKUP(int, stat##bits,                                         \
		      (const char *path, struct stat##bits *status),           \
		      REDIRECT(path), status)                                  \
	DEFINE_LOOKUP(int, lstat##bits,                                        \
		      (const char *path, struct stat##bits *status),           \
		      REDIRECT(path), status)                                  \
	DEFINE_LOOKUP(int, fstatat##bits,                                      \
		      (int dir, const char *path, struct stat##bits *status,   \
		       int flags),                                             \
		      dir, REDIRECT(path), status, flags)                      \
	DEFINE_FSTAT(fstat##bits, stat##bits)                                  \
	DEFINE_OLD_STAT(__xstat##bits, stat##bits, const char *, stat##bits)   \
	DEFINE_OLD_STAT(__fxstat##bits, fstat##bits, int, stat##bits)          \
	DEFINE_READDIR(readdir##bits, dirent##bits)

DEFINE_FAMILY()
DEFINE_FAMILY(64)

DEFINE_LOOKUP(DIR *, opendir, (const char *path), REDIRECT(path))
DEFINE_LOOKUP(int, access, (const char *path, int mode), REDIRECT(path), mode)
DEFINE_LOOKUP(int, faccessat, (int dir, const char *path, int mode, int flags),
	      dir, REDIRECT(path), mode, flags)
DEFINE_LOOKUP(int, statx,
	      (int dir, const char *path, int flags, unsigned int mask,
	       struct statx *status),
	      dir, REDIRECT(path), flags, mask, status)
