// Elements are small whole numbers, so that every type holds their reduction exactly, in any order. The reference is
// worked out in integers, and shares no code with the kernels that it checks.
#include "schedule/pattern.h"
#include "base/random.h"
#include "schedule/kernels.h"
#include <string.h>

enum { BLOCK = 512 };

typedef union {
  float f32[BLOCK];
  double f64[BLOCK];
  int32_t i32[BLOCK];
  int64_t i64[BLOCK];
  uint8_t u8[BLOCK];
} block;

// Loops over a whole block, which compilers turn into vector code.
#define EACH for (uint32_t i = 0; i < BLOCK; i++)
#define INLINE static inline __attribute__((always_inline))

INLINE void generate(const wf_pattern *pattern, uint32_t rank, uint64_t number, int32_t *restrict values) {
  uint64_t salt = wf_mix(wf_mix(pattern->iteration << 32 | rank) + number);
  uint32_t start = (uint32_t)salt, step = (uint32_t)(salt >> 32) | 1;
  // 10 bits leave room in a float for the sum of 16,384 ranks. 7 bits compare alike, signed or not.
  uint32_t shift = wf_dtype_size(pattern->dtype) == 1 ? 25 : 22;
  EACH {
    uint32_t x = start + i * step;
    values[i] = (int32_t)((x ^ x >> 15) * UINT32_C(0x2c1b3c6d) >> shift);
  }
  // A product has no zero, which could have either sign, and only two factors that exceed 1 in size.
  if (pattern->op == WF_OP_PROD) EACH values[i] = rank > 1 ? (values[i] & 2) - 1 : values[i] | 1;
}

INLINE void reference(const wf_pattern *pattern, uint32_t first_rank, uint32_t ranks, uint64_t number,
                      block *restrict out) {
  int32_t total[BLOCK], next[BLOCK];
  generate(pattern, first_rank, number, total);
  for (uint32_t rank = first_rank + 1; rank < first_rank + ranks; rank++) {
    generate(pattern, rank, number, next);
    if (pattern->op == WF_OP_SUM) EACH total[i] += next[i];
    if (pattern->op == WF_OP_PROD) EACH total[i] *= next[i];
    if (pattern->op == WF_OP_MIN) EACH total[i] = next[i] < total[i] ? next[i] : total[i];
    if (pattern->op == WF_OP_MAX) EACH total[i] = next[i] > total[i] ? next[i] : total[i];
  }
  switch (pattern->dtype) {
  case WF_DTYPE_F32: EACH out->f32[i] = (float)total[i]; break;
  case WF_DTYPE_F64: EACH out->f64[i] = total[i]; break;
  case WF_DTYPE_I32: EACH out->i32[i] = total[i]; break;
  case WF_DTYPE_I64: EACH out->i64[i] = total[i]; break;
  default: EACH out->u8[i] = (uint8_t)total[i];
  }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void reference_avx2(const wf_pattern *pattern, uint32_t first_rank,
                                                           uint32_t ranks, uint64_t number, block *out) {
  reference(pattern, first_rank, ranks, number, out);
}
#endif

// Returns the reference from the byte `offset` to the end of its block, or for `*size` bytes if that is less.
static const uint8_t *piece(const wf_pattern *pattern, uint32_t first_rank, uint32_t ranks, uint64_t offset,
                            uint64_t *size, block *out) {
  uint64_t block_size = BLOCK * wf_dtype_size(pattern->dtype), skip = offset % block_size;
  if (*size > block_size - skip) *size = block_size - skip;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    reference_avx2(pattern, first_rank, ranks, offset / block_size, out);
    return (const uint8_t *)out + skip;
  }
#endif
  reference(pattern, first_rank, ranks, offset / block_size, out);
  return (const uint8_t *)out + skip;
}

void wf_pattern_fill(const wf_pattern *pattern, uint8_t *data, uint64_t size, uint32_t rank, uint64_t offset) {
  block values;
  for (uint64_t at = 0, length; (length = size - at); at += length) {
    const uint8_t *bytes = piece(pattern, rank, 1, offset + at, &length, &values);
    memcpy(data + at, bytes, length);
  }
}

uint64_t wf_pattern_wrong(const wf_pattern *pattern, const uint8_t *data, uint64_t size, uint32_t first_rank,
                          uint32_t ranks, uint64_t offset) {
  block values;
  uint64_t wrong = 0, element = wf_dtype_size(pattern->dtype);
  for (uint64_t at = 0, length; (length = size - at); at += length) {
    const uint8_t *expected = piece(pattern, first_rank, ranks, offset + at, &length, &values);
    if (memcmp(data + at, expected, length) == 0) continue;
    for (uint64_t i = 0; i + element <= length; i += element)
      wrong += memcmp(data + at + i, expected + i, element) != 0;
  }
  return wrong;
}
