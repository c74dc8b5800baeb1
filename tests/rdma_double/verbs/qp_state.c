// The states of a queue pair, and the attributes that each step takes.
#include "objects.h"
#include <stdlib.h>

typedef struct {
  int required, optional;
} masks;

// Returns false if there is no such step. SQD and alternate paths are not offered.
static bool masks_for(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to, masks *found) {
  bool datagram = is_datagram(type), rc = type == IBV_QPT_RC;
  int guard = datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS, place = IBV_QP_PKEY_INDEX | IBV_QP_PORT | guard;
  int running = IBV_QP_CUR_STATE | guard | (rc ? IBV_QP_MIN_RNR_TIMER : 0);
  *found = (masks){0};
  if (to == IBV_QPS_INIT && from == IBV_QPS_RESET) {
    found->required = place;
  } else if (to == IBV_QPS_INIT && from == IBV_QPS_INIT) {
    found->optional = place;
  } else if (to == IBV_QPS_RTR && from == IBV_QPS_INIT) {
    if (!datagram) found->required = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (rc) found->required |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    found->optional = IBV_QP_PKEY_INDEX | guard;
  } else if (to == IBV_QPS_RTS && from == IBV_QPS_RTR) {
    found->required = IBV_QP_SQ_PSN;
    if (rc) found->required |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    found->optional = running | (type == IBV_QPT_DRIVER ? IBV_QP_RNR_RETRY : 0);
  } else if (to == IBV_QPS_RTS && from == IBV_QPS_RTS) {
    found->optional = running;
  } else {
    return to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET);
  }
  return true;
}

static int check_step(const queue_pair *qp, const struct ibv_qp_attr *attr, int mask, enum ibv_qp_state to) {
  const device *nic = qp->base.nic;
  int efa_takes = IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                  IBV_QP_QKEY | IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY;
  masks step;
  if (shared(nic)->failed) return EIO;
  if (mask & IBV_QP_PORT && !port_of(nic, attr->port_num)) return EINVAL;
  if (mask & IBV_QP_QKEY && attr->qkey >> 31) return EPERM; // The kernel keeps these for the privileged.
  if (nic->efa && mask & ~efa_takes) return EOPNOTSUPP;
  if (!masks_for(qp->ibv.qp_type, qp->state, to, &step)) return EINVAL;
  if (step.required & ~mask || mask & ~(step.required | step.optional | IBV_QP_STATE)) return EINVAL;
  if (mask & IBV_QP_PKEY_INDEX && attr->pkey_index) return nic->efa ? EOPNOTSUPP : EINVAL;
  if (mask & IBV_QP_AV && attr->ah_attr.port_num != qp->attr.port_num) return EINVAL;
  if (mask & IBV_QP_PATH_MTU && (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096)) return EINVAL;
  if ((mask & IBV_QP_TIMEOUT && attr->timeout > 31) || (mask & IBV_QP_RETRY_CNT && attr->retry_cnt > 7) ||
      (mask & IBV_QP_RNR_RETRY && attr->rnr_retry > 7) || (mask & IBV_QP_MIN_RNR_TIMER && attr->min_rnr_timer > 31) ||
      (mask & IBV_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > 16) ||
      (mask & IBV_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > 16))
    return EINVAL;
  if (mask & IBV_QP_PATH_MTU && mtu_bytes(attr->path_mtu) > nic->ports[qp->attr.port_num].mtu)
    violation("mtu", "A path MTU of %u is over the port's %u.", mtu_bytes(attr->path_mtu),
              nic->ports[qp->attr.port_num].mtu);
  if (qp->ibv.qp_type == IBV_QPT_DRIVER && mask & IBV_QP_SQ_PSN && !(mask & IBV_QP_RNR_RETRY))
    violation("EFA 9", "An SRD queue pair went to RTS without `rnr_retry`, whose default is undefined.");
  return 0;
}

static void store(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask) {
  if (mask & IBV_QP_PORT) to->port_num = from->port_num;
  if (mask & IBV_QP_QKEY) to->qkey = from->qkey;
  if (mask & IBV_QP_ACCESS_FLAGS) to->qp_access_flags = from->qp_access_flags;
  if (mask & IBV_QP_AV) to->ah_attr = from->ah_attr;
  if (mask & IBV_QP_PATH_MTU) to->path_mtu = from->path_mtu;
  if (mask & IBV_QP_DEST_QPN) to->dest_qp_num = from->dest_qp_num;
  if (mask & IBV_QP_RQ_PSN) to->rq_psn = from->rq_psn & 0xffffff;
  if (mask & IBV_QP_SQ_PSN) to->sq_psn = from->sq_psn & 0xffffff;
  if (mask & IBV_QP_TIMEOUT) to->timeout = from->timeout;
  if (mask & IBV_QP_RETRY_CNT) to->retry_cnt = from->retry_cnt;
  if (mask & IBV_QP_RNR_RETRY) to->rnr_retry = from->rnr_retry;
  if (mask & IBV_QP_MIN_RNR_TIMER) to->min_rnr_timer = from->min_rnr_timer;
  if (mask & IBV_QP_MAX_QP_RD_ATOMIC) to->max_rd_atomic = from->max_rd_atomic;
  if (mask & IBV_QP_MAX_DEST_RD_ATOMIC) to->max_dest_rd_atomic = from->max_dest_rd_atomic;
}

