// A thread that speaks for a rank whose own thread is busy, or at a breakpoint. A rank that is killed or frozen takes
// this thread with it, which is how its peers tell the two apart.
#pragma once
#include "engine/engine.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef struct {
  wf_engine *engine;
  wf_driver *driver;
  uint32_t rank, ranks;
  wf_time interval;
  atomic_bool polled; // Relaxed, as it orders nothing: the rank sets it, and the thread clears it.
  bool running;
  sem_t stop;
  pthread_t thread;
} wf_beacon;

// Set the fields down to `interval` first.
bool wf_beacon_start(wf_beacon *);
void wf_beacon_stop(wf_beacon *);
