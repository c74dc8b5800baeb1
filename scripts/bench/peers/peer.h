// What the harness needs from a collective library.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void peer_open(int *rank, int *ranks);
void peer_close(void);
void peer_barrier(void);
// Readies the operation, outside the timed part. Returns true if it works in place, on `output` alone.
bool peer_prepare(bool is_allreduce, float *input, float *output, size_t count);
void peer_run(void);
void peer_take_max(double *values, size_t count);

#ifdef __cplusplus
}
#endif
