/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's basic vocabulary, for the engine in user space. */
#ifndef HFI1TID_HOST_ENV_H
#define HFI1TID_HOST_ENV_H

#include <endian.h>
#include <errno.h>
#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "list.h"

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define HFI1TID_HOST_SHARES true

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))
#define ALIGN(n, to) (((n) + (to)-1) & ~(typeof(n))((to)-1))

/* Each use has names of its own, so that they nest. */
#define PICK(op, a, b, x, y)         \
	({                           \
		__auto_type x = (a); \
		__auto_type y = (b); \
		x op y ? x : y;      \
	})
#define PICK_NUMBERED(op, a, b, n) PICK(op, a, b, pick_x##n, pick_y##n)
#define PICK_UNIQUE(op, a, b, n) PICK_NUMBERED(op, a, b, n)
#define min(a, b) PICK_UNIQUE(<, a, b, __COUNTER__)
#define max(a, b) PICK_UNIQUE(>, a, b, __COUNTER__)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))

static inline u32 roundup_pow_of_two(u32 n)
{
	return n > 1 ? 1U << (32 - __builtin_clz(n - 1)) : 1;
}

#define ilog2(n) (63 - __builtin_clzll(n))
#define hweight32(word) __builtin_popcount(word)

#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define xchg(p, value) __atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)

typedef struct {
	int counter;
} atomic_t;

static inline int atomic_read_acquire(const atomic_t *atomic)
{
	return smp_load_acquire(&atomic->counter);
}

static inline int atomic_inc_return(atomic_t *atomic)
{
	return __atomic_add_fetch(&atomic->counter, 1, __ATOMIC_SEQ_CST);
}

static inline int atomic_dec_return(atomic_t *atomic)
{
	return __atomic_sub_fetch(&atomic->counter, 1, __ATOMIC_SEQ_CST);
}

#define DEFINE_UNALIGNED(order, bits)                                          \
	static inline u##bits get_unaligned_##order##bits(const void *p)       \
	{                                                                      \
		u##bits value;                                                 \
                                                                               \
		memcpy(&value, p, sizeof(value));                              \
		return order##bits##toh(value);                                \
	}                                                                      \
	static inline void put_unaligned_##order##bits(u##bits value, void *p) \
	{                                                                      \
		value = hto##order##bits(value);                               \
		memcpy(p, &value, sizeof(value));                              \
	}

DEFINE_UNALIGNED(be, 16)
DEFINE_UNALIGNED(be, 32)
DEFINE_UNALIGNED(be, 64)
DEFINE_UNALIGNED(le, 16)
DEFINE_UNALIGNED(le, 32)

/* A holder can be preempted, so waiters must be able to sleep. */
struct hfi1tid_lock {
	pthread_mutex_t mutex;
};

static inline void hfi1tid_lock_init(struct hfi1tid_lock *lock)
{
	lock->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

static inline void hfi1tid_lock(struct hfi1tid_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
}

static inline void hfi1tid_unlock(struct hfi1tid_lock *lock)
{
	pthread_mutex_unlock(&lock->mutex);
}

#define hfi1tid_lock_nested hfi1tid_lock

#endif
