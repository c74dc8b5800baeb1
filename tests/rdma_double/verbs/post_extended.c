// ibv_wr_*. A chain is posted whole or not at all.
#include "objects.h"

static queue_pair *building(struct ibv_qp_ex *ex) {
  queue_pair *qp = QP(&ex->qp_base);
  if (qp->builder != pthread_self()) violation("protocol", "An ibv_wr_* call came without ibv_wr_start.");
  return qp;
}

static request *latest(queue_pair *qp) {
  if (TAILQ_EMPTY(&qp->draft)) violation("protocol", "An ibv_wr_set_* call came before its operation.");
  return TAILQ_LAST(&qp->draft, request_list);
}

static void start(struct ibv_qp_ex *ex) {
  queue_pair *qp = QP(&ex->qp_base);
  if (qp->builder == pthread_self()) violation("protocol", "ibv_wr_start was called twice.");
  pthread_mutex_lock(&qp->building);
  qp->builder = pthread_self();
  qp->draft_error = 0;
}

static void stop(struct ibv_qp_ex *ex) {
  queue_pair *qp = building(ex);
  free_requests(&qp->draft);
  qp->builder = 0;
  pthread_mutex_unlock(&qp->building);
}

static int finish(struct ibv_qp_ex *ex) {
  LOCKED;
  queue_pair *qp = building(ex);
  int error = qp->draft_error;
  uint32_t length = 0;
  for (request *each = TAILQ_FIRST(&qp->draft); each && !error; each = TAILQ_NEXT(each, link)) {
    if (!each->has_data) violation("protocol", "A request was given no data, not even an empty list.");
    error = check_request(qp, each, length++);
  }
  if (!error) {
    count(qp->base.nic, COUNT_EXTENDED_REQUESTS, length);
    submit(qp, &qp->draft);
  }
  stop(ex);
  return error;
}

static void add(struct ibv_qp_ex *ex, uint64_t permission, frame head) {
  queue_pair *qp = building(ex);
  if (!(qp->send_ops & permission))
    violation(qp->base.nic->efa && head.op != OP_SEND ? "EFA 10" : "protocol",
              "An operation was used that `send_ops_flags` did not ask for.");
  request *draft = new_request(ex->wr_id, ex->wr_flags, head.op);
  draft->head = head;
  TAILQ_INSERT_TAIL(&qp->draft, draft, link);
}

static void add_send(struct ibv_qp_ex *ex) { add(ex, IBV_QP_EX_WITH_SEND, (frame){.op = OP_SEND}); }

static void add_send_imm(struct ibv_qp_ex *ex, __be32 immediate) {
  add(ex, IBV_QP_EX_WITH_SEND_WITH_IMM, (frame){.op = OP_SEND, .has_immediate = true, .immediate = immediate});
}

static void add_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address) {
  add(ex, IBV_QP_EX_WITH_RDMA_WRITE, (frame){.op = OP_WRITE, .rkey = rkey, .address = address});
}

static void add_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, __be32 immediate) {
  add(ex, IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
      (frame){.op = OP_WRITE, .rkey = rkey, .address = address, .has_immediate = true, .immediate = immediate});
}

static void add_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address) {
  add(ex, IBV_QP_EX_WITH_RDMA_READ, (frame){.op = OP_READ, .rkey = rkey, .address = address});
}

static void set_address(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t number, uint32_t qkey) {
  if (!is_datagram(ex->qp_base.qp_type)) violation("protocol", "A connected queue pair was given a datagram address.");
  request *draft = latest(building(ex));
  draft->ah = AH(ah);
  draft->head.to_qpn = number;
  draft->head.qkey = qkey;
}

static void set_data(struct ibv_qp_ex *ex, const struct ibv_sge *sges, size_t size, bool inlined) {
  queue_pair *qp = building(ex);
  if (qp->draft_error) return;
  if (latest(qp)->has_data) violation("protocol", "A request was given its data twice.");
  qp->draft_error = (inlined ? set_inline : set_entries)(qp, latest(qp), sges, size);
}

static void set_sge_list(struct ibv_qp_ex *ex, size_t size, const struct ibv_sge *sges) {
  set_data(ex, sges, size, false);
}

static void set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length) {
  set_data(ex, &(struct ibv_sge){address, length, lkey}, 1, false);
}

static void set_inline_list(struct ibv_qp_ex *ex, size_t size, const struct ibv_data_buf *buffers) {
  struct ibv_sge sges[MAX_SGE];
  require(size <= MAX_SGE, "take so many inline buffers");
  for (size_t i = 0; i < size; i++) sges[i] = (struct ibv_sge){(uintptr_t)buffers[i].addr, buffers[i].length, 0};
  set_data(ex, sges, size, true);
}

static void set_inline_data(struct ibv_qp_ex *ex, void *bytes, size_t length) {
  set_inline_list(ex, 1, &(struct ibv_data_buf){bytes, length});
}

void offer_builders(struct ibv_qp_ex *ex) {
  ex->wr_start = start;
  ex->wr_complete = finish;
  ex->wr_abort = stop;
  ex->wr_send = add_send;
  ex->wr_send_imm = add_send_imm;
  ex->wr_rdma_write = add_write;
  ex->wr_rdma_write_imm = add_write_imm;
  ex->wr_rdma_read = add_read;
  ex->wr_set_ud_addr = set_address;
  ex->wr_set_sge = set_sge;
  ex->wr_set_sge_list = set_sge_list;
  ex->wr_set_inline_data = set_inline_data;
  ex->wr_set_inline_data_list = set_inline_list;
}
