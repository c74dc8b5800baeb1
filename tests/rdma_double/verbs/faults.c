// What the configuration does to a request as it leaves.
#include "objects.h"

enum { SHORTEST_DETOUR_NS = 50000, DETOUR_RANGE_NS = 250000 };

// Returns a frame's `due`.
int64_t detour(const device *nic, uint64_t *random, int64_t now) {
  if (!chance(random, nic->reorder_ppm)) return 0;
  count(nic, COUNT_REORDERED, 1);
  return now + SHORTEST_DETOUR_NS + (int64_t)(next_random(random) % DETOUR_RANGE_NS);
}

static void lose_packets(queue_pair *qp, request *leaving) {
  const device *nic = qp->base.nic;
  const frame *head = &leaving->head;
  bool reliable = is_reliable(head->type);
  for (uint32_t offset = 0; nic->loss_ppm && (!offset || offset < head->total); offset += head->mtu) {
    if (!chance(&qp->random, nic->loss_ppm)) continue;
    count(nic, reliable ? COUNT_RETRANSMITTED : COUNT_LOST, 1);
    if (reliable) continue;
    // The responder ignores what follows a gap, until the next message begins.
    leaving->arriving = offset;
    leaving->vanishes = !offset;
    if (offset && head->op == OP_WRITE) count(nic, COUNT_PARTIAL_WRITES, 1);
    return;
  }
}

void apply_faults(queue_pair *qp, request *leaving, int64_t now) {
  const device *nic = qp->base.nic;
  frame *head = &leaving->head;
  int64_t write = head->op == OP_WRITE && head->total ? ++shared(nic)->payload_writes : -1;
  int64_t send = head->op == OP_SEND ? ++shared(nic)->sends : -1;
  if (write == nic->die_at_write || send == nic->die_at_send) {
    qp->silent = true;
    count(nic, COUNT_QUEUE_PAIRS_DIED, 1);
  }
  if (write == nic->hold_at_write) qp->held_until = now + nic->hold_ns;
  head->held = now < qp->held_until && !world->released;
  if (qp->silent) leaving->vanishes = true;
  if (leaving->vanishes) return;
  if (head->held) {
    // Nothing else happens to it, so that a test can count on its return.
    head->due = qp->held_until;
    if (head->op == OP_WRITE) count(nic, COUNT_HELD, 1);
    return;
  }
  lose_packets(qp, leaving);
  if (is_datagram(head->type)) head->due = detour(nic, &qp->random, now);
}
