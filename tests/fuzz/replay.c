// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* In place of libFuzzer: plays files that have an input on each line, in hex. */
#include <stdlib.h>

#include "input.h"

static void replay(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[2 * MAX_INPUT + 2];
	u8 input[MAX_INPUT];
	u32 number = 0, count = 0;

	require(file, "%s: %m", path);
	while (fgets(line, sizeof(line), file)) {
		size_t size = strspn(line, "0123456789ABCDEF") / 2, i;

		report_input(path, ++number);
		if (*line == '#')
			continue;
		require(line[2 * size] == '\n', "this line is no input");
		for (i = 0; i < size; i++) {
			char digits[] = { line[2 * i], line[2 * i + 1], 0 };

			input[i] = strtoul(digits, NULL, 16);
		}
		LLVMFuzzerTestOneInput(input, size);
		count++;
	}
	fclose(file);
	require(count, "%s has no inputs", path);
	printf("%s: %u passed\n", path, count);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s CORPUS...\n", argv[0]);
		return 2;
	}
	report_init(argv[0]);
	LLVMFuzzerInitialize(&argc, &argv);
	while (*++argv)
		replay(*argv);
	return 0;
}
