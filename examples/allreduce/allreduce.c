// Each rank adds its number to a sum that all of them get.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, ranks, sum, length;
  char host[MPI_MAX_PROCESSOR_NAME];

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_processor_name(host, &length);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d of %d on %s has the sum %d\n", rank, ranks, host, sum);
  return MPI_Finalize();
}
