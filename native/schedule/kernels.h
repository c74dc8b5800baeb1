// Vector kernels for reduction, in the widest instructions that this processor has.
#pragma once
#include "engine/engine.h"

static inline uint32_t wf_dtype_size(wf_dtype dtype) {
  return dtype == WF_DTYPE_I8 || dtype == WF_DTYPE_U8 ? 1 : dtype == WF_DTYPE_F32 || dtype == WF_DTYPE_I32 ? 4 : 8;
}

typedef struct {
  const char *name;
  wf_combine *combine[WF_DTYPE_COUNT][WF_OP_COUNT];
} wf_kernels;

// Copies `theirs` to `out` past the cache, which is faster where `out` is large, and not read again soon.
wf_combine wf_copy_past_cache;

// The sets that this processor can run, the fastest first. NULL past the last.
const wf_kernels *wf_kernel_set(unsigned index);

WF_EXPORT const char *wf_kernels_name(void);
