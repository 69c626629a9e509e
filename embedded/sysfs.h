/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The device's files in /sys and /dev. They lie in a tree that the build makes
 * and SYSFS_PATH names; what cannot be known then is filled in when it is read.
 * None of this needs the device to be open.
 */
#ifndef HFI1TID_EMBEDDED_SYSFS_H
#define HFI1TID_EMBEDDED_SYSFS_H

#include <stdbool.h>

#define UVERBS_NODE "/dev/infiniband/uverbs0"
#define CM_NODE "/dev/infiniband/rdma_cm"

struct sysfs_path {
	char text[512];
};

const char *sysfs_redirect(const char *path, struct sysfs_path *room);
bool sysfs_is_live(const char *path);
int sysfs_open_live(const char *path, int flags);
void sysfs_name_entry(char *name);

#endif
