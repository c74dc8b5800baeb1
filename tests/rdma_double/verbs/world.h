// What all processes share: one mapped file, and a log.
#pragma once
#include "config.h"
#include "counts.h"
#include <stdatomic.h>

enum { MAX_PROCESSES = 2047, FIRST_QPN = 16, QPN_COUNT = 1 << 18 };

typedef struct {
  _Atomic int64_t operations, payload_writes, sends; // The faults count these.
  _Atomic bool failed;
  uint64_t published[COUNTS]; // What sysfs shows.
  uint32_t last_number;
  uint32_t queue_pairs[MAX_PROCESSES + 1];
  _Atomic uint16_t owners[QPN_COUNT]; // The process of each queue pair's number, or 0.
} shared_device;

typedef struct {
  _Atomic uint64_t released; // TypeScript knows the places of these two.
  _Atomic uint64_t counts[MAX_DEVICES][COUNTS];
  _Atomic uint32_t processes;
  pthread_mutex_t lock;
  bool ready;
  shared_device devices[MAX_DEVICES];
} shared_world;

extern shared_world *world;
extern uint32_t self; // This process, from 1.

void join_world(void);
// Maps a file of the temporary folder, which it makes or grows if need be.
void *map_shared(const char *name, size_t size);
// These locks survive the death of their holder.
void init_shared_lock(pthread_mutex_t *);
void take_shared_lock(pthread_mutex_t *);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
int64_t now_ns(void);
uint64_t next_random(uint64_t *state);

static inline shared_device *shared(const device *nic) { return &world->devices[nic->index]; }
static inline void count(const device *nic, count_id id, uint64_t amount) { world->counts[nic->index][id] += amount; }
static inline bool chance(uint64_t *state, int64_t ppm) { return ppm && (int64_t)(next_random(state) % 1000000) < ppm; }
