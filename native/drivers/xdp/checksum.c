#include "checksum.h"
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// Defines a routine for one vector width. Each lane adds up two 16-bit words: `all` may wrap, but the low words' sum
// cannot, and it is recovered by taking the high words out again. That saves a mask for each vector.
#define DEFINE_SUM(name, width, attributes)                                                                            \
  attributes static uint16_t name(uint8_t *to, const uint8_t *from, uint32_t size) {                                   \
    typedef uint32_t lanes __attribute__((vector_size(width)));                                                        \
    lanes all = {0}, high = {0}, a, b;                                                                                 \
    size_t at = 0;                                                                                                     \
    for (; at + 2 * sizeof a <= size; at += 2 * sizeof a) {                                                            \
      memcpy(&a, from + at, sizeof a);                                                                                 \
      memcpy(&b, from + at + sizeof a, sizeof b);                                                                      \
      if (to) {                                                                                                        \
        memcpy(to + at, &a, sizeof a);                                                                                 \
        memcpy(to + at + sizeof a, &b, sizeof b);                                                                      \
      }                                                                                                                \
      all += a + b;                                                                                                    \
      high += (a >> 16) + (b >> 16);                                                                                   \
    }                                                                                                                  \
    all += high - (high << 16);                                                                                        \
    uint32_t sum = 0;                                                                                                  \
    for (size_t lane = 0; lane < sizeof all / 4; lane++) sum += all[lane];                                             \
    return wf_sum_fold(sum + sum_rest(to, from, at, size));                                                            \
  }

INLINE uint64_t sum_word(uint8_t *to, const uint8_t *from, size_t *at, size_t width) {
  uint32_t word = 0;
  memcpy(&word, from + *at, width);
  if (to) memcpy(to + *at, &word, width);
  *at += width;
  return word;
}

INLINE uint64_t sum_rest(uint8_t *to, const uint8_t *from, size_t at, size_t size) {
  uint64_t sum = 0;
  while (at + 4 <= size) sum += sum_word(to, from, &at, 4);
  if (size & 2) sum += sum_word(to, from, &at, 2);
  if (size & 1) sum += sum_word(to, from, &at, 1);
  return sum;
}

DEFINE_SUM(sum_baseline, 16, ) // SSE2 or NEON.

#if defined(__x86_64__) && !defined(WF_BASELINE_CHECKSUM)
DEFINE_SUM(sum_avx2, 32, __attribute__((target("avx2"))))
#define BEST_SUM (__builtin_cpu_supports("avx2") ? sum_avx2 : sum_baseline)
#else
#define BEST_SUM sum_baseline
#endif

uint16_t wf_sum(const uint8_t *bytes, uint32_t size) { return BEST_SUM(NULL, bytes, size); }

uint16_t wf_copy_and_sum(uint8_t *to, const uint8_t *from, uint32_t size) { return BEST_SUM(to, from, size); }
