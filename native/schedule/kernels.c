#include "schedule/kernels.h"
#include <string.h>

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

const char *wf_kernels_name(void) { return wf_kernel_set(0)->name; }
