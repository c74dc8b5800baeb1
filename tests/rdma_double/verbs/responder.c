// The receiving half of a queue pair: whether a frame is taken, made to wait, or refused.
#include "objects.h"
#include <stdlib.h>

// No answer reaches the sender. Or the frame cannot be taken yet, and a reliable sender would repeat it.
#define SILENCE IBV_WC_RETRY_EXC_ERR
#define NOT_READY IBV_WC_RESP_TIMEOUT_ERR
#define NO_RECEIVE IBV_WC_RNR_RETRY_EXC_ERR

frame reply_to(const frame *asked, operation op) {
  return (frame){.op = op,
                 .to_device = asked->from_device,
                 .to_qpn = asked->from_qpn,
                 .request = asked->request,
                 .sent = now_ns()};
}

static void check_mtu(const queue_pair *qp, const frame *arrived) {
  uint32_t packet = least(arrived->total, arrived->mtu), port_mtu = qp->base.nic->ports[arrived->to_port].mtu;
  if (qp->base.nic->efa) return;
  if (packet > port_mtu) violation("mtu", "A packet of %u bytes reached a port whose MTU is %u.", packet, port_mtu);
  uint32_t path_mtu = mtu_bytes(qp->attr.path_mtu);
  if (arrived->type != IBV_QPT_UD && path_mtu != arrived->mtu && arrived->total > least(path_mtu, arrived->mtu))
    violation("mtu", "The ends of a connection have path MTUs of %u and %u.", arrived->mtu, path_mtu);
}

static bool in_sequence(const queue_pair *qp, const frame *arrived) {
  return arrived->psn == qp->attr.rq_psn && arrived->from_qpn == qp->attr.dest_qp_num &&
         qp->route.target == &config.devices[arrived->from_device];
}

static enum ibv_wc_status admit(queue_pair *qp, frame *arrived) {
  bool srd = arrived->type == IBV_QPT_DRIVER;
  enum ibv_wc_status absent = srd ? IBV_WC_REM_INV_RD_REQ_ERR : SILENCE;
  if (world->devices[arrived->to_device].failed) return SILENCE;
  if (!qp || qp->ibv.qp_type != arrived->type || qp->state == IBV_QPS_ERR) return absent;
  bool ready = qp->state >= IBV_QPS_RTR, ordered = arrived->type != IBV_QPT_RC || in_sequence(qp, arrived);
  // The worst case for a held write: it comes just as the queue pair is ready again, and fits its sequence.
  if (arrived->held && arrived->op == OP_WRITE && !ready) return place_write(qp, arrived);
  if (!ready) return arrived->type == IBV_QPT_RC ? NOT_READY : absent;
  if (qp->attr.port_num != arrived->to_port || (!ordered && !arrived->held)) return absent;
  if (is_datagram(arrived->type) && arrived->qkey != qp->attr.qkey) {
    if (srd || qp->base.nic->reuse_numbers) return absent;
    violation("qkey", "A datagram with the qkey %#x reached a queue pair with %#x.", arrived->qkey, qp->attr.qkey);
  }
  check_mtu(qp, arrived);
  if (srd && arrived->op != OP_SEND && !has_handle_for(qp->ibv.pd, arrived->from_device)) return IBV_WC_REM_OP_ERR;
  enum ibv_wc_status status = arrived->op == OP_SEND    ? place_send(qp, arrived)
                              : arrived->op == OP_WRITE ? place_write(qp, arrived)
                                                        : serve_read(qp, arrived);
  if (!status && arrived->last && ordered)
    qp->attr.rq_psn = (arrived->psn + packets_in(arrived->total, arrived->mtu)) & 0xffffff;
  return status;
}

static void settle(queue_pair *qp, const frame *arrived, enum ibv_wc_status status) {
  static uint64_t spare_random;
  const device *nic = &config.devices[arrived->to_device];
  bool written = !status || status == NO_RECEIVE;
  if (arrived->held && arrived->op == OP_WRITE && !arrived->offset)
    count(&config.devices[arrived->from_device], written ? COUNT_HELD_LANDED : COUNT_HELD_SHUT_OUT, 1);
  if (status == SILENCE && !arrived->offset) count(nic, COUNT_UNDELIVERABLE, 1);
  if (status && qp) qp->refused = arrived->request;
  if (!status) {
    count(nic, COUNT_PACKETS_RECEIVED, packets_in(arrived->size, arrived->mtu));
    count(nic, COUNT_BYTES_RECEIVED, arrived->size);
    if (arrived->last && arrived->op == OP_WRITE) count(nic, COUNT_WRITES_LANDED, 1);
  }
  if (!is_reliable(arrived->type) || (!status && !arrived->last)) return;
  frame ack = reply_to(arrived, OP_ACK);
  ack.status = status;
  if (arrived->type == IBV_QPT_DRIVER) ack.due = detour(nic, qp ? &qp->reply_random : &spare_random, ack.sent);
  send_reply(arrived->from_process, &ack, NULL);
}

// The time between repeats that `min_rnr_timer` asks for: 10 us, 20, 30, 40, 60, 80, and so on. 0 is the longest.
static int64_t rnr_interval(const queue_pair *qp) {
  int code = qp->ibv.qp_type == IBV_QPT_DRIVER ? 12 : qp->attr.min_rnr_timer ? qp->attr.min_rnr_timer : 32;
  return code == 1 ? 10000 : (code % 2 ? 30000LL : 20000LL) << (code / 2 - 1);
}

// Returns false if the frame has to wait.
static bool attempt(queue_pair *qp, frame *arrived, int64_t now, bool first_time) {
  if (qp && qp->refused == arrived->request) return true;
  enum ibv_wc_status status = admit(qp, arrived);
  if (status == NO_RECEIVE && first_time) count(&config.devices[arrived->to_device], COUNT_NO_RECEIVE, 1);
  if (status == NO_RECEIVE && is_reliable(arrived->type) &&
      (arrived->rnr_retries == 7 || now < arrived->sent + arrived->rnr_retries * rnr_interval(qp)))
    return false;
  if (status == NOT_READY && now < arrived->sent + arrived->patience) return false;
  settle(qp, arrived, status == NOT_READY ? SILENCE : status);
  return true;
}

void take_request(frame *arrived, int64_t now) {
  queue_pair *qp = find_qp(arrived->to_device, arrived->to_qpn);
  if (qp) retry_waiting(qp, now);
  if (((!qp || TAILQ_EMPTY(&qp->waiting)) && attempt(qp, arrived, now, true)) || !qp) return;
  parked *copy = park(arrived, arrived + 1);
  TAILQ_INSERT_TAIL(&qp->waiting, copy, link);
  mark_busy(qp);
}

// With no queue pair to take them, each is refused.
static void empty_waiting(queue_pair *owner, queue_pair *taker, int64_t now) {
  for (parked *each = TAILQ_FIRST(&owner->waiting), *next; each; each = next) {
    if (!attempt(taker, &each->frame, now, false)) return;
    next = TAILQ_NEXT(each, link);
    TAILQ_REMOVE(&owner->waiting, each, link);
    free(each);
  }
}

void retry_waiting(queue_pair *qp, int64_t now) { empty_waiting(qp, qp, now); }
void drop_waiting(queue_pair *qp) { empty_waiting(qp, NULL, now_ns()); }
