// Free lists by size, so that the steady state allocates nothing. A pool belongs to one thread.
#pragma once
#include <stddef.h>

// These end the process when memory runs out. Users' buffers, which can be large, are mapped apart and fail softly.
void *wf_allocate(size_t count, size_t size); // Zeroed.
void *wf_reallocate(void *block, size_t size);

typedef struct {
  void *free[48];
} wf_pool;

void *wf_pool_take(wf_pool *, size_t size); // Not zeroed.
void wf_pool_give(wf_pool *, void *block, size_t size);
void wf_pool_close(wf_pool *);
