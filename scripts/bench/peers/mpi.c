#include "peer.h"
#include <mpi.h>

static struct {
  bool is_allreduce;
  float *input, *output;
  int count, ranks;
} operation;

void peer_open(int *rank, int *ranks) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, ranks);
  operation.ranks = *ranks;
}

void peer_close(void) { MPI_Finalize(); }
void peer_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

bool peer_prepare(bool is_allreduce, float *input, float *output, size_t count) {
  operation.is_allreduce = is_allreduce;
  operation.input = input;
  operation.output = output;
  operation.count = (int)count;
  return false;
}

void peer_run(void) {
  int block = operation.count / operation.ranks;
  if (operation.is_allreduce) {
    MPI_Allreduce(operation.input, operation.output, operation.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  } else {
    MPI_Alltoall(operation.input, block, MPI_FLOAT, operation.output, block, MPI_FLOAT, MPI_COMM_WORLD);
  }
}

void peer_take_max(double *values, size_t count) {
  MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}
