/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HFI1TID_EMBEDDED_PIPE_H
#define HFI1TID_EMBEDDED_PIPE_H

#include "uverbs.h"

int file_open_pipe(struct file *file, void (*release)(struct file *file));

#endif
