// A driver moves packets and promises nothing about them. Reliability, order and windows belong to the engine.
#pragma once
#include "base/time.h"
#include <stdbool.h>
#include <stddef.h>

// Marks the functions that ffi/ calls.
#define WF_EXPORT __attribute__((visibility("default")))

enum { WF_MAX_PATHS = 256, WF_ERROR_SIZE = 512, WF_ADDRESS_SIZE = 128 };

typedef enum {
  WF_DATAGRAM, // Header and payload travel in each packet, and the CPU places the payload.
  WF_PLACING,  // The NIC puts a whole chunk in place before software looks.
} wf_driver_kind;

enum { WF_SIGNAL_RTT = 1, WF_SIGNAL_ECN = 2, WF_SIGNAL_TRIMMING = 4, WF_SIGNAL_TELEMETRY = 8 };

// One packet: `head`, then `payload`. Neither is read after `send` returns.
typedef struct {
  const void *head;
  const void *payload; // NULL when `payload_size` is 0, or when the driver carries no payload.
  uint32_t head_size;
  uint32_t payload_size;
} wf_outgoing;

typedef struct {
  const uint8_t *bytes; // At any alignment.
  uint32_t size;
  bool marked; // ECN's "congestion experienced".
  wf_time arrived;
} wf_incoming;

// Takes what a driver receives. It never calls back into the driver.
typedef struct wf_sink wf_sink;
struct wf_sink {
  void (*deliver)(wf_sink *, const wf_incoming *);
};

typedef struct wf_driver wf_driver;
struct wf_driver {
  wf_driver_kind kind;
  uint32_t signals;
  uint32_t spare_header; // Header bytes that a policy may use.
  uint32_t packet_size;  // The largest head plus payload.
  uint32_t overhead;     // What the driver adds below that, up to and with the IP header: the MTU is the sum.
  uint32_t burst_size;   // The most bytes, heads included, that one cheap `send` takes.
  uint32_t capacity;     // Payload bytes that can wait for `poll` with none dropped.
  bool carries_payload;  // False only in a simulation that moves sizes alone.
  wf_time ack_delay;     // How long an acknowledgement may wait for data to ride on. 0 sends each on its own at once.
  wf_time busy_until;    // Set by the driver when it is full: the engine offers no data before then.
  uint64_t rejected;     // Packets that the driver itself found short or corrupt.
  uint64_t overflowed;   // Packets that it knows its own receive buffer to have dropped.
  char address[WF_ADDRESS_SIZE]; // What other ranks give to `add_peer`.
  char error[WF_ERROR_SIZE];     // Empty until the driver fails for good, which ends the run.

  // Peers are numbered from 0. Returns false, with `error` set, if the address cannot be used.
  bool (*add_peer)(wf_driver *, uint32_t peer, const char *address);
  // Sends in order on one path, at once, and returns how many it took. If not all, it has set `busy_until`.
  uint32_t (*send)(wf_driver *, uint32_t peer, uint32_t path, const wf_outgoing *, uint32_t count, wf_time now);
  // Delivers a bounded batch without blocking, and returns how many packets that was.
  uint32_t (*poll)(wf_driver *, wf_sink *, wf_time now);
  // Sleeps until `poll` may have something, or for `timeout`.
  void (*wait)(wf_driver *, wf_time timeout);
  // Sends one small packet from another thread, which may run at the same time as any call but `add_peer` and `close`.
  void (*beacon)(wf_driver *, uint32_t peer, const void *bytes, uint32_t size);
  // Optional, for a driver that knows the idle round trip. Otherwise the handshake measures it.
  wf_time (*round_trip)(wf_driver *, uint32_t peer);
  // Optional. Makes memory usable by the NIC, and returns NULL, with `error` set, if it cannot.
  void *(*register_memory)(wf_driver *, void *start, size_t size);
  void (*release_memory)(wf_driver *, void *registration);
  // Optional, as a datagram driver never writes behind the engine's back. Starts or continues to shut out old writes
  // on a path, and returns true once none can land.
  bool (*fence)(wf_driver *, uint32_t peer, uint32_t path);
  void (*close)(wf_driver *);
};
