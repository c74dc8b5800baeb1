// A window onto items that are numbered by a wrapping counter. It grows with what is in it, and starts empty.
#pragma once
#include "base/pool.h"
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  void *items;
  uint32_t capacity; // 0, or a power of two.
} wf_ring;

#define WF_RING_AT(ring, type, number) (&((type *)(ring).items)[(number) & ((ring).capacity - 1)])

static inline bool wf_before(uint32_t a, uint32_t b) { return (int32_t)(a - b) < 0; }

void wf_ring_grow(wf_ring *, wf_pool *, size_t item_size, uint32_t first, uint32_t last);

// Makes room for the items `first` to `last`. Those that had no room before are zero.
static inline void wf_ring_reach(wf_ring *ring, wf_pool *pool, size_t item_size, uint32_t first, uint32_t last) {
  if (last - first >= ring->capacity) wf_ring_grow(ring, pool, item_size, first, last);
}

static inline void wf_ring_release(wf_ring *ring, wf_pool *pool, size_t item_size) {
  wf_pool_give(pool, ring->items, ring->capacity * item_size);
  *ring = (wf_ring){0};
}
