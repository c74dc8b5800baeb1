#include "drivers/rdma/common/send_queue.h"
#include "base/pool.h"
#include <string.h>

void wf_give_up(wf_rdma *rdma, const wf_nic *nic, uint32_t peer, const char *why) {
  wf_rdma_fail(rdma,
               "%s gave up on rank %u (%s): that rank is dead, or a path to it is. The hardware transport cannot "
               "move to another path; the others can",
               nic->settings->device, peer, why);
}

void wf_post_chain(wf_rdma *rdma, wf_send_queue *queue) {
  if (!queue->chained) return;
  if (queue->awaited) {
    queue->last->send_flags |= IBV_SEND_SIGNALED;
    queue->unsignalled = 0;
  }
  queue->chained = 0;
  queue->awaited = false;
  struct ibv_send_wr *refused = queue->first;
  int cause = ibv_post_send(queue->qp, queue->first, &refused);
  if (!cause) return;
  queue->broken = true;
  for (; refused; refused = refused->next) {
    const wf_request *request = &queue->nic->requests[refused->wr_id];
    if (request->token) wf_give_up(rdma, queue->nic, request->peer, strerror(cause));
  }
  if (wf_family.efa) wf_nic_down(rdma, queue->nic, true, "refuses to send");
}

void wf_rdma_kick(wf_driver *driver) {
  wf_rdma *rdma = (wf_rdma *)driver;
  for (uint32_t i = 0; i < rdma->unkicked_count; i++) wf_post_chain(rdma, rdma->unkicked[i]);
  rdma->unkicked_count = rdma->staged_count = 0;
}

static void give_back(wf_nic *nic, wf_request *request) {
  if (request->slots) request->slots->free[request->slots->left++] = request->slot;
  request->queue->used--;
  request->queue = NULL;
  request->next = nic->free_request;
  nic->free_request = request;
  nic->requests_left++;
}

static void keep_receipt(wf_rdma *rdma, const wf_request *request) {
  if (rdma->receipt_count == rdma->receipt_room) {
    rdma->receipt_room = 2 * rdma->receipt_room + 64;
    rdma->receipts = wf_reallocate(rdma->receipts, rdma->receipt_room * sizeof *rdma->receipts);
  }
  rdma->receipts[rdma->receipt_count++] = (wf_receipt){request->token, request->peer};
}

static void finish(wf_rdma *rdma, wf_nic *nic, wf_request *request, enum ibv_wc_status status) {
  if (request->token && status == IBV_WC_SUCCESS) {
    keep_receipt(rdma, request);
  } else if (request->token && request->queue->qp) {
    wf_give_up(rdma, nic, request->peer, ibv_wc_status_str(status));
  }
  give_back(nic, request);
}

static void complete(wf_rdma *rdma, wf_nic *nic, const struct ibv_wc *completion) {
  wf_request *request = &nic->requests[completion->wr_id];
  wf_send_queue *queue = request->queue;
  if (!queue) return;
  if (wf_family.efa) {
    finish(rdma, nic, request, completion->status);
    return;
  }
  queue->broken |= completion->status != IBV_WC_SUCCESS;
  for (wf_request *done = NULL; done != request;) {
    done = queue->oldest;
    queue->oldest = done->next;
    finish(rdma, nic, done, completion->status);
  }
}

uint32_t wf_reap(wf_rdma *rdma, wf_nic *nic) {
  struct ibv_wc completions[WF_POLL_BATCH];
  uint32_t total = 0;
  for (int count = WF_POLL_BATCH; count == WF_POLL_BATCH; total += wf_max(0, count)) {
    count = ibv_poll_cq(nic->send_cq, WF_POLL_BATCH, completions);
    if (count < 0) wf_nic_down(rdma, nic, true, "cannot be polled");
    for (int i = 0; i < count; i++) complete(rdma, nic, &completions[i]);
  }
  return total;
}

void wf_retire_queue(wf_rdma *rdma, wf_send_queue *queue) {
  queue->broken = true;
  if (!queue->qp) return;
  struct ibv_qp *qp = queue->qp;
  queue->qp = NULL;
  queue->chained = queue->unsignalled = 0;
  queue->awaited = false;
  wf_reap(rdma, queue->nic);
  (void)ibv_destroy_qp(qp);
  // Some providers leave its completions in the CQ, and they must go before its requests are used again.
  wf_reap(rdma, queue->nic);
  for (wf_request *request; (request = queue->oldest);) {
    queue->oldest = request->next;
    give_back(queue->nic, request);
  }
}
