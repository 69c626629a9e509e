/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "embedded/env/host-env.h"
#include "tests/sim/env/preempt.h"
