#include "sim/network.h"
#include "base/random.h"
#include <stdlib.h>
#include <string.h>

static void list_ports(wf_network *network, const wf_sim_link *links, uint32_t link_count) {
  uint32_t hosts = network->hosts, switch_count = (uint32_t)network->settings.switches, total = 0;
  for (const wf_sim_link *link = links; link != links + link_count; link++) {
    if (link->upper >= hosts) network->switches[(uint32_t)link->upper - hosts].down_count++;
    if (link->lower >= hosts) network->switches[(uint32_t)link->lower - hosts].up_count++;
  }
  uint32_t(*next)[2] = wf_allocate(switch_count, sizeof *next);
  for (uint32_t i = 0; i < switch_count; i++) {
    wf_switch *node = &network->switches[i];
    node->hosts_per_port = node->host_count / wf_max(1, node->down_count);
    node->first_port = total;
    next[i][1] = total;
    next[i][0] = total + node->down_count;
    total += node->down_count + node->up_count;
  }
  network->switch_ports = wf_allocate(total, sizeof(uint32_t));
  for (uint32_t port = 0; port < 2 * link_count; port++) {
    uint32_t from = network->ports[port ^ 1].to;
    *(from < hosts ? &network->host_ports[from] : &network->switch_ports[next[from - hosts][port & 1]++]) = port;
  }
  free(next);
}

void wf_network_open(wf_network *network, wf_run *run, const wf_sim_settings *settings, const wf_sim_switch *switches,
                     const wf_sim_link *links) {
  uint32_t hosts = (uint32_t)run->context.settings.ranks, link_count = (uint32_t)settings->links;
  uint64_t seed = (uint64_t)run->context.settings.seed;
  *network = (wf_network){
      .run = run,
      .settings = *settings,
      .hosts = hosts,
      .ports = wf_allocate(2 * (size_t)link_count, sizeof(wf_port)),
      .switches = wf_allocate((size_t)settings->switches, sizeof(wf_switch)),
      .host_ports = wf_allocate(hosts, sizeof(uint32_t)),
      .salt = wf_mix(seed + 1),
      .random = wf_mix(seed + 2),
  };
  for (uint32_t i = 0; i < settings->switches; i++) {
    network->switches[i] = (wf_switch){.first_host = switches[i].first_host, .host_count = switches[i].host_count};
  }
  for (uint32_t port = 0; port < 2 * link_count; port++) {
    const wf_sim_link *link = &links[port / 2];
    network->ports[port] = (wf_port){.delay = wf_from_seconds(link->delay),
                                     .byte_time = 1e12 / link->rate,
                                     .to = port & 1 ? link->lower : link->upper};
  }
  for (const wf_fault *fault = run->faults.list; fault != run->faults.list + run->faults.count; fault++) {
    if (fault->link == WF_END_TO_END) continue;
    network->ports[2 * (size_t)fault->link].faulty = network->ports[2 * (size_t)fault->link + 1].faulty = true;
  }
  list_ports(network, links, link_count);
}

void wf_network_close(wf_network *network) {
  wf_agenda_close(&network->events);
  free(network->ports);
  free(network->switches);
  free(network->switch_ports);
  free(network->host_ports);
}

wf_sim_packet *wf_new_packet(wf_network *network, uint32_t stored) {
  return wf_pool_take(&network->run->context.pool, sizeof(wf_sim_packet) + stored);
}

void wf_free_packet(wf_network *network, wf_sim_packet *packet) {
  wf_pool_give(&network->run->context.pool, packet, sizeof *packet + packet->stored);
}

static uint32_t route(const wf_network *network, uint32_t node, uint32_t src, uint32_t dst, uint32_t path) {
  if (node < network->hosts) return network->host_ports[node];
  const wf_switch *at = &network->switches[node - network->hosts];
  const uint32_t *ports = &network->switch_ports[at->first_port];
  if (dst - at->first_host < at->host_count) return ports[(dst - at->first_host) / at->hosts_per_port];
  uint64_t hash = wf_mix(wf_mix(network->salt + ((uint64_t)src << 32 | dst)) + ((uint64_t)node << 8 | path));
  return ports[at->down_count + ((hash >> 32) * at->up_count >> 32)];
}

static wf_time time_to_send(const wf_network *network, uint32_t size, double byte_time) {
  return (wf_time)((size + network->settings.overhead) * byte_time + 0.5);
}

void wf_carry(wf_network *network, wf_sim_packet *packet, const wf_fate *fate, wf_time time) {
  if (fate->dropped) {
    network->run->context.counters.fault_drops++;
    wf_free_packet(network, packet);
    return;
  }
  if (fate->duplicated) {
    wf_agenda_add(&network->events, time,
                  memcpy(wf_new_packet(network, packet->stored), packet, sizeof *packet + packet->stored));
  }
  wf_agenda_add(&network->events, time + fate->delay, packet);
}

// Returns false if the queue has no room.
static bool admit(wf_network *network, wf_sim_packet *packet, double queued) {
  const wf_sim_settings *settings = &network->settings;
  if (queued + packet->size + settings->overhead > settings->buffer) return false;
  if (queued > settings->ecn_min && !packet->marked) {
    packet->marked = wf_chance(&network->random) * (settings->ecn_max - settings->ecn_min) < queued - settings->ecn_min;
  }
  return true;
}

void wf_forward(wf_network *network, wf_sim_packet *packet, wf_time now) {
  uint32_t number = route(network, packet->node, packet->src, packet->dst, packet->path);
  wf_port *port = &network->ports[number];
  wf_time departure = wf_max(now, port->free_at);
  wf_fate fate = {0};
  if (port->faulty)
    fate = wf_fate_of(&network->run->faults, (int32_t)(number / 2), packet->path, departure, &network->random);
  double byte_time = fate.rate ? 1e12 / fate.rate : port->byte_time;
  // A host's NIC pushes back on its engine, and never drops.
  if (packet->node >= network->hosts && departure > now &&
      !admit(network, packet, (double)(departure - now) / byte_time)) {
    network->run->context.counters.queue_drops++;
    wf_free_packet(network, packet);
    return;
  }
  port->free_at = departure + time_to_send(network, packet->size, byte_time);
  packet->node = port->to;
  wf_carry(network, packet, &fate, port->free_at + port->delay);
}

wf_time wf_idle_trip(const wf_network *network, uint32_t src, uint32_t dst, uint32_t size) {
  wf_time time = 0;
  for (uint32_t node = src; node != dst;) {
    const wf_port *port = &network->ports[route(network, node, src, dst, 0)];
    time += time_to_send(network, size, port->byte_time) + port->delay;
    node = port->to;
  }
  return time;
}
