// Time is integer picoseconds, which spans 106 days from the start of a run.
#pragma once
#include <stdint.h>

typedef int64_t wf_time;

#define WF_NS INT64_C(1000)
#define WF_US (1000 * WF_NS)
#define WF_MS (1000 * WF_US)
#define WF_SECOND (1000 * WF_MS)
#define WF_NEVER INT64_MAX

static inline double wf_seconds(wf_time time) { return (double)time * 1e-12; }

// Anything beyond a month, infinity included, becomes a month, so that sums of times cannot overflow.
static inline wf_time wf_from_seconds(double seconds) {
  const double month = 30 * 86400.0;
  return (wf_time)((seconds < month ? seconds : month) * 1e12 + 0.5);
}

static inline int64_t wf_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t wf_max(int64_t a, int64_t b) { return a > b ? a : b; }
