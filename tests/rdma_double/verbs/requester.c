// The sending half of a queue pair: it reads payloads, cuts them into frames, and completes requests.
#include "objects.h"

enum { STALL_NS = 100000, SRD_PATIENCE_NS = 500000000, FRAMES_PER_TURN = 64 };

void finish_request(queue_pair *qp, request *ended, enum ibv_wc_status status, int64_t time) {
  static const enum ibv_wc_opcode opcodes[] = {IBV_WC_SEND, IBV_WC_RDMA_WRITE, IBV_WC_RDMA_READ};
  TAILQ_REMOVE(ended->sent ? &qp->unanswered : &qp->unsent, ended, link);
  qp->unreported++;
  if (status || ended->flags & IBV_SEND_SIGNALED) {
    struct ibv_wc wc = {.wr_id = ended->wr_id, .status = status, .opcode = opcodes[ended->head.op]};
    wc.byte_len = ended->head.op == OP_READ ? ended->head.total : JUNK;
    complete(qp->ibv.send_cq, (completion){wc, qp, &qp->used, qp->unreported, time}, false);
    qp->unreported = 0;
  }
  free_request(ended);
}

// What goes wrong at an SRD target leaves the queue pair working.
static void fail_request(queue_pair *qp, request *ended, enum ibv_wc_status status, bool remote) {
  finish_request(qp, ended, status, now_ns());
  if (!remote || qp->ibv.qp_type != IBV_QPT_DRIVER) break_qp(qp);
}

static uint32_t packet_size(const queue_pair *qp) {
  const device *nic = qp->base.nic;
  if (nic->efa) return nic->max_message;
  return qp->ibv.qp_type == IBV_QPT_UD ? nic->ports[qp->attr.port_num].mtu : mtu_bytes(qp->attr.path_mtu);
}

static int64_t patience(const queue_pair *qp) {
  if (qp->ibv.qp_type == IBV_QPT_DRIVER) return SRD_PATIENCE_NS;
  return qp->attr.timeout ? (4096LL << qp->attr.timeout) * (qp->attr.retry_cnt + 1) : NEVER / 2;
}

