// Completion queues.
#include "objects.h"
#include <stdlib.h>

static completion *entry_at(completion_queue *cq, uint32_t at) { return &cq->ring[(cq->first + at) % cq->ibv.cqe]; }
static channel *channel_of(const completion_queue *cq) { return OWNER(channel, ibv, cq->ibv.channel); }

static void disarm(completion_queue *cq) {
  if (cq->armed) armed_queues--;
  cq->armed = UNARMED;
}

completion_queue *make_cq(struct ibv_context *owner, int64_t size, void *cq_context, struct ibv_comp_channel *events,
                          int vector) {
  const device *nic = CONTEXT(owner)->base.nic;
  if (shared(nic)->failed) return fail(EIO);
  if (size < 1 || size > nic->max_cqe || vector < 0 || vector >= owner->num_comp_vectors) return fail(EINVAL);
  if (events && !nic->channels) return fail(EOPNOTSUPP);
  if (events && events->context != owner) return fail(EINVAL);
  if (events) LIVE(channel, ibv, events)->base.users++;
  if (nic->efa) size = power_of_two(size);
  completion_queue *cq = make_object(sizeof *cq, "completion queue", owner);
  cq->ibv = (struct ibv_cq){.context = owner, .channel = events, .cq_context = cq_context, .cqe = size};
  cq->ring = allocate(size * sizeof *cq->ring);
  count(nic, COUNT_COMPLETION_QUEUES, 1);
  return cq;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *owner, int size, void *cq_context, struct ibv_comp_channel *events,
                             int vector) {
  LOCKED;
  completion_queue *cq = make_cq(owner, size, cq_context, events, vector);
  return cq ? &cq->ibv : NULL;
}

int ibv_destroy_cq(struct ibv_cq *ibv) {
  LOCKED;
  completion_queue *cq = CQ(ibv);
  if (cq->base.users) return errno = EBUSY;
  if (cq->events_given != ibv->comp_events_completed)
    violation("lifetime", "ibv_destroy_cq would wait for ever: %u events were got and %u acknowledged.",
              cq->events_given, ibv->comp_events_completed);
  if (ibv->channel) {
    drop_events(&channel_of(cq)->events, cq);
    channel_of(cq)->base.users--;
  }
  disarm(cq);
  free(cq->ring);
  cq->base.destroyed = true;
  return 0;
}

void complete(struct ibv_cq *ibv, completion entry, bool solicited) {
  completion_queue *cq = CQ(ibv);
  const device *nic = cq->base.nic;
  if (cq->size == (uint32_t)ibv->cqe)
    violation(nic->efa ? "EFA 11" : "overflow", "A completion queue of %d entries overflowed.", ibv->cqe);
  enum ibv_wc_status status = entry.wc.status;
  // Only these fields of a failure are defined.
  if (status) entry.wc = (struct ibv_wc){.wr_id = entry.wc.wr_id, .status = status, .opcode = JUNK, .byte_len = JUNK};
  entry.wc.qp_num = entry.qp->ibv.qp_num;
  cq->latest = entry.time = entry.time > cq->latest ? entry.time : cq->latest;
  *entry_at(cq, cq->size++) = entry;
  count(nic, COUNT_COMPLETIONS, 1);
  if (status) count(nic, status == IBV_WC_WR_FLUSH_ERR ? COUNT_FLUSHES : COUNT_ERROR_COMPLETIONS, 1);
  if (cq->armed == ARMED || (cq->armed && (solicited || status))) {
    disarm(cq);
    push_event(&channel_of(cq)->events, cq, (struct ibv_async_event){.element.cq = ibv});
    count(nic, COUNT_COMPLETION_EVENTS, 1);
  }
}

int take_completion(completion_queue *cq, completion *entry) {
  if (!cq->size) return ENOENT;
  *entry = *entry_at(cq, 0);
  cq->first = (cq->first + 1) % cq->ibv.cqe;
  cq->size--;
  if (!entry->qp) return EINVAL;
  *entry->used -= entry->slots;
  return 0;
}

// mlx5 removes a queue pair's completions when that is reset or destroyed. EFA leaves them, to fail a later poll.
void forget_completions(struct ibv_cq *ibv, const queue_pair *qp) {
  completion_queue *cq = CQ(ibv);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < cq->size; i++) {
    completion entry = *entry_at(cq, i);
    if (entry.qp == qp) {
      *entry.used -= entry.slots;
      entry.qp = NULL;
    }
    if (entry.qp || cq->base.nic->efa) *entry_at(cq, kept++) = entry;
  }
  cq->size = kept;
}

int poll_cq(struct ibv_cq *ibv, int limit, struct ibv_wc *wcs) {
  LOCKED;
  completion_queue *cq = CQ(ibv);
  run_nic_for_poll();
  for (int i = 0; i < limit; i++) {
    completion entry;
    int error = take_completion(cq, &entry);
    if (error) return i || error == ENOENT ? i : -error;
    wcs[i] = entry.wc;
  }
  return limit;
}

int request_notification(struct ibv_cq *ibv, int solicited_only) {
  LOCKED;
  completion_queue *cq = CQ(ibv);
  if (cq->base.nic->efa && solicited_only) return EOPNOTSUPP;
  if (!ibv->channel) return 0;
  if (!cq->armed) armed_queues++;
  cq->armed = solicited_only && cq->armed != ARMED ? ARMED_SOLICITED : ARMED;
  expect_no_polls();
  return 0;
}
