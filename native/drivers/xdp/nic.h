// An interface set up for AF_XDP: the program, and a socket on each receive queue, within one budget of memory.
#pragma once
#include "program.h"
#include "queue.h"
#include <net/if.h>

enum { WF_SEND_MEMORY = 2 << 20, WF_SMALL_BUFFER = 2048, WF_LARGE_BUFFER = 4096, WF_XDP_MAX_MTU = 16000 };
enum { WF_ALL_QUEUES = -1 };

typedef enum { WF_ZERO_COPY_IF_ABLE = -1, WF_ZERO_COPY_NEVER, WF_ZERO_COPY_ALWAYS } wf_zero_copy;

typedef struct {
  const char *interface;
  int32_t queue; // Or WF_ALL_QUEUES.
  wf_zero_copy zero_copy;
  uint32_t mtu; // 0 for the interface's.
} wf_nic_settings;

typedef struct {
  wf_queue *queues; // The first one also sends.
  uint32_t queue_count;
  uint32_t interface_queues; // More than `queue_count` if one was chosen.
  wf_queue_shape shape;      // The first queue's. The others differ only in having no buffers to send from.
  uint32_t mtu;
  int index;
  char name[IFNAMSIZ];
  uint8_t mac[6];
  wf_program program;
  void *mapping;
  size_t mapping_size;
} wf_nic;

// Takes the datagrams that are for `self`. Leaves nothing open after a failure.
bool wf_nic_open(wf_nic *, const wf_nic_settings *, const wf_endpoint *self, char *error);
// Also takes one that is all zeros.
void wf_nic_close(wf_nic *);

// The kernel keeps the start of each receive buffer for itself.
static inline uint32_t wf_receive_room(uint32_t buffer_size) { return buffer_size - XDP_PACKET_HEADROOM; }
