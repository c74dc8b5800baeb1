// The network: frames, and each process's inbox for them. A full inbox stalls the sender and loses nothing.
#pragma once
#include "world.h"
#include <sys/queue.h>

enum { FRAME_PAYLOAD = 64 << 10 }; // A multiple of every MTU.

typedef enum { OP_SEND, OP_WRITE, OP_READ, OP_READ_DATA, OP_ACK } operation;

typedef struct {
  const device *target; // NULL if the packets go nowhere.
  uint8_t target_port;
  struct ibv_ah_attr attr;
} route;

// A run of packets of one message. Its payload follows it.
typedef struct {
  uint32_t size;
  operation op;
  enum ibv_qp_type type;
  uint32_t from_process, from_qpn, to_qpn;
  uint8_t from_device, from_port, to_device, to_port;
  bool last, has_immediate, solicited;
  bool held; // `due` is then the end of the hold. Otherwise it is 0, or the end of a detour.
  uint32_t offset, total, mtu, psn, immediate, qkey, rkey;
  enum ibv_wc_status status; // Of an acknowledgement. IBV_WC_RETRY_EXC_ERR stands for silence.
  uint64_t address, request;
  int64_t sent, due;
  int64_t patience, rnr_retries; // How long the sender would repeat it.
  struct ibv_ah_attr path;
} frame;

// A frame that waits outside an inbox.
typedef struct parked {
  TAILQ_ENTRY(parked) link;
  uint32_t process;
  frame frame;
} parked;
typedef TAILQ_HEAD(parked_list, parked) parked_list;

parked *park(const frame *, const void *payload);

// inbox.c. The thread that opens the inbox stands for the life of the process.
void open_inbox(void);
bool process_alive(uint32_t process);
// Returns NULL if the inbox is full. Otherwise it stays locked until `commit_frame`.
frame *reserve_frame(uint32_t process, uint32_t size);
void commit_frame(uint32_t process);
uint64_t inbox_end(void);
// The frame stays valid until `pop_frame`.
frame *peek_frame(uint64_t end);
void pop_frame(void);
uint32_t bell_count(void);
void ring_bell(uint32_t process);
// An `alert` sleep ends when the bell rings, or has rung since `count`. Any other ends only by `interrupt_sleep`.
void sleep_on_bell(uint32_t count, int64_t timeout, bool alert);
void interrupt_sleep(void);

// network.c
// Queues a frame from the responder, which cannot stall.
void send_reply(uint32_t process, const frame *, const void *payload);
// Delivers what has arrived, and returns when it next has work.
int64_t run_network(void);
