// One AF_XDP socket on one of an interface's queues, with its rings and its buffers.
#pragma once
#include <stdbool.h>
#include <xdp/xsk.h>

// Multi-buffer frames came with Linux 6.6, which the installed headers may predate.
#ifndef XDP_USE_SG
#define XDP_USE_SG (1 << 4)
#define XDP_PKT_CONTD (1 << 0)
#endif

typedef struct {
  struct xsk_ring_cons received;
  struct xsk_ring_prod fill;
  struct xsk_ring_prod sending; // Only if it has buffers to send from.
  struct xsk_ring_cons sent;
  uint8_t *memory;  // The buffers that receive, then those that send. Rings hold offsets into it.
  uint64_t dropped; // What `wf_queue_new_drops` has reported so far.
  int fd;
  bool zero_copy;
  struct xsk_umem *umem;
  struct xsk_socket *socket;
} wf_queue;

typedef struct {
  uint32_t buffer_size, receive_buffers, send_buffers;
  uint16_t bind_flags;
} wf_queue_shape;

// Returns 0 or a negative errno, and leaves nothing open after a failure. Every receive buffer is given to the kernel.
int wf_queue_open(wf_queue *, const char *interface, uint32_t index, uint8_t *memory, const wf_queue_shape *);
void wf_queue_close(wf_queue *);

// Asks the kernel to take all that is in `sending`, for as long as it makes progress. Returns 0 or a negative errno.
int wf_queue_flush(wf_queue *);
// A zero-copy NIC that has run out of buffers sleeps until it is told of more.
void wf_queue_wake_receiver(wf_queue *);
// Frames that the kernel had no buffer for, since the last call. A zero-copy NIC drops such frames unseen.
uint64_t wf_queue_new_drops(wf_queue *);

static inline uint32_t wf_queue_backlog(const wf_queue *queue) {
  return __atomic_load_n(queue->received.producer, __ATOMIC_RELAXED) - *queue->received.consumer;
}

static inline uint32_t wf_queue_unsent(const wf_queue *queue) {
  return queue->sending.cached_prod - __atomic_load_n(queue->sending.consumer, __ATOMIC_RELAXED);
}
