// Beacons come from another thread, so each NIC has a queue pair, a CQ and buffers for them alone.
#include "drivers/rdma/common/rdma.h"
#include <string.h>
#include <unistd.h>

enum { TRIES = 4, PAUSE_US = 250 };

_Static_assert(WF_BEACON_SLOTS == 64, "one word says which slots are busy");

// Returns -1 if all stay busy.
static int free_slot(wf_nic *nic) {
  for (int tries = 0; tries < TRIES; tries++) {
    struct ibv_wc completions[WF_BEACON_SLOTS];
    int count = ibv_poll_cq(nic->beacon.cq, WF_BEACON_SLOTS, completions);
    for (int i = 0; i < count; i++) nic->beacon.busy &= ~(UINT64_C(1) << completions[i].wr_id);
    if (~nic->beacon.busy) return __builtin_ctzll(~nic->beacon.busy);
    usleep(PAUSE_US);
  }
  return -1;
}

static bool send_from(wf_rdma *rdma, const wf_rdma_peer *peer, uint32_t turn, const void *bytes, uint32_t size) {
  wf_nic *nic = &rdma->nics[turn % rdma->settings.nic_count];
  struct ibv_ah *handle = peer->handles[nic->index][turn % peer->nic_count];
  int slot = handle && !nic->down ? free_slot(nic) : -1;
  if (slot < 0) return false;
  uint8_t *buffer = memcpy(nic->beacon.slots + slot * WF_HEAD_SLOT, bytes, size);
  struct ibv_send_wr *refused, wr = {
                                   .wr_id = slot,
                                   .sg_list = &(struct ibv_sge){(uintptr_t)buffer, size, nic->slab_mr->lkey},
                                   .num_sge = 1,
                                   .opcode = IBV_WR_SEND,
                                   .send_flags = IBV_SEND_SIGNALED,
                                   .wr.ud = {handle, peer->nics[turn % peer->nic_count].qp_number, rdma->qkey},
                               };
  if (ibv_post_send(nic->beacon.qp, &wr, &refused) != 0) return false;
  nic->beacon.busy |= UINT64_C(1) << slot;
  return true;
}

void wf_rdma_beacon(wf_driver *driver, uint32_t number, const void *bytes, uint32_t size) {
  wf_rdma *rdma = (wf_rdma *)driver;
  const wf_rdma_peer *peer = rdma->peers[number];
  if (!peer || size > WF_HEAD_SLOT) return;
  const uint32_t count = rdma->settings.nic_count, first = wf_scatter(++rdma->beacon_count, count * peer->nic_count);
  for (uint32_t turn = first; turn < first + count; turn++) {
    if (send_from(rdma, peer, turn, bytes, size)) return;
  }
}
