// One set of kernels. kernels.c includes this once for each instruction set, with SET, WIDTH and TARGET defined.
// No `#pragma once`.

#define JOIN(a, b, c) a##_##b##_##c
#define NAMED(set, type, op) JOIN(set, type, op)

// A comparison gives a mask. Both choices let NaN through, as IEEE 754's minimum and maximum do.
#define CHOOSE(mask, a, b) ((vector)(((bits)(mask) & (bits)(a)) | (~(bits)(mask) & (bits)(b))))
#define APPLY_sum(a, b) ((a) + (b))
#define APPLY_prod(a, b) ((a) * (b))
#define APPLY_min(a, b) CHOOSE(((a) < (b)) | ((a) != (a)), a, b)
#define APPLY_max(a, b) CHOOSE(((a) > (b)) | ((a) != (a)), a, b)

#define KERNEL(name, type, op)                                                                                         \
  TARGET static void NAMED(SET, name, op)(void *out, const void *ours, const void *theirs, size_t bytes) {             \
    typedef type vector __attribute__((vector_size(WIDTH)));                                                           \
    typedef uint8_t bits __attribute__((vector_size(WIDTH), unused));                                                  \
    size_t at = 0;                                                                                                     \
    for (vector a, b; at + WIDTH <= bytes; at += WIDTH) {                                                              \
      memcpy(&a, (const char *)ours + at, WIDTH);                                                                      \
      memcpy(&b, (const char *)theirs + at, WIDTH);                                                                    \
      a = APPLY_##op(a, b);                                                                                            \
      memcpy((char *)out + at, &a, WIDTH);                                                                             \
    }                                                                                                                  \
    if (at == bytes) return;                                                                                           \
    vector a = {0}, b = {0};                                                                                           \
    memcpy(&a, (const char *)ours + at, bytes - at);                                                                   \
    memcpy(&b, (const char *)theirs + at, bytes - at);                                                                 \
    a = APPLY_##op(a, b);                                                                                              \
    memcpy((char *)out + at, &a, bytes - at);                                                                          \
  }

// Integers wrap, which C allows only the unsigned ones to do.
#define KERNELS(name, type, wrapping)                                                                                  \
  KERNEL(name, wrapping, sum) KERNEL(name, wrapping, prod) KERNEL(name, type, min) KERNEL(name, type, max)
#define ROW(name)                                                                                                      \
  { NAMED(SET, name, sum), NAMED(SET, name, prod), NAMED(SET, name, min), NAMED(SET, name, max) }

// clang-format off
KERNELS(f32, float, float)
KERNELS(f64, double, double)
KERNELS(i32, int32_t, uint32_t)
KERNELS(i64, int64_t, uint64_t)
KERNELS(i8, int8_t, uint8_t)
KERNELS(u8, uint8_t, uint8_t)

static const wf_kernels SET = {LABEL, {
    [WF_DTYPE_F32] = ROW(f32), [WF_DTYPE_F64] = ROW(f64), [WF_DTYPE_I32] = ROW(i32),
    [WF_DTYPE_I64] = ROW(i64), [WF_DTYPE_I8] = ROW(i8), [WF_DTYPE_U8] = ROW(u8),
}};
// clang-format on

#undef SET
#undef LABEL
#undef WIDTH
#undef TARGET
