// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sysfs.h"
#include "uverbs/uverbs.h"

#define CLASS_DIR "/class/infiniband"
#define DEVICE_DIR CLASS_DIR "/hfi1tid0/"
#define NET_DIR "/sys" DEVICE_DIR "device/net/"

enum live_file {
	NOT_LIVE,
	LIVE_GUID,
	LIVE_GID,
	LIVE_GID_TYPE,
	LIVE_GID_NETDEV,
};

/* Returns what follows @prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) ? NULL : text + len;
}

/* Returns what follows @dir in a path to it or into it, or NULL. */
static const char *within(const char *path, const char *dir)
{
	const char *rest = after(path, dir);

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static const char *join(struct sysfs_path *room, const char *dir,
			const char *rest)
{
	if (!dir || strlen(dir) + strlen(rest) >= sizeof(room->text))
		return NULL;

	stpcpy(stpcpy(room->text, dir), rest);
	return room->text;
}

/* Returns where @path really is. It may be NULL, as programs do pass that. */
const char *sysfs_redirect(const char *path, struct sysfs_path *room)
{
	const char *rest;

	if (!path || (!after(path, "/sys" CLASS_DIR) &&
		      !within(path, "/dev/infiniband")))
		return path;
	if (!strcmp(path, UVERBS_NODE) || !strcmp(path, CM_NODE))
		return "/dev/null";

	rest = after(path, NET_DIR);
	if (rest && within(rest, port_netdev_name()))
		return join(room, "/sys/class/net/", rest) ?: path;
	return join(room, getenv("SYSFS_PATH"), after(path, "/sys") ?: path) ?:
		       path;
}

/* device/net holds one entry, whose name leaves room for the interface's. */
void sysfs_name_entry(char *name)
{
	if (!strcmp(name, NETDEV_PLACEHOLDER))
		snprintf(name, sizeof(NETDEV_PLACEHOLDER), "%s",
			 port_netdev_name());
}

static bool is_entry(const char *path, const char *dir, u32 *index)
{
	const char *digits = after(path, dir);

	if (!digits || !*digits || digits[strspn(digits, "0123456789")])
		return false;
	*index = min_t(u64, strtoull(digits, NULL, 10), HFI1TID_GID_TABLE_LEN);
	return *index < HFI1TID_GID_TABLE_LEN;
}

static enum live_file classify(const char *path, u32 *index)
{
	const char *device = path ? strstr(path, DEVICE_DIR) : NULL;
	const char *root = device ? getenv("SYSFS_PATH") : NULL;

	if (!root ||
	    (after(path, "/sys") != device && after(path, root) != device))
		return NOT_LIVE;

	path = after(device, DEVICE_DIR);
	if (!strcmp(path, "node_guid") || !strcmp(path, "sys_image_guid"))
		return LIVE_GUID;
	if (is_entry(path, "ports/1/gids/", index))
		return LIVE_GID;
	if (is_entry(path, "ports/1/gid_attrs/types/", index))
		return LIVE_GID_TYPE;
	if (is_entry(path, "ports/1/gid_attrs/ndevs/", index))
		return LIVE_GID_NETDEV;
	return NOT_LIVE;
}

bool sysfs_is_live(const char *path)
{
	u32 index;

	return classify(path, &index) != NOT_LIVE;
}

/* Without the device open, from the table that it would start with. */
static void read_gid(u32 index, struct port_gid *entry)
{
	struct port port = {};

	port_init(&port);
	control_lock();
	if (running_device)
		port_query_gid(&running_device->port, index, entry);
	else if (!port_read(&port))
		port_query_gid(&port, index, entry);
	control_unlock();
	port_close(&port);
}

static void print_groups(int fd, const u8 *bytes, size_t len)
{
	size_t i;

	for (i = 0; i < len; i += 2)
		dprintf(fd, "%04x%c", get_unaligned_be16(bytes + i),
			i + 2 < len ? ':' : '\n');
}

/* As in the kernel, an empty slot has a GID of zeros and no attributes. */
static int print_live(int fd, enum live_file file, u32 index)
{
	struct port_gid entry = {};
	char name[IF_NAMESIZE];
	u8 guid[sizeof(u64)];

	if (file == LIVE_GUID) {
		put_unaligned_be64(port_guid(), guid);
		print_groups(fd, guid, sizeof(guid));
		return 0;
	}

	read_gid(index, &entry);
	if (file == LIVE_GID)
		print_groups(fd, entry.gid, GID_LEN);
	else if (!entry.ifindex || !if_indextoname(entry.ifindex, name))
		return -EINVAL;
	else
		dprintf(fd, "%s\n", file == LIVE_GID_TYPE ? "RoCE v2" : name);
	return 0;
}

int sysfs_open_live(const char *path, int flags)
{
	u32 index = 0;
	enum live_file file = classify(path, &index);
	int fd, err;

	if ((flags & O_ACCMODE) != O_RDONLY)
		return -EACCES;

	fd = memfd_create("hfi1tid-sysfs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd < 0)
		return -errno;

	err = print_live(fd, file, index);
	if (err)
		close(fd);
	else
		lseek(fd, 0, SEEK_SET);
	return err ?: fd;
}
