// A binary heap.
#include "held.h"
#include "keeper.h"
#include <stdbool.h>
#include <stdlib.h>

static held_packet **heap;
static size_t count, capacity;
static uint64_t pushed;

static bool before(const held_packet *a, const held_packet *b) {
  return a->due != b->due ? a->due < b->due : a->order < b->order;
}

void held_push(held_packet *packet) {
  if (count == capacity) {
    capacity = 2 * capacity + 1024;
    held_packet **grown = reallocarray(heap, capacity, sizeof(held_packet *));
    if (!grown) fail("hold a packet");
    heap = grown;
  }
  packet->order = pushed++;
  size_t at = count++;
  for (; at && before(packet, heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = packet;
}

held_packet *held_first(void) { return count ? heap[0] : NULL; }

held_packet *held_pop(void) {
  held_packet *first = heap[0], *moved = heap[--count];
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    if (child + 1 < count && before(heap[child + 1], heap[child])) child++;
    if (!before(heap[child], moved)) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
  return first;
}
