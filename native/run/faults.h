// Decides what the experiment's faults do to a packet. The simulator and real ranks both ask here.
#pragma once
#include "base/time.h"
#include "layout.h"
#include <stdbool.h>

enum { WF_END_TO_END = -1 };

typedef struct {
  wf_fault *list;
  uint32_t count;
  wf_time epoch; // When the first timed iteration began, and WF_NEVER until then.
} wf_faults;

typedef struct {
  bool dropped, duplicated;
  wf_time delay;
  double rate; // 0 unless the link is degraded.
} wf_fate;

wf_fate wf_fate_of(const wf_faults *, int32_t link, uint32_t path, wf_time now, uint64_t *random);
