/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HFI1TID_EMBEDDED_LIBC_H
#define HFI1TID_EMBEDDED_LIBC_H

#include <dlfcn.h>
#include <errno.h>

#define EXPORT __attribute__((visibility("default")))

/* The function that our own of that name stands in front of. */
#define REAL(name)                                                        \
	({                                                                \
		static void *next;                                        \
		void *found = __atomic_load_n(&next, __ATOMIC_RELAXED);   \
                                                                          \
		if (!found) {                                             \
			found = dlsym(RTLD_NEXT, #name);                  \
			__atomic_store_n(&next, found, __ATOMIC_RELAXED); \
		}                                                         \
		(typeof(&(name)))found;                                   \
	})

static inline int libc_result(int result)
{
	if (result >= 0)
		return result;

	errno = -result;
	return -1;
}

#endif
