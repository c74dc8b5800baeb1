// The real clock, for what runs outside the engine.
#pragma once
#include "base/time.h"
#include <time.h>

static inline int64_t wf_nanoseconds(const struct timespec *time) { return time->tv_sec * 1000000000 + time->tv_nsec; }

static inline int64_t wf_read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return wf_nanoseconds(&time);
}

// `origin` is a reading of the monotonic clock.
static inline wf_time wf_since(int64_t origin) { return (wf_read_clock(CLOCK_MONOTONIC) - origin) * WF_NS; }

static inline struct timespec wf_timespec(wf_time time) {
  return (struct timespec){time / WF_SECOND, time % WF_SECOND / WF_NS};
}
