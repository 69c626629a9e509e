// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An all-reduce and an all-to-all of several sizes, with every result checked. */
#include <mpi.h>
#include <stdio.h>

#define RANKS 4
#define MAX_COUNT (256 * 1024)

static int out[RANKS * MAX_COUNT], in[RANKS * MAX_COUNT];

static int value(int rank, int count, int index)
{
	return (rank + 1) * (index + count);
}

static int count_mistakes(int rank, int count)
{
	int mistakes = 0;
	int i, peer, sum;

	for (i = 0; i < RANKS * count; i++)
		out[i] = value(rank, count, i);

	MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (i = 0; i < count; i++) {
		for (sum = 0, peer = 0; peer < RANKS; peer++)
			sum += value(peer, count, i);
		mistakes += in[i] != sum;
	}

	MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
	for (i = 0; i < RANKS * count; i++)
		mistakes += in[i] !=
			    value(i / count, count, rank * count + i % count);
	return mistakes;
}

int main(int argc, char **argv)
{
	int rank, size, count;
	int mistakes = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != RANKS)
		MPI_Abort(MPI_COMM_WORLD, 2);

	for (count = 1; count <= MAX_COUNT; count *= 64)
		mistakes += count_mistakes(rank, count);
	printf("rank %d: %d mistakes\n", rank, mistakes);
	MPI_Finalize();
	return mistakes != 0;
}
