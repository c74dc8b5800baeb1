// How set-up reports a failure, and waits for one that may pass.
#pragma once
#include "drivers/driver.h"
#include <stdio.h>
#include <unistd.h>

// Writes to a buffer of WF_ERROR_SIZE, and is false.
#define WF_FAIL(error, ...) (snprintf(error, WF_ERROR_SIZE, __VA_ARGS__), false)

#define WF_PRIVILEGE_FIX                                                                                               \
  "Run as root, outside any user namespace, or with CAP_NET_RAW, CAP_NET_ADMIN and CAP_BPF; or use udp()."

// The kernel frees the last user's queues and locked memory some time after it has gone. Sleeps a little and returns
// true, until `*tries`, which starts at 0, adds up to two seconds.
static inline bool wf_try_again(int *tries) {
  if (++*tries > 400) return false;
  usleep(5000);
  return true;
}
