/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file that the workers share with their supervisor; see ../board.py. */
#ifndef SOAK_BOARD_H
#define SOAK_BOARD_H

#include <stdatomic.h>
#include <stdint.h>

#define WORKERS 4
#define MAX_ARENA (4 << 20)

struct seat {
	/* Rises before the supervisor does what may break a connection. */
	_Atomic uint64_t epoch;
	/* The epoch in which the worker began to listen, or 0 once it is gone. */
	_Atomic uint64_t ready;

	/* What the worker holds, given only while it rests. */
	_Atomic uint64_t rested;
	_Atomic uint64_t heap_bytes;
	_Atomic uint64_t tids;

	_Atomic uint64_t cycles;
	_Atomic uint64_t bytes;
	_Atomic uint64_t datagrams;
	_Atomic uint64_t teardowns;
	_Atomic uint64_t error_completions;
};

struct board {
	/* While it is not 0, nobody starts a session. Workers echo it in rested. */
	_Atomic uint64_t rest;
	struct seat seats[WORKERS];
	/* All data is cut from this, so each end knows what the other sends. */
	uint8_t noise[2 * MAX_ARENA];
};

#endif
