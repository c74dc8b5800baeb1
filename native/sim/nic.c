#include "sim/nic.h"
#include "engine/wire.h"
#include <string.h>

static uint32_t send_packets(wf_driver *driver, uint32_t peer, uint32_t path, const wf_outgoing *packets,
                             uint32_t count, wf_time now) {
  wf_nic *nic = (wf_nic *)driver;
  wf_network *network = nic->network;
  for (const wf_outgoing *from = packets; from != packets + count; from++) {
    uint32_t size = from->head_size + from->payload_size, stored = from->payload ? size : from->head_size;
    wf_sim_packet *packet = wf_new_packet(network, stored);
    *packet =
        (wf_sim_packet){.node = nic->host, .src = nic->host, .dst = peer, .size = size, .stored = stored, .path = path};
    memcpy(packet->bytes, from->head, from->head_size);
    if (from->payload) memcpy(packet->bytes + from->head_size, from->payload, from->payload_size);
    wf_forward(network, packet, now);
  }
  driver->busy_until = network->ports[network->host_ports[nic->host]].free_at;
  return count;
}

static wf_time round_trip(wf_driver *driver, uint32_t peer) {
  const wf_nic *nic = (wf_nic *)driver;
  return wf_idle_trip(nic->network, nic->host, peer, driver->packet_size) +
         wf_idle_trip(nic->network, peer, nic->host, WF_HEADER_SIZE + sizeof(wf_frame) + sizeof(wf_report));
}

// The simulator delivers packets itself, so the calls that a real rank's loop makes are absent.
void wf_nic_open(wf_nic *nic, wf_network *network, uint32_t host) {
  const wf_sim_settings *settings = &network->settings;
  nic->network = network;
  nic->host = host;
  nic->driver = (wf_driver){
      .kind = WF_DATAGRAM,
      .signals = WF_SIGNAL_RTT | WF_SIGNAL_ECN,
      .packet_size = (uint32_t)(settings->mtu - settings->overhead),
      .overhead = (uint32_t)settings->overhead,
      .burst_size = (uint32_t)settings->burst_size,
      .capacity = (uint32_t)settings->capacity,
      .ack_delay = wf_from_seconds(settings->ack_delay),
      .carries_payload = settings->payload,
      .send = send_packets,
      .round_trip = round_trip,
  };
}
