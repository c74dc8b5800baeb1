// The simulated driver: a NIC that takes a chunk whenever its link is free.
#pragma once
#include "base/map.h"
#include "sim/network.h"

typedef struct {
  wf_driver driver;
  wf_network *network;
  uint32_t host;
  wf_map queue_pairs; // For each peer, an array with one for each path.
} wf_nic;

void wf_nic_open(wf_nic *, wf_network *, uint32_t host);
void wf_nic_close(wf_nic *);
// `size` is what the packet takes on the wire, beside the driver's overhead.
void wf_nic_send(wf_nic *, wf_sim_kind, uint32_t peer, uint32_t path, const wf_outgoing *, uint32_t size, wf_time now);
void wf_nic_receive(wf_nic *, const wf_sim_packet *, wf_engine *, wf_time now);

// queue_pairs.c makes it a placing driver.
void wf_queue_pairs_open(wf_nic *);
void wf_queue_pairs_receive(wf_nic *, const wf_sim_packet *, wf_engine *, wf_time now);