static void record(const queue_pair *qp) {
  const struct ibv_qp_attr *attr = &qp->attr;
  enum ibv_qp_type type = qp->ibv.qp_type;
  const char *name = type == IBV_QPT_RC ? "rc" : type == IBV_QPT_UC ? "uc" : type == IBV_QPT_UD ? "ud" : "srd";
  char way[384];
  describe_route(qp->base.nic, &qp->route, way, sizeof way);
  log_line("qp\t%u %p\t{%s,\"type\":\"%s\",\"number\":%u,\"mtu\":%u,\"sendDepth\":%u,\"receiveDepth\":%u,"
           "\"inline\":%u,\"srq\":%s,\"timeout\":%u,\"retries\":%u,\"rnrRetries\":%u}\n",
           self, (const void *)qp, way, name, qp->ibv.qp_num, attr->path_mtu ? mtu_bytes(attr->path_mtu) : 0,
           attr->cap.max_send_wr, qp->receives->depth, attr->cap.max_inline_data, qp->ibv.srq ? "true" : "false",
           attr->timeout, attr->retry_cnt, attr->rnr_retry);
}

// Drops all work, with no completions.
void clear_qp(queue_pair *qp) {
  forget_completions(qp->ibv.send_cq, qp);
  forget_completions(qp->ibv.recv_cq, qp);
  free_requests(&qp->unsent);
  free_requests(&qp->unanswered);
  drop_waiting(qp);
  if (qp->filling) qp->receives->used--;
  free(qp->filling);
  qp->filling = NULL;
  for (receive *each; (each = take_receive(&qp->own));) free(each);
  qp->used = qp->unreported = qp->own.used = 0;
  qp->silent = false;
  qp->attr = (struct ibv_qp_attr){.cap = qp->attr.cap};
  qp->state = IBV_QPS_RESET;
}

// Enters the error state, and flushes all work.
void break_qp(queue_pair *qp) {
  int64_t now = now_ns();
  struct ibv_wc flushed = {.status = IBV_WC_WR_FLUSH_ERR};
  bool entering = qp->state != IBV_QPS_ERR;
  qp->state = IBV_QPS_ERR;
  while (!TAILQ_EMPTY(&qp->unanswered)) finish_request(qp, TAILQ_FIRST(&qp->unanswered), flushed.status, now);
  while (!TAILQ_EMPTY(&qp->unsent)) finish_request(qp, TAILQ_FIRST(&qp->unsent), flushed.status, now);
  if (qp->filling) finish_receive(qp, qp->filling, flushed, now, false);
  for (receive *each; (each = take_receive(&qp->own));) finish_receive(qp, each, flushed, now, false);
  if (entering && qp->ibv.srq) raise_qp_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

int ibv_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask) {
  LOCKED;
  queue_pair *qp = QP(ibv);
  enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->state;
  int error = check_step(qp, attr, mask, to);
  if (!error && mask & IBV_QP_AV) error = find_route(qp->base.nic, &attr->ah_attr, &qp->route);
  if (error) return errno = error;
  store(&qp->attr, attr, mask);
  qp->route.attr.port_num = qp->attr.port_num;
  if (to == IBV_QPS_ERR) break_qp(qp);
  if (to == IBV_QPS_RESET) {
    clear_qp(qp);
    count(qp->base.nic, COUNT_QUEUE_PAIRS_RESET, 1);
  }
  ibv->state = qp->state = to;
  if (to == IBV_QPS_RTR || to == IBV_QPS_RTS) record(qp);
  ring_bell(self); // Frames may be waiting for this state.
  return 0;
}

int ibv_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init) {
  LOCKED;
  const queue_pair *qp = QP(ibv);
  int efa_gives =
      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_SQ_PSN | IBV_QP_CAP | IBV_QP_RNR_RETRY;
  if (qp->base.nic->efa && mask & ~efa_gives) return errno = EOPNOTSUPP;
  *attr = qp->attr;
  attr->qp_state = attr->cur_qp_state = qp->state;
  if (mask & IBV_QP_STATE) ibv->state = qp->state;
  *init = (struct ibv_qp_init_attr){ibv->qp_context, ibv->send_cq, ibv->recv_cq,  ibv->srq,
                                    attr->cap,       ibv->qp_type, qp->signal_all};
  return 0;
}
