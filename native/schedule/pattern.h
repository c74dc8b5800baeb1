// The inputs of a checked run, and the reference for its outputs. An element depends on its rank, its index and the
// iteration, so bytes that are misplaced, or left from an earlier iteration, differ from the reference.
#pragma once
#include "layout.h"
#include <stdint.h>

typedef struct {
  wf_dtype dtype;
  wf_op op;
  uint64_t iteration;
} wf_pattern;

// Writes `rank`'s input, from the byte `offset` of that input on.
void wf_pattern_fill(const wf_pattern *, uint8_t *data, uint64_t size, uint32_t rank, uint64_t offset);

// Counts the elements that differ from the reduction of some ranks' inputs, from the byte `offset` of those on.
uint64_t wf_pattern_wrong(const wf_pattern *, const uint8_t *data, uint64_t size, uint32_t first_rank, uint32_t ranks,
                          uint64_t offset);
