#include "queue.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

static uint32_t ring_size(uint32_t entries) {
  uint32_t size = 1;
  while (size < entries) size *= 2;
  return size;
}

static int bind_socket(wf_queue *self, const char *interface, uint32_t index, const wf_queue_shape *shape) {
  // Each ring has room for all of its buffers, so none is ever full. The fill ring has twice that, as the kernel
  // may deliver a buffer before it says that it took it.
  const struct xsk_umem_config memory = {
      .fill_size = ring_size(2 * shape->receive_buffers),
      .comp_size = ring_size(shape->send_buffers),
      .frame_size = shape->buffer_size,
  };
  const struct xsk_socket_config rings = {
      .rx_size = ring_size(shape->receive_buffers),
      .tx_size = memory.comp_size,
      .libbpf_flags = XSK_LIBBPF_FLAGS__INHIBIT_PROG_LOAD, // libxdp's own would take all traffic, and outlive a kill.
      .bind_flags = shape->bind_flags | XDP_USE_NEED_WAKEUP,
  };
  const uint64_t size = (uint64_t)(shape->receive_buffers + shape->send_buffers) * shape->buffer_size;
  const int status = xsk_umem__create(&self->umem, self->memory, size, &self->fill, &self->sent, &memory);
  if (status) return status;
  self->fd = xsk_umem__fd(self->umem);
  fcntl(self->fd, F_SETFD, FD_CLOEXEC); // A child process that inherited it would keep the queue busy.
  return xsk_socket__create(&self->socket, interface, index, self->umem, &self->received,
                            shape->send_buffers ? &self->sending : NULL, &rings);
}

int wf_queue_open(wf_queue *self, const char *interface, uint32_t index, uint8_t *memory, const wf_queue_shape *shape) {
  *self = (wf_queue){.memory = memory};
  const int status = bind_socket(self, interface, index, shape);
  if (status) {
    wf_queue_close(self);
    return status;
  }
  struct xdp_options options = {0};
  getsockopt(self->fd, SOL_XDP, XDP_OPTIONS, &options, &(socklen_t){sizeof options});
  self->zero_copy = options.flags & XDP_OPTIONS_ZEROCOPY;
  // In copy mode, frames that the NIC has yet to send count against the socket's buffer.
  const int room = (int)(shape->send_buffers * shape->buffer_size);
  if (room) setsockopt(self->fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof room);

  uint32_t at = 0;
  xsk_ring_prod__reserve(&self->fill, shape->receive_buffers, &at);
  for (uint32_t i = 0; i < shape->receive_buffers; i++)
    *xsk_ring_prod__fill_addr(&self->fill, at + i) = (uint64_t)i * shape->buffer_size;
  xsk_ring_prod__submit(&self->fill, shape->receive_buffers);
  wf_queue_wake_receiver(self);
  return 0;
}

void wf_queue_close(wf_queue *self) {
  xsk_socket__delete(self->socket);
  xsk_umem__delete(self->umem);
  *self = (wf_queue){0};
}

int wf_queue_flush(wf_queue *self) {
  uint32_t unsent = wf_queue_unsent(self);
  while (unsent && xsk_ring_prod__needs_wakeup(&self->sending)) {
    // Copy mode stops with EAGAIN after 32 descriptors, and with EBUSY after a frame that the interface dropped.
    if (sendto(self->fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 && errno != EAGAIN && errno != EBUSY) return -errno;
    const uint32_t before = unsent;
    unsent = wf_queue_unsent(self);
    if (self->zero_copy || unsent == before) break;
  }
  return 0;
}

void wf_queue_wake_receiver(wf_queue *self) {
  if (xsk_ring_prod__needs_wakeup(&self->fill)) recv(self->fd, NULL, 0, MSG_DONTWAIT);
}

uint64_t wf_queue_new_drops(wf_queue *self) {
  struct xdp_statistics counts = {0};
  if (getsockopt(self->fd, SOL_XDP, XDP_STATISTICS, &counts, &(socklen_t){sizeof counts})) return 0;
  const uint64_t before = self->dropped;
  self->dropped = counts.rx_dropped + counts.rx_ring_full;
  return self->dropped - before;
}
