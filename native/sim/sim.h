// The packet-level simulator: real engines and schedules, over simulated NICs, links and switches.
#pragma once
#include "run/run.h"

// The graph is the one that runtime/topology/graph.ts describes.
WF_EXPORT void wf_sim_attach(wf_run *, const wf_sim_settings *, const wf_sim_switch *, const wf_sim_link *);
