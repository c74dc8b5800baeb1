// SplitMix64 (Steele, Lea and Flood, 2014): the seeded randomness of the simulator and of faults.
#pragma once
#include <stdint.h>

static inline uint64_t wf_mix(uint64_t x) {
  x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
  return x ^ (x >> 31);
}

static inline uint64_t wf_random(uint64_t *state) { return wf_mix(*state += UINT64_C(0x9e3779b97f4a7c15)); }

// In [0, 1).
static inline double wf_chance(uint64_t *state) { return (double)(wf_random(state) >> 11) * 0x1p-53; }
