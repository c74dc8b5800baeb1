// Chains work requests, chooses which are signalled, and takes their completions.
//
// A NIC has a fixed number of requests, and its send CQ has room for them all, since an error completes every one.
// Unsignalled requests on queues that then idle are never given back, so all are signalled once half are in use.
#pragma once
#include "drivers/rdma/common/family.h"

#define WF_RETRY_WHEN_FULL (2 * WF_US)

void wf_rdma_kick(wf_driver *);
void wf_post_chain(wf_rdma *, wf_send_queue *);
// Takes all the send completions that the NIC has, and returns how many.
uint32_t wf_reap(wf_rdma *, wf_nic *);
// Destroys the queue pair, so that it reads no more memory, and gives back its requests. The queue is left broken.
void wf_retire_queue(wf_rdma *, wf_send_queue *);
// Ends the run of a reliable driver.
void wf_give_up(wf_rdma *, const wf_nic *, uint32_t peer, const char *why);

// `spare` requests are left for others, and `slots` may be NULL.
static inline bool wf_has_room(const wf_send_queue *queue, uint32_t spare, const wf_slots *slots) {
  return queue->used < queue->depth && queue->nic->requests_left > spare && (!slots || slots->left);
}

static inline bool wf_make_room(wf_rdma *rdma, wf_send_queue *queue, uint32_t spare, const wf_slots *slots) {
  if (wf_has_room(queue, spare, slots)) return true;
  wf_rdma_kick(&rdma->driver);
  wf_reap(rdma, queue->nic);
  return wf_has_room(queue, spare, slots);
}

// Adds a request to the chain of a queue that has room. The caller fills in the rest, and calls `wf_end_request`.
static inline struct ibv_send_wr *wf_begin_request(wf_rdma *rdma, wf_send_queue *queue, wf_request holds) {
  if (rdma->staged_count == WF_STAGE_SIZE) wf_rdma_kick(&rdma->driver);
  wf_nic *nic = queue->nic;
  wf_request *request = nic->free_request;
  nic->free_request = request->next;
  nic->requests_left--;
  *request = holds;
  request->queue = queue;
  if (!wf_family.efa) {
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = request;
    queue->newest = request;
  }
  queue->used++;
  queue->awaited |= holds.token != 0;

  bool scarce =
      2 * nic->requests_left < rdma->settings.requests || (holds.slots && 2 * holds.slots->left < holds.slots->count);
  bool signalled = ++queue->unsignalled >= rdma->settings.signal_every || queue->used == queue->depth || scarce;
  if (signalled) queue->unsignalled = 0;

  wf_staged *staged = &rdma->stage[rdma->staged_count++];
  struct ibv_send_wr *wr = &staged->wr;
  wr->wr_id = request - nic->requests;
  wr->next = NULL;
  wr->sg_list = staged->pieces;
  wr->send_flags = signalled ? IBV_SEND_SIGNALED : 0;
  if (queue->chained++) {
    queue->last->next = wr;
  } else {
    queue->first = wr;
    rdma->unkicked[rdma->unkicked_count++] = queue;
  }
  return queue->last = wr;
}

static inline void wf_end_request(wf_rdma *rdma, wf_send_queue *queue) {
  if (queue->chained >= rdma->settings.chain) wf_post_chain(rdma, queue);
}
