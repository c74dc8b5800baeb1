// ibv_start_poll and its readers, and the NIC's clock.
#include "objects.h"

// It has its own origin, so that it cannot pass for the host's.
static uint64_t ticks(const device *nic, int64_t time) {
  __int128 elapsed = (__int128)time * nic->clock_khz * (1000000 + nic->drift_ppm) / 1000000000000;
  return ((uint64_t)elapsed + 0x123456789ab * (nic->index + 1)) & UINT64_MAX >> (64 - nic->clock_bits);
}

// As on mlx5, the ticks are all in `tv_nsec`.
int query_clock(struct ibv_context *owner, struct ibv_values_ex *values) {
  const device *nic = CONTEXT(owner)->base.nic;
  if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) return EINVAL;
  if (values->comp_mask) values->raw_clock = (struct timespec){.tv_nsec = ticks(nic, now_ns())};
  count(nic, COUNT_CLOCK_READS, 1);
  return 0;
}

static completion_queue *polled(struct ibv_cq_ex *ex, const char *caller) {
  completion_queue *cq = CQ(ibv_cq_ex_to_cq(ex));
  if (!cq->polling) violation("protocol", "ibv_%s was called without a successful ibv_start_poll.", caller);
  return cq;
}

static int advance(completion_queue *cq) {
  int error = take_completion(cq, &cq->current);
  if (error) return error;
  cq->ex.status = cq->current.wc.status;
  cq->ex.wr_id = cq->current.wc.wr_id;
  return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr) {
  if (attr->comp_mask) return EINVAL;
  LOCKED;
  completion_queue *cq = CQ(ibv_cq_ex_to_cq(ex));
  if (cq->polling && pthread_equal(cq->poller, pthread_self()))
    violation("protocol", "ibv_start_poll was called again before ibv_end_poll.");
  while (cq->polling) {
    unlock_nic(NULL);
    sched_yield();
    lock_nic();
  }
  run_nic_for_poll();
  int error = advance(cq);
  cq->polling = !error;
  cq->poller = pthread_self();
  return error;
}

static int next_poll(struct ibv_cq_ex *ex) {
  LOCKED;
  return advance(polled(ex, __func__));
}

static void end_poll(struct ibv_cq_ex *ex) {
  LOCKED;
  polled(ex, __func__)->polling = false;
}

static const completion *current(struct ibv_cq_ex *ex, uint64_t field, const char *caller) {
  completion_queue *cq = polled(ex, caller);
  if (field & ~cq->fields) violation("protocol", "ibv_wc_%s needs a field that `wc_flags` did not ask for.", caller);
  return &cq->current;
}

#define READER(type, name, field)                                                                                      \
  static type read_##name(struct ibv_cq_ex *ex) { return current(ex, field, __func__)->wc.name; }
READER(enum ibv_wc_opcode, opcode, 0)
READER(uint32_t, vendor_err, 0)
READER(unsigned, wc_flags, 0)
READER(uint32_t, byte_len, IBV_WC_EX_WITH_BYTE_LEN)
READER(__be32, imm_data, IBV_WC_EX_WITH_IMM)
READER(uint32_t, qp_num, IBV_WC_EX_WITH_QP_NUM)
READER(uint32_t, src_qp, IBV_WC_EX_WITH_SRC_QP)
READER(uint32_t, slid, IBV_WC_EX_WITH_SLID)
READER(uint8_t, sl, IBV_WC_EX_WITH_SL)
READER(uint8_t, dlid_path_bits, IBV_WC_EX_WITH_DLID_PATH_BITS)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex) {
  const completion *entry = current(ex, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP, __func__);
  const device *nic = (device *)ex->context->device;
  count(nic, COUNT_TIMESTAMPS_READ, 1);
  return ticks(nic, entry->time);
}

struct ibv_cq_ex *create_cq_ex(struct ibv_context *owner, struct ibv_cq_init_attr_ex *attr) {
  LOCKED;
  uint64_t offered = IBV_WC_STANDARD_FLAGS;
  if (CONTEXT(owner)->base.nic->clock_khz) offered |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
  if (attr->wc_flags & ~offered || attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) return fail(EOPNOTSUPP);
  if (attr->comp_mask && attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) return fail(EOPNOTSUPP);
  completion_queue *cq = make_cq(owner, attr->cqe, attr->cq_context, attr->channel, attr->comp_vector);
  if (!cq) return NULL;
  cq->fields = attr->wc_flags;
  struct ibv_cq_ex *ex = &cq->ex;
  ex->start_poll = start_poll;
  ex->next_poll = next_poll;
  ex->end_poll = end_poll;
  ex->read_opcode = read_opcode;
  ex->read_vendor_err = read_vendor_err;
  ex->read_wc_flags = read_wc_flags;
  ex->read_byte_len = read_byte_len;
  ex->read_imm_data = read_imm_data;
  ex->read_qp_num = read_qp_num;
  ex->read_src_qp = read_src_qp;
  ex->read_slid = read_slid;
  ex->read_sl = read_sl;
  ex->read_dlid_path_bits = read_dlid_path_bits;
  ex->read_completion_ts = read_completion_ts;
  return ex;
}
