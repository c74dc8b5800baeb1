// The simulated driver: an ideal datagram NIC, which takes a chunk whenever its link is free.
#pragma once
#include "sim/network.h"

typedef struct {
  wf_driver driver;
  wf_network *network;
  uint32_t host;
} wf_nic;

void wf_nic_open(wf_nic *, wf_network *, uint32_t host);
