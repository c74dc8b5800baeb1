// Two engines on a wire that a test can tap. Each sends the other a few messages, into buffers of just their size.
#pragma once
#include "engine/engine.h"
#include "engine/wire.h"

enum { KEY = 77, MESSAGES = 4, PACKET_SIZE = WF_MIN_PACKET, WIRE_SLOTS = 4096 };

typedef struct {
  uint32_t to, size;
  _Alignas(8) uint8_t bytes[PACKET_SIZE];
} wire_packet;

typedef struct {
  wf_driver driver;
  wf_context context;
  wf_engine *engine;
  uint8_t *sent[MESSAGES], *received[MESSAGES];
  uint32_t posted, completed;
} end;

extern end ends[2];

void wired_open(void);
void wired_close(void);
// Lets time pass until a packet is on the wire, and takes it off. Returns false if all is done, or nothing comes.
bool wired_next(wire_packet *);
// The packet is copied to memory of just its size, so that a sanitizer sees any read beyond it.
void wired_deliver(const wire_packet *);
bool wired_all_right(void);
