// Links and switches. A port is a first-in, first-out queue, so a packet's departure is known as it joins, and each hop
// costs one event.
#pragma once
#include "base/agenda.h"
#include "run/run.h"

typedef enum { WF_SIM_DATAGRAM, WF_SIM_WRITE, WF_SIM_FENCE, WF_SIM_FENCED } wf_sim_kind;

typedef struct {
  uint32_t node; // Where it arrives next.
  uint32_t src, dst;
  uint32_t size;   // As the engine sees it.
  uint32_t stored; // Of `bytes`, which lack the payload unless the simulation carries it.
  uint8_t kind, path;
  bool marked;
  bool judged; // The end-to-end faults have had their turn.
  uint8_t bytes[];
} wf_sim_packet;

// Link i has port 2i, which sends upwards, and port 2i + 1.
typedef struct {
  wf_time free_at;
  wf_time delay;
  double byte_time; // Picoseconds.
  uint32_t to;
  bool faulty;
} wf_port;

// Its ports are a run of `wf_network.switch_ports`: those that lead down, then those that lead up.
typedef struct {
  uint32_t first_host, host_count, hosts_per_port;
  uint32_t first_port, down_count, up_count;
} wf_switch;

typedef struct {
  wf_run *run;
  wf_sim_settings settings;
  uint32_t hosts;
  wf_port *ports;
  wf_switch *switches;
  uint32_t *switch_ports, *host_ports;
  uint64_t salt, random;
  wf_agenda events;
} wf_network;

void wf_network_open(wf_network *, wf_run *, const wf_sim_settings *, const wf_sim_switch *, const wf_sim_link *);
void wf_network_close(wf_network *);

wf_sim_packet *wf_new_packet(wf_network *, uint32_t stored);
void wf_free_packet(wf_network *, wf_sim_packet *);

// Queues the packet at the node that it has reached, on the port that leads on to its destination.
void wf_forward(wf_network *, wf_sim_packet *, wf_time now);
// Lets the packet arrive at `time`, unless its fate says otherwise.
void wf_carry(wf_network *, wf_sim_packet *, const wf_fate *, wf_time time);
// How long a packet of `size` takes on the idle network.
wf_time wf_idle_trip(const wf_network *, uint32_t src, uint32_t dst, uint32_t size);
