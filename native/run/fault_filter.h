// Applies end-to-end faults to real packets, between a driver and its engine. So they are really sent, and then lost.
#pragma once
#include "base/agenda.h"
#include "engine/engine.h"
#include "run/faults.h"

typedef struct {
  wf_sink sink; // The driver delivers here.
  wf_sink *engine;
  wf_context *context;
  const wf_faults *faults;
  uint32_t packet_size;
  uint64_t random;
  wf_agenda held;
} wf_fault_filter;

void wf_fault_filter_open(wf_fault_filter *, wf_sink *engine, wf_context *, const wf_faults *, uint32_t packet_size,
                          uint32_t rank);
// Delivers the packets that were held back until now, and returns whether there were any.
bool wf_fault_filter_release(wf_fault_filter *, wf_time now);
void wf_fault_filter_close(wf_fault_filter *);
