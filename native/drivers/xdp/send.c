#include "failure.h"
#include "xdp.h"
#include <errno.h>
#include <netpacket/packet.h>
#include <string.h>

void wf_xdp_flush(wf_xdp *self) {
  const int status = wf_queue_flush(self->nic.queues);
  // An interface that is down, or short of memory, may recover. If it does not, the engine's timers end the run.
  if (!status || status == -ENETDOWN || status == -ENOBUFS || status == -ENOMEM || status == -EINTR) return;
  (void)WF_FAIL(self->driver.error, "xdp() can no longer send on %s: %s.", self->nic.name,
                status == -ENXIO ? "the interface or its queue has gone" : strerror(-status));
}

static void reclaim(wf_xdp *self) {
  wf_queue *queue = self->nic.queues;
  uint32_t at = 0;
  const uint32_t count = xsk_ring_cons__peek(&queue->sent, self->nic.shape.send_buffers, &at);
  if (!count) return;
  for (uint32_t i = 0; i < count; i++)
    self->free_buffers[self->free_count++] = queue->memory + *xsk_ring_cons__comp_addr(&queue->sent, at + i);
  xsk_ring_cons__release(&queue->sent, count);
}

// Returns how many descriptors it took, or 0 if there is no room.
static uint32_t enqueue(wf_xdp *self, const wf_route *route, uint16_t port, const wf_outgoing *packet) {
  wf_queue *queue = self->nic.queues;
  const uint32_t buffer_size = self->nic.shape.buffer_size;
  uint32_t left = wf_headers_size(route->v6) + packet->head_size + packet->payload_size, at = 0;
  const uint32_t count = left <= buffer_size ? 1 : (left + buffer_size - 1) / buffer_size;
  if (count > self->free_count || !xsk_ring_prod__reserve(&queue->sending, count, &at)) return 0;
  self->free_count -= count;
  uint8_t *const *buffers = self->free_buffers + self->free_count;
  wf_frame_build(route, port, packet, buffers, buffer_size);
  for (uint32_t i = 0; i < count; i++, left -= buffer_size)
    *xsk_ring_prod__tx_desc(&queue->sending, at + i) = (struct xdp_desc){
        .addr = buffers[i] - queue->memory,
        .len = wf_min(left, buffer_size),
        .options = i + 1 < count ? XDP_PKT_CONTD : 0,
    };
  return count;
}

uint32_t wf_xdp_send(wf_driver *driver, uint32_t peer, uint32_t path, const wf_outgoing *packets, uint32_t count,
                     wf_time now) {
  wf_xdp *self = (wf_xdp *)driver;
  const wf_route *route = &self->peers[peer].route;
  const uint16_t port = self->ports.numbers[path % self->ports.count];
  reclaim(self);
  uint32_t taken = 0, descriptors = 0;
  for (; taken < count; taken++) {
    const uint32_t used = enqueue(self, route, port, &packets[taken]);
    if (!used) break;
    descriptors += used;
  }
  xsk_ring_prod__submit(&self->nic.queues->sending, descriptors);
  wf_xdp_flush(self);
  if (taken < count) driver->busy_until = now + WF_XDP_RETRY;
  return taken;
}

// The rings belong to the engine's thread, and a UDP socket would leave its checksum for a NIC to finish, which veth
// never does. So this sends a whole frame through a packet socket. It takes each path in turn, as any may be dead.
void wf_xdp_beacon(wf_driver *driver, uint32_t peer, const void *bytes, uint32_t size) {
  wf_xdp *self = (wf_xdp *)driver;
  if (peer >= self->peer_count || !self->peers[peer].known || size > driver->packet_size) return;
  wf_xdp_peer *to = &self->peers[peer];
  const uint32_t path = __atomic_fetch_add(&to->beacons, 1, __ATOMIC_RELAXED) % self->ports.count;
  uint8_t frame[WF_ETHERNET_SIZE + WF_XDP_MAX_MTU];
  wf_frame_build(&to->route, self->ports.numbers[path], &(wf_outgoing){.head = bytes, .head_size = size},
                 (uint8_t *[]){frame}, sizeof frame);
  struct sockaddr_ll link = {.sll_family = AF_PACKET, .sll_ifindex = self->nic.index};
  memcpy(&link.sll_protocol, frame + WF_AT_ETHERTYPE, sizeof link.sll_protocol);
  sendto(self->beacon_socket, frame, wf_headers_size(to->route.v6) + size, MSG_DONTWAIT, (struct sockaddr *)&link,
         sizeof link);
}
