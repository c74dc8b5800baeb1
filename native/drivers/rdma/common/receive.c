// Polling: hands datagrams and completions to the sink, and keeps receives posted.
#include "base/clock.h"
#include "drivers/rdma/common/send_queue.h"
#include "layout.h"
#include <errno.h>

// Asking for events is a system call, and reading the NIC's clock crosses the bus. In 1 ms clocks drift under 100 ns.
#define EVENT_INTERVAL (10 * WF_MS)
#define CLOCK_INTERVAL WF_MS
#define UNINTERRUPTED (5 * WF_US)
enum { CLOCK_TRIES = 3 };

// Placed so that the payload behind the engine's header starts a cache line.
static uint8_t *buffer_at(const wf_rdma *rdma, const wf_nic *nic, uint32_t slot) {
  return nic->slab + (size_t)slot * rdma->receive_stride + (-(rdma->prefix + WF_HEADER_SIZE) & 63);
}

bool wf_offer_buffer(wf_rdma *rdma, wf_nic *nic, uint32_t slot, bool at_once) {
  nic->spent[nic->spent_count++] = slot;
  uint32_t count = nic->spent_count;
  if (!at_once && count < wf_receive_chain(rdma, rdma->settings.datagram_receives)) return true;
  struct ibv_recv_wr chain[WF_MAX_CHAIN], *refused;
  struct ibv_sge pieces[WF_MAX_CHAIN];
  for (uint32_t i = 0; i < count; i++) {
    pieces[i] = (struct ibv_sge){(uintptr_t)buffer_at(rdma, nic, nic->spent[i]), rdma->prefix + rdma->settings.mtu,
                                 nic->slab_mr->lkey};
    chain[i] = (struct ibv_recv_wr){nic->spent[i], i + 1 < count ? &chain[i + 1] : NULL, &pieces[i], 1};
  }
  nic->spent_count = 0;
  int cause = ibv_post_recv(nic->receiver, chain, &refused);
  if (cause) errno = cause;
  return !cause;
}

static void on_datagram(wf_rdma *rdma, wf_nic *nic, const struct ibv_wc *completion, wf_sink *sink, wf_time arrived) {
  if (completion->status == IBV_WC_WR_FLUSH_ERR) {
    wf_nic_down(rdma, nic, true, "has stopped receiving");
    return;
  }
  const uint8_t *bytes = buffer_at(rdma, nic, completion->wr_id) + rdma->prefix;
  uint32_t size = completion->byte_len - rdma->prefix;
  if (completion->status != IBV_WC_SUCCESS || size > rdma->settings.mtu) {
    rdma->driver.rejected++;
  } else if (rdma->placing && completion->wc_flags & IBV_WC_WITH_IMM) {
    wf_family.placing->on_message(rdma, bytes, size);
  } else {
    sink->deliver(sink, &(wf_incoming){.bytes = bytes, .size = size, .arrived = arrived});
  }
  if (!wf_offer_buffer(rdma, nic, completion->wr_id, false)) wf_nic_down(rdma, nic, true, "refuses receive buffers");
}

// `now` is always a little old, and after slow work very old. The freshest so far tells where the engine's time began.
static void find_origin(wf_rdma *rdma, wf_time now) {
  int64_t origin = wf_read_clock(CLOCK_MONOTONIC) - now / WF_NS;
  if (!rdma->origin || origin < rdma->origin) rdma->origin = origin;
}

static void read_nic_clock(const wf_rdma *rdma, wf_nic *nic) {
  for (int tries = 0; tries < CLOCK_TRIES; tries++) {
    struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    wf_time before = wf_since(rdma->origin);
    if (ibv_query_rt_values_ex(nic->context, &values) != 0) return;
    wf_time took = wf_since(rdma->origin) - before;
    nic->clock.ticks = wf_nanoseconds(&values.raw_clock);
    nic->clock.read_at = before + took / 2;
    if (took < UNINTERRUPTED) return;
  }
}

static wf_time time_of(const wf_nic_clock *clock, uint64_t stamp, wf_time now) {
  // The counter wraps at its mask, and a stamp may lie on either side of the reading.
  uint64_t after = (stamp - clock->ticks) & clock->mask, before = (clock->ticks - stamp) & clock->mask;
  double time = (double)clock->read_at + (after < before ? (double)after : -(double)before) * clock->tick;
  return time < 0 ? 0 : time < (double)now ? (wf_time)time : now;
}

static int poll_stamped(const wf_rdma *rdma, wf_nic *nic, struct ibv_wc *completions, wf_time *times, wf_time now) {
  struct ibv_cq_ex *cq = nic->stamped_cq;
  int cause = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), count = 0;
  if (cause) return cause == ENOENT ? 0 : -1;
  if (now - nic->clock.read_at >= CLOCK_INTERVAL) read_nic_clock(rdma, nic);
  do {
    struct ibv_wc *completion = &completions[count];
    *completion = (struct ibv_wc){.wr_id = cq->wr_id, .status = cq->status, .qp_num = ibv_wc_read_qp_num(cq)};
    times[count] = now;
    if (cq->status != IBV_WC_SUCCESS) continue;
    completion->byte_len = ibv_wc_read_byte_len(cq);
    completion->wc_flags = ibv_wc_read_wc_flags(cq);
    if (completion->wc_flags & IBV_WC_WITH_IMM) completion->imm_data = ibv_wc_read_imm_data(cq);
    times[count] = time_of(&nic->clock, ibv_wc_read_completion_ts(cq), now);
  } while (++count < WF_POLL_BATCH && ibv_next_poll(cq) == 0);
  ibv_end_poll(cq);
  return count;
}

uint32_t wf_receive_batch(wf_rdma *rdma, wf_nic *nic, wf_sink *sink, wf_time now) {
  struct ibv_wc completions[WF_POLL_BATCH];
  wf_time times[WF_POLL_BATCH];
  const bool stamped = nic->stamped_cq;
  int count = stamped ? poll_stamped(rdma, nic, completions, times, now)
                      : ibv_poll_cq(nic->receive_cq, WF_POLL_BATCH, completions);
  if (count < 0) wf_nic_down(rdma, nic, true, "cannot be polled");
  for (int i = 0; i < count; i++) {
    wf_time arrived = stamped ? times[i] : now;
    if (completions[i].wr_id == WF_WRITE_RECEIVE) {
      wf_family.placing->on_write(rdma, nic, &completions[i], sink, arrived);
    } else {
      on_datagram(rdma, nic, &completions[i], sink, arrived);
    }
  }
  return wf_max(0, count);
}

uint32_t wf_rdma_poll(wf_driver *driver, wf_sink *sink, wf_time now) {
  wf_rdma *rdma = (wf_rdma *)driver;
  bool events_are_due = now >= rdma->events_due;
  if (events_are_due) {
    rdma->events_due = now + EVENT_INTERVAL;
    find_origin(rdma, now);
  }
  uint32_t count = 0;
  for (wf_nic *nic = rdma->nics; nic != rdma->nics + rdma->settings.nic_count; nic++) {
    if (events_are_due) wf_take_events(rdma, nic);
    if (nic->lost) continue;
    count += wf_receive_batch(rdma, nic, sink, now);
    if (nic->requests_left != rdma->settings.requests) wf_reap(rdma, nic);
  }
  if (count && rdma->placing) wf_family.placing->after_poll(rdma, sink, now);
  for (uint32_t i = 0; i < rdma->receipt_count; i++)
    sink->sent(sink, rdma->receipts[i].peer, rdma->receipts[i].token, now);
  count += rdma->receipt_count;
  rdma->receipt_count = 0;
  rdma->dry = !count;
  return count;
}