static enum ibv_wc_status check_local(const queue_pair *qp, const request *next) {
  const device *nic = qp->base.nic;
  const frame *head = &next->head;
  if (head->total > (nic->efa && head->op != OP_SEND ? 1 << 30 : nic->max_message)) return IBV_WC_LOC_LEN_ERR;
  if (qp->ibv.qp_type == IBV_QPT_UD && head->total > packet_size(qp))
    violation("mtu", "A datagram of %u bytes is over the port's MTU of %u.", head->total, packet_size(qp));
  unsigned access = head->op == OP_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
  return can_access(qp->ibv.pd, next->sges, next->sge_count, access) ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

static void begin(queue_pair *qp, request *next, int64_t now) {
  static uint64_t serial;
  const device *nic = qp->base.nic, *target = next->route.target;
  frame *head = &next->head;
  head->type = qp->ibv.qp_type;
  head->request = (uint64_t)self << 48 | ++serial;
  head->from_process = self;
  head->from_device = nic->index;
  head->from_port = qp->attr.port_num;
  head->from_qpn = qp->ibv.qp_num;
  head->path = next->route.attr;
  head->solicited = next->flags & IBV_SEND_SOLICITED;
  head->mtu = packet_size(qp);
  head->patience = patience(qp);
  head->rnr_retries = qp->attr.rnr_retry;
  head->psn = qp->attr.sq_psn;
  if (head->qkey >> 31) head->qkey = qp->attr.qkey;
  qp->attr.sq_psn = (head->psn + packets_in(head->total, head->mtu)) & 0xffffff;
  if (target && !shared(target)->failed) {
    head->to_device = target->index;
    head->to_port = next->route.target_port;
    next->process = head->to_qpn < QPN_COUNT ? shared(target)->owners[head->to_qpn] : 0;
    // A live EFA device answers for a queue pair that it lacks, so this process does so on its behalf.
    if (!next->process && head->type == IBV_QPT_DRIVER) next->process = self;
  }
  next->started = true;
  next->arriving = head->op == OP_READ ? 0 : head->total;
  next->vanishes = !next->process;
  if (next->vanishes) count(nic, COUNT_UNDELIVERABLE, 1);
  count(nic, COUNT_PACKETS_SENT, packets_in(next->arriving, head->mtu));
  count(nic, COUNT_BYTES_SENT, next->arriving);
  apply_faults(qp, next, now);
}

// Returns false if the target has no room.
static bool send_frame(const queue_pair *qp, request *next) {
  frame *head = &next->head;
  head->size = least(next->arriving - head->offset, FRAME_PAYLOAD);
  head->last = head->op == OP_READ || head->offset + head->size == head->total;
  head->sent = now_ns();
  frame *slot = reserve_frame(next->process, head->size);
  if (!slot) return next->vanishes = !process_alive(next->process);
  *slot = *head;
  if (next->inlined)
    memcpy(slot + 1, next->inlined + head->offset, head->size);
  else
    copy_entries(qp->ibv.pd, next->sges, head->offset, slot + 1, head->size, false);
  commit_frame(next->process);
  head->offset += head->size;
  return true;
}

static void end(queue_pair *qp, request *next, int64_t now) {
  if (!is_reliable(qp->ibv.qp_type))
    return finish_request(qp, next, IBV_WC_SUCCESS, next->vanishes ? now : next->head.sent);
  TAILQ_REMOVE(&qp->unsent, next, link);
  TAILQ_INSERT_TAIL(&qp->unanswered, next, link);
  next->sent = true;
  if (next->vanishes) next->give_up = now + next->head.patience;
}

int64_t transmit(queue_pair *qp, int64_t now) {
  shared_device *state = shared(qp->base.nic);
  for (int turn = 0; turn < FRAMES_PER_TURN; turn++) {
    request *next = TAILQ_FIRST(&qp->unsent);
    if (!next || state->failed) return NEVER;
    if (!next->started) {
      if (!next->inlined && now < next->posted + config.read_delay) return next->posted + config.read_delay;
      enum ibv_wc_status status = check_local(qp, next);
      // RC completes in order, failures too.
      if (status && qp->ibv.qp_type == IBV_QPT_RC && !TAILQ_EMPTY(&qp->unanswered)) return now + STALL_NS;
      if (++state->operations == qp->base.nic->fail_at) {
        state->failed = true;
        status = IBV_WC_FATAL_ERR;
      }
      if (status) return fail_request(qp, next, status, false), NEVER;
      begin(qp, next, now);
    }
    if (!next->vanishes && !send_frame(qp, next)) return now + STALL_NS;
    if (next->vanishes || next->head.offset == next->arriving) end(qp, next, now);
  }
  return now;
}

void check_timeouts(queue_pair *qp, int64_t now) {
  bool srd = qp->ibv.qp_type == IBV_QPT_DRIVER;
  for (request *each = TAILQ_FIRST(&qp->unanswered), *next; each; each = next) {
    next = srd ? TAILQ_NEXT(each, link) : NULL;
    if (!each->give_up && !process_alive(each->process)) each->give_up = now + each->head.patience;
    if (each->give_up && now >= each->give_up)
      fail_request(qp, each, srd ? IBV_WC_RESP_TIMEOUT_ERR : IBV_WC_RETRY_EXC_ERR, true);
  }
}

static request *find_request(queue_pair *qp, uint64_t serial) {
  for (request *each = TAILQ_FIRST(&qp->unanswered); each; each = TAILQ_NEXT(each, link))
    if (each->head.request == serial) return each;
  // A refusal can come before the last frame has left.
  request *sending = TAILQ_FIRST(&qp->unsent);
  return sending && sending->head.request == serial ? sending : NULL;
}

void take_reply(frame *reply) {
  queue_pair *qp = find_qp(reply->to_device, reply->to_qpn);
  request *asked = qp ? find_request(qp, reply->request) : NULL;
  if (!asked) return;
  if (reply->op == OP_READ_DATA)
    return copy_entries(qp->ibv.pd, asked->sges, reply->offset, reply + 1, reply->size, true);
  // An earlier RC request that gets no answer holds back this one.
  bool blocked =
      qp->ibv.qp_type == IBV_QPT_RC && !TAILQ_EMPTY(&qp->unanswered) && asked != TAILQ_FIRST(&qp->unanswered);
  if (blocked || reply->status == IBV_WC_RETRY_EXC_ERR)
    asked->give_up = asked->head.sent + asked->head.patience;
  else if (reply->status)
    fail_request(qp, asked, reply->status, true);
  else
    finish_request(qp, asked, IBV_WC_SUCCESS, reply->sent);
}
