#include "schedule/kernels.h"
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

// Every x86-64 has SSE2, and every 64-bit Arm has NEON.
#define SET baseline
#if defined(__aarch64__)
#define LABEL "NEON"
#elif defined(__x86_64__)
#define LABEL "SSE2"
#else
#define LABEL "portable"
#endif
#define WIDTH 16
#define TARGET
#include "schedule/kernel_set.h"

#ifdef __x86_64__
#define SET avx2
#define LABEL "AVX2"
#define WIDTH 32
#define TARGET __attribute__((target("avx2")))
#include "schedule/kernel_set.h"

#define SET avx512
#define LABEL "AVX-512"
#define WIDTH 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
#include "schedule/kernel_set.h"
#endif

const wf_kernels *wf_kernel_set(unsigned index) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && !index--) return &avx512;
  if (__builtin_cpu_supports("avx2") && !index--) return &avx2;
#endif
  return index ? NULL : &baseline;
}

void wf_copy_past_cache(void *out, const void *ours, const void *theirs, size_t bytes) {
  (void)ours;
  size_t at = 0;
#ifdef __x86_64__
  // Only whole cache lines gain. Arm cores notice such a stream of writes by themselves.
  at = wf_min((int64_t)bytes, (int64_t)(-(uintptr_t)out & 63));
  memcpy(out, theirs, at);
  for (; at + 64 <= bytes; at += 64) {
    __m128i *to = (__m128i *)((char *)out + at);
    const __m128i *from = (const __m128i *)((const char *)theirs + at);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
  }
  _mm_sfence(); // Orders those stores before any that tells another core or a NIC of them.
#endif
  memcpy((char *)out + at, (const char *)theirs + at, bytes - at);
}

const char *wf_kernels_name(void) { return wf_kernel_set(0)->name; }
