// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the libraries that came with this command, and loading them. */
#include <dlfcn.h>
#include <err.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "tool.h"

#define EMBEDDED_LIBRARY "libhfi1tid-embedded.so"
/* libibverbs keeps a device's sysfs path in 256 bytes. */
#define MAX_LIB_DIR_LEN 190

/* Beside our own bin/, so that a build or an installation can be moved. */
char *find_lib_dir(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *dir;

	if (!self)
		err(EXIT_TOOL_FAILED, "/proc/self/exe");
	dir = format("%s/" HFI1TID_LIBDIR, dirname(dirname(self)));
	free(self);

	if (strpbrk(dir, ":;$") || strlen(dir) > MAX_LIB_DIR_LEN)
		errx(EXIT_TOOL_FAILED,
		     "cannot load libraries from '%s': the path must have at most %d bytes, and no ':', ';' or '$'",
		     dir, MAX_LIB_DIR_LEN);
	return dir;
}

/* Last, so that a sanitizer's runtime stays first. */
static void append_to(const char *name, const char *item)
{
	const char *old = getenv(name);
	char *value = old && *old ? format("%s:%s", old, item) :
				    format("%s", item);

	set_variable(name, value);
	free(value);
}

void preload_device(void)
{
	char *dir = find_lib_dir();
	char *private_dir = format("%s/hfi1tid", dir);
	char *library = format("%s/" EMBEDDED_LIBRARY, private_dir);
	char *provider = format("%s/libhfi1tid", dir);
	char *sysfs = format("%s/sysfs", private_dir);

	if (access(library, R_OK))
		err(EXIT_TOOL_FAILED, "%s", library);

	/* LD_PRELOAD is split at spaces; LD_LIBRARY_PATH is not. */
	if (strchr(dir, ' '))
		append_to("LD_LIBRARY_PATH", private_dir);
	append_to("LD_PRELOAD", strchr(dir, ' ') ? EMBEDDED_LIBRARY : library);
	append_to("RDMAV_DRIVERS", provider);
	set_variable("SYSFS_PATH", sysfs);

	free(sysfs);
	free(provider);
	free(library);
	free(private_dir);
	free(dir);
}

/* If so, the kernel's devices are hidden from us. */
bool device_is_preloaded(void)
{
	return strstr(getenv("LD_PRELOAD") ?: "", EMBEDDED_LIBRARY);
}

/* Not linked to, so that `doctor` can run without it. Returns as dlopen(). */
void *load_provider(void)
{
	char *dir = find_lib_dir();
	char *path = format("%s/libhfi1tid.so.1", dir);
	void *provider = dlopen(path, RTLD_NOW);

	free(path);
	free(dir);
	return provider;
}
