#include "base/pool.h"
#include <stdio.h>
#include <stdlib.h>

static void *must_have(void *block) {
  if (block) return block;
  (void)fputs("weft: out of memory\n", stderr);
  abort();
}

void *wf_allocate(size_t count, size_t size) { return must_have(calloc(count ? count : 1, size)); }
void *wf_reallocate(void *block, size_t size) { return must_have(realloc(block, size)); }

static unsigned order_of(size_t size) { return size <= 64 ? 6 : 64 - __builtin_clzll(size - 1); }

void *wf_pool_take(wf_pool *pool, size_t size) {
  unsigned order = order_of(size);
  void **block = pool->free[order];
  if (!block) return must_have(malloc((size_t)1 << order));
  pool->free[order] = *block;
  return block;
}

void wf_pool_give(wf_pool *pool, void *block, size_t size) {
  if (!block) return;
#ifdef WF_UNPOOLED // Lets a sanitizer see use after free.
  (void)pool, (void)size;
  free(block);
#else
  unsigned order = order_of(size);
  *(void **)block = pool->free[order];
  pool->free[order] = block;
#endif
}

void wf_pool_close(wf_pool *pool) {
  for (size_t order = 0; order < sizeof pool->free / sizeof pool->free[0]; order++) {
    while (pool->free[order]) {
      void **block = pool->free[order];
      pool->free[order] = *block;
      free(block);
    }
  }
}
