// Holds every kernel that this processor can run against plain C, and prints the names of the sets.
#include "schedule/kernels.h"
#include "base/random.h"
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 400 };

#define CHECK(name, type, wide, odd)                                                                                   \
  static void name(wf_combine *combine, wf_op op, uint64_t *random) {                                                  \
    for (size_t count = 0; count * sizeof(type) < MOST - 16; count++) {                                                \
      uint8_t ours[MOST], theirs[MOST], out[MOST];                                                                     \
      type a[MOST], b[MOST], got;                                                                                      \
      for (size_t i = 0; i < count; i++) {                                                                             \
        a[i] = wf_random(random) % 9 ? (type)(int64_t)wf_random(random) : (odd);                                       \
        b[i] = wf_random(random) % 9 ? (type)(int64_t)wf_random(random) : (odd);                                       \
      }                                                                                                                \
      size_t bytes = count * sizeof(type), skew = count % 7;                                                           \
      memcpy(ours + skew, a, bytes);                                                                                   \
      memcpy(theirs + 1, b, bytes);                                                                                    \
      memset(out, 0x5a, MOST);                                                                                         \
      combine(out + 3, ours + skew, theirs + 1, bytes);                                                                \
      combine(ours + skew, ours + skew, theirs + 1, bytes);                                                            \
      assert(out[2] == 0x5a && out[3 + bytes] == 0x5a && memcmp(out + 3, ours + skew, bytes) == 0);                    \
      for (size_t i = 0; i < count; i++) {                                                                             \
        type want[] = {(wide)a[i] + (wide)b[i], (wide)a[i] * (wide)b[i], a[i] < b[i] ? a[i] : b[i],                    \
                       a[i] > b[i] ? a[i] : b[i]};                                                                     \
        memcpy(&got, out + 3 + i * sizeof got, sizeof got);                                                            \
        assert(isnan((double)a[i] + (double)b[i]) ? isnan((double)got) : got == want[op]);                             \
      }                                                                                                                \
    }                                                                                                                  \
  }

CHECK(f32, float, float, NAN)
CHECK(f64, double, double, NAN)
CHECK(i32, int32_t, uint32_t, INT32_MIN)
CHECK(i64, int64_t, uint64_t, INT64_MIN)
CHECK(i8, int8_t, uint32_t, INT8_MIN)
CHECK(u8, uint8_t, uint32_t, UINT8_MAX)

int main(void) {
  void (*const checks[WF_DTYPE_COUNT])(wf_combine *, wf_op, uint64_t *) = {f32, f64, i32, i64, i8, u8};
  uint64_t random = 1;
  const wf_kernels *set;
  for (unsigned index = 0; (set = wf_kernel_set(index)); index++) {
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
      for (wf_op op = 0; op < WF_OP_COUNT; op++) checks[dtype](set->combine[dtype][op], op, &random);
    }
    puts(set->name);
  }
  for (size_t bytes = 0; bytes < MOST - 70; bytes++) {
    uint8_t from[MOST], to[MOST] = {0};
    for (size_t i = 0; i < MOST; i++) from[i] = 1 + wf_random(&random) % 255;
    wf_copy_past_cache(to + 1 + bytes % 67, NULL, from, bytes);
    assert(memcmp(to + 1 + bytes % 67, from, bytes) == 0 && !to[bytes % 67] && !to[1 + bytes % 67 + bytes]);
  }
}
