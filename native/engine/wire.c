#include "engine/wire.h"
#include <string.h>

static uint64_t fold(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)a * b;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t word(const uint8_t *bytes, uint32_t index) {
  uint64_t value;
  memcpy(&value, bytes + 8 * index, sizeof value);
  return value;
}

// Catches accidents and strays; it is no defence against someone who can read the traffic.
static uint32_t check_of(const uint8_t *head, uint32_t frames, uint32_t size, uint64_t key, uint32_t to) {
  const uint64_t a = key ^ UINT64_C(0x9e3779b97f4a7c15), b = key * UINT64_C(0xbf58476d1ce4e5b9) + 1, c = a * b;
  uint64_t first = (word(head, 0) >> 32) | (uint64_t)size << 32;
  uint64_t sum = fold(first ^ a, word(head, 1) ^ b) + fold(word(head, 2) ^ b, word(head, 3) ^ c) +
                 fold(word(head, 4) ^ c, word(head, 5) ^ a);
  // Each pair of words has its own key, so that their order counts and yet none waits for another.
  uint64_t place = c;
  for (uint32_t i = WF_HEADER_SIZE / 8; i < (WF_HEADER_SIZE + frames) / 8; i += 2) {
    place += a;
    sum += fold(word(head, i) ^ place, word(head, i + 1) ^ b);
  }
  return (uint32_t)(fold(sum ^ c, to ^ a) >> 16);
}

static uint16_t run_of(uint64_t key) { return (uint16_t)fold(key, UINT64_C(0x94d049bb133111eb)); }

void wf_seal(void *head, uint32_t size, uint64_t key, uint32_t to) {
  wf_header *header = head;
  header->run = run_of(key);
  header->check = check_of(head, header->frames, size, key, to);
}

wf_verdict wf_open(const uint8_t *bytes, uint32_t size, uint64_t key, uint32_t to, wf_header *header) {
  if (size < WF_HEADER_SIZE) return WF_MALFORMED;
  memcpy(header, bytes, sizeof *header);
  if (header->run != run_of(key)) return WF_FOREIGN;
  uint32_t frames = header->frames;
  if (frames % 16 || frames > WF_MAX_FRAME_BYTES || frames > size - WF_HEADER_SIZE) return WF_MALFORMED;
  if ((header->type & WF_TYPE_MASK) >= WF_TYPE_COUNT) return WF_MALFORMED;
  return header->check == check_of(bytes, frames, size, key, to) ? WF_SOUND : WF_MALFORMED;
}
