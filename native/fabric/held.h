// The packets that the delay line holds, earliest first. Those due at the same time keep their order.
#pragma once
#include <stdint.h>

typedef struct {
  int64_t due;
  uint64_t order;
  int device;
  uint32_t size;
  char bytes[];
} held_packet;

void held_push(held_packet *packet);
// NULL when there is none.
held_packet *held_first(void);
held_packet *held_pop(void);
