#include "base/map.h"
#include "base/pool.h"
#include <stdlib.h>

void wf_map_add(wf_map *map, uint64_t key, void *value) {
  if (2 * map->count >= map->capacity) {
    wf_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 4;
    map->slots = wf_allocate(map->capacity, sizeof *map->slots);
    for (uint32_t i = 0; i < old.capacity; i++) {
      if (old.slots[i].value) *wf_map_find(map, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
  }
  *wf_map_find(map, key) = (wf_map_slot){key, value};
  map->count++;
}

void wf_map_close(wf_map *map, void (*close_value)(void *)) {
  for (uint32_t i = 0; i < map->capacity; i++) {
    if (map->slots[i].value) close_value(map->slots[i].value);
  }
  free(map->slots);
}
