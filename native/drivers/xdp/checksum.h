// The Internet checksum (RFC 1071). Sums are over words in memory order, so they are stored without a byte swap.
#pragma once
#include <stdint.h>

static inline uint16_t wf_sum_fold(uint64_t sum) {
  sum = (sum & 0xffffffff) + (sum >> 32);
  for (int i = 0; i < 3; i++) sum = (sum & 0xffff) + (sum >> 16);
  return (uint16_t)sum;
}

// What bytes whose own sum is `sum` add to a packet's, when they start `offset` bytes into it.
static inline uint16_t wf_sum_at(uint16_t sum, uint32_t offset) { return offset & 1 ? __builtin_bswap16(sum) : sum; }

// Both take any alignment, and up to 64 KiB.
uint16_t wf_sum(const uint8_t *bytes, uint32_t size);
uint16_t wf_copy_and_sum(uint8_t *to, const uint8_t *from, uint32_t size);
