/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Lets a test act as another thread might: wherever code reads what it shares,
 * or has just copied it.
 */
#ifndef SIM_PREEMPT_H
#define SIM_PREEMPT_H

extern void (*preemption)(void);

#define preempt() (unlikely(preemption) ? preemption() : (void)0)

#undef barrier
#undef READ_ONCE
#undef smp_load_acquire
#define barrier() preempt()
#define READ_ONCE(x) (preempt(), __atomic_load_n(&(x), __ATOMIC_RELAXED))
#define smp_load_acquire(p) (preempt(), __atomic_load_n(p, __ATOMIC_ACQUIRE))

#endif
