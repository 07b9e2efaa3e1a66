// Each MPI rank calls `leaf` a number of times of its own.
#include "../hazards/hazard.h"

#if __has_include(<mpi.h>)
#include <mpi.h>

DEFINE_LEAF

int main(int argc, char **argv)
{
	int rank;
	long own, all;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	LEAVES(1000 * (rank + 1));
	own = leaves;
	MPI_Reduce(&own, &all, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%ld\n", all);
	return MPI_Finalize();
}
#endif
