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
  // With several TCP links, Open MPI 4.1 can hang when two ranks connect to each other at once. So one side goes first,
  // with a message large enough to use every link.
  static char greeting[8 << 20];
  for (int other = 0; other < *ranks; other++) {
    for (int turn = 0; other != *rank && turn < 2; turn++) {
      if ((*rank < other) == (turn == 0)) {
        MPI_Send(greeting, sizeof greeting, MPI_CHAR, other, 0, MPI_COMM_WORLD);
      } else {
        MPI_Recv(greeting, sizeof greeting, MPI_CHAR, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
  }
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
