/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An input is a series of actions, parted by a separator. Each draws its
 * choices from its own bytes, and gets zeros once they run out. Zeros make a
 * valid action, so a short input gets deep and a mutation changes one thing.
 */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "tests/sim/sim.h"

#define SEPARATOR 0xa5
#define MAX_INPUT 1024

typedef void action_fn(void);

/* Each target defines these two. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The first action is always @set_up. */
void play(const u8 *data, size_t size, action_fn *set_up,
	  action_fn *const *actions, u32 num_actions);

/* Compilers order a call's arguments differently, so only one may draw. */
u32 draw(u32 bound);

/* While held, every draw gives 0 and uses no byte. */
void hold_input(bool held);

#define draw_from(...)                                 \
	({                                             \
		const u32 choices[] = { __VA_ARGS__ }; \
		choices[draw(ARRAY_SIZE(choices))];    \
	})

/* May change a few bytes or words. */
void garble(void *mem, size_t size);
/* The same, but amid the device's reads during the rest of this action. */
void garble_meanwhile(void *mem, size_t size);

#endif
