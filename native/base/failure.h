// The first thing that went wrong in a run. Later failures are its consequences, and are dropped.
#pragma once
#include <stdbool.h>

enum { WF_FAILURE_SIZE = 512 };

typedef struct {
  char message[WF_FAILURE_SIZE];
} wf_failure;

static inline bool wf_failed(const wf_failure *failure) { return failure->message[0] != 0; }

void wf_fail(wf_failure *, const char *format, ...) __attribute__((format(printf, 2, 3)));
