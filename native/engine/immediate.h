// The 32 bits that a placing NIC reports with each write. They have no room for a message or an offset, so a receiver
// works those out from the sizes of the chunks before.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
  WF_SEQ_BITS = 14,
  WF_ATTEMPT_BITS = 5,
  WF_SLOT_BITS = 10,
  WF_MAX_PLACED_SPAN = 1 << (WF_SEQ_BITS - 1),
  WF_MAX_ATTEMPT = (1 << WF_ATTEMPT_BITS) - 1,
  WF_MAX_SLOTS = 1 << WF_SLOT_BITS,
};

// Compilers agree on the order of bit-fields on little-endian Linux.
typedef union {
  struct {
    uint32_t seq : WF_SEQ_BITS;
    uint32_t attempt : WF_ATTEMPT_BITS;
    uint32_t slot : WF_SLOT_BITS; // The connection, among those between the two ranks.
    uint32_t is_probe : 1;
    uint32_t is_last : 1; // Of its message. In a probe: it is only a knock.
    uint32_t ack_now : 1;
  };
  uint32_t bits;
} wf_immediate;
_Static_assert(sizeof(wf_immediate) == 4, "an immediate has 32 bits");

// The whole number that is nearest to `near`.
static inline uint32_t wf_widen_seq(wf_immediate immediate, uint32_t near) {
  return near + (uint32_t)((int32_t)((immediate.seq - near) << (32 - WF_SEQ_BITS)) >> (32 - WF_SEQ_BITS));
}
