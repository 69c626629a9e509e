// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <setjmp.h>
#include <stdint.h>

#include "copy.h"
#include "guard.h"
#include "libc.h"
#include "process.h"

struct access {
	sigjmp_buf escape;
	uintptr_t dest;
	uintptr_t src;
	size_t len;
};

/* This model needs no allocation, so a signal handler may use it. */
static __thread struct access *volatile current_access
	__attribute__((tls_model("initial-exec")));

static bool installed;
static struct sigaction segv_action, bus_action;

static struct sigaction *program_action(int signo)
{
	return signo == SIGSEGV ? &segv_action : &bus_action;
}

static void die_by(int signo, const siginfo_t *info)
{
	struct sigaction fatal = { .sa_handler = SIG_DFL };

	REAL(sigaction)(signo, &fatal, NULL);
	/* A real fault recurs on return, and dumps core where it happened. */
	if (info->si_code <= 0)
		raise(signo);
}

/* Does what the kernel would have done with the program's own action. */
static void pass_on(int signo, siginfo_t *info, void *context)
{
	struct sigaction action = *program_action(signo);

	if (action.sa_handler == SIG_IGN && info->si_code <= 0)
		return;
	if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) {
		die_by(signo, info);
		return;
	}

	if (action.sa_flags & SA_RESETHAND)
		program_action(signo)->sa_handler = SIG_DFL;
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&action.sa_mask, signo);
	pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);

	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(signo, info, context);
	else
		action.sa_handler(signo);
}

static void handle_fault(int signo, siginfo_t *info, void *context)
{
	uintptr_t address = (uintptr_t)info->si_addr;
	struct access *access = current_access;

	if (access && info->si_code > 0) {
		if (address - access->dest < access->len)
			siglongjmp(access->escape, HFI1TID_FAULT_DEST);
		if (address - access->src < access->len)
			siglongjmp(access->escape, HFI1TID_FAULT_SOURCE);
	}
	pass_on(signo, info, context);
}

/* The handler blocks nothing, so a jump out of it has no mask to restore. */
static int take_over(int signo)
{
	struct sigaction ours = {
		.sa_sigaction = handle_fault,
		.sa_flags = SA_SIGINFO | SA_NODEFER |
			    (program_action(signo)->sa_flags &
			     (SA_ONSTACK | SA_RESTART)),
	};

	return REAL(sigaction)(signo, &ours, NULL);
}

void guard_install(void)
{
	if (installed)
		return;

	REAL(sigaction)(SIGSEGV, NULL, &segv_action);
	REAL(sigaction)(SIGBUS, NULL, &bus_action);
	smp_store_release(&installed, true);
	take_over(SIGSEGV);
	take_over(SIGBUS);
}

bool guard_owns(int signo)
{
	return (signo == SIGSEGV || signo == SIGBUS) &&
	       smp_load_acquire(&installed) && process_is_owner();
}

int guard_sigaction(int signo, const struct sigaction *action,
		    struct sigaction *old)
{
	struct sigaction previous = *program_action(signo);

	if (action)
		*program_action(signo) = *action;
	if (old)
		*old = previous;
	return action ? take_over(signo) : 0;
}

/* sigsetjmp() may stand only in a few places, a switch among them. */
#define GUARDED(dest_addr, src_addr, length, statement) \
	({                                              \
		enum hfi1tid_fault fault;               \
		struct access access;                   \
                                                        \
		access.dest = (uintptr_t)(dest_addr);   \
		access.src = (uintptr_t)(src_addr);     \
		access.len = length;                    \
		switch (sigsetjmp(access.escape, 0)) {  \
		case HFI1TID_FAULT_NONE:                \
			current_access = &access;       \
			barrier();                      \
			statement;                      \
			barrier();                      \
			fault = HFI1TID_FAULT_NONE;     \
			break;                          \
		case HFI1TID_FAULT_DEST:                \
			fault = HFI1TID_FAULT_DEST;     \
			break;                          \
		default:                                \
			fault = HFI1TID_FAULT_SOURCE;   \
		}                                       \
		current_access = NULL;                  \
		fault;                                  \
	})

enum hfi1tid_fault hfi1tid_host_copy(void *dest, const void *src, size_t len)
{
	return GUARDED(dest, src, len, copy_bytes(dest, src, len, false));
}

enum hfi1tid_fault guard_copy_bypassing(void *dest, const void *src, size_t len)
{
	return GUARDED(dest, src, len, copy_bytes(dest, src, len, true));
}

enum hfi1tid_fault hfi1tid_host_cmpxchg(u64 *word, u64 compare, u64 swap,
					u64 *old)
{
	return GUARDED(word, word, sizeof(*word),
		       *old = __sync_val_compare_and_swap(word, compare, swap));
}
