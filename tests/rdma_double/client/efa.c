// EFA's rules, by their numbers in verbs/rules.h.
#include "client.h"

SCENARIO(efa_1_types) {
  open_ends(SRD);
  CHECK(make_qp(&a));
  REFUSED(ibv_create_qp_ex(a.context, &a.init), EOPNOTSUPP);
  for (a.init.qp_type = IBV_QPT_RC; a.init.qp_type <= IBV_QPT_UC; a.init.qp_type++) REFUSED(make_qp(&a), EOPNOTSUPP);
  REFUSED(ibv_create_srq(a.pd, &(struct ibv_srq_init_attr){.attr = {1, 1, 0}}), EOPNOTSUPP);
  REFUSED(ibv_alloc_mw(a.pd, IBV_MW_TYPE_2), EOPNOTSUPP);
  struct ibv_cq_init_attr_ex stamped = {.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  REFUSED(ibv_create_cq_ex(a.context, &stamped), EOPNOTSUPP);
  b.init.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
  REFUSED(make_qp(&b), EOPNOTSUPP);
}

SCENARIO(efa_2_one_packet) {
  pair(SRD);
  struct ibv_port_attr port;
  CHECK(!ibv_query_port(a.context, 1, &port) && port.active_mtu == IBV_MTU_4096 && port.max_msg_sz == 8928);
  CHECK(!post_receive(&b, 0, MEMORY) && !post_send(&a, 0, 8928, SIGNALED));
  CHECK(next(&b).byte_len == 8928 && !next(&a).status);
  CHECK(!post_send(&a, 0, 8929, SIGNALED) && next(&a).status == IBV_WC_LOC_LEN_ERR);
}

SCENARIO(efa_3_entries_and_inline) {
  pair(SRD);
  struct ibv_sge sges[] = {entry(&a, 0, 1), entry(&a, 1, 1), entry(&a, 2, 1)};
  CHECK(post(&a, (struct ibv_send_wr){0, NULL, sges, 3, IBV_WR_SEND, .send_flags = SIGNALED}) == EINVAL);
  CHECK(post_send(&a, 0, 33, SIGNALED | IBV_SEND_INLINE) == EINVAL &&
        !post_send(&a, 0, 32, SIGNALED | IBV_SEND_INLINE));
  a.init.cap.max_send_sge = 3;
  b.init.cap.max_inline_data = 33;
  REFUSED(make_qp(&a), EINVAL);
  REFUSED(make_qp(&b), EINVAL);
}

SCENARIO(efa_4_flags) {
  pair(IBV_QPT_UD);
  CHECK(post_send(&a, 0, 1, 0) == EINVAL && post_send(&a, 0, 1, SIGNALED | IBV_SEND_SOLICITED) == EINVAL);
}

SCENARIO(efa_5_depths) {
  pair(IBV_QPT_UD);
  for (int i = 0; i < 128; i++) CHECK(!post_receive(&b, i, 64) && !post_send(&a, i, 1, SIGNALED));
  CHECK(post_receive(&b, 0, 64) == ENOMEM);
  for (int i = 0; i < 128; i++) next(&b);
  CHECK(post_send(&a, 0, 1, SIGNALED) == ENOMEM);
  next(&a);
  CHECK(!post_send(&a, 0, 1, SIGNALED) && post_send(&a, 0, 1, SIGNALED) == ENOMEM);
}

SCENARIO(efa_6_states) {
  open_ends(SRD);
  CHECK(make_qp(&a) && post_receive(&a, 0, 1) == EINVAL && move_to(&a, IBV_QPS_RTR, 0, 0) == EINVAL);
  CHECK(move_to(&a, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS, 0) == EOPNOTSUPP);
  CHECK(move_to(&a, IBV_QPS_INIT, 0, IBV_QP_QKEY) == EINVAL);
  a.attr.qkey = 0x80000000;
  CHECK(move_to(&a, IBV_QPS_INIT, 0, 0) == EPERM);
}

SCENARIO(efa_6_privileged_qkey) {
  pair(SRD);
  a.attr.qkey = 0x80000000;
  post_send(&a, 0, 1, SIGNALED);
}

SCENARIO(efa_7_handles) {
  open_ends(SRD);
  struct ibv_ah_attr route = route_to(&a, &b);
  CHECK(ibv_query_gid(a.context, 1, 1, &(union ibv_gid){0}));
  for (int i = 0; i < 256; i++) CHECK(ibv_create_ah(a.pd, &route));
  REFUSED(ibv_create_ah(a.pd, &route), ENOMEM);
}

SCENARIO(efa_7_flow_label) {
  open_ends(SRD);
  a.attr.ah_attr.grh.flow_label = 1;
  connect_ends();
}

SCENARIO(efa_8_prefix) {
  for (int prefix = 0; prefix <= 40; prefix += 40) {
    pair(prefix ? IBV_QPT_UD : SRD);
    a.memory[0] = 7;
    CHECK(!post_receive(&b, 0, 41) && !post_send(&a, 0, 1, SIGNALED));
    struct ibv_wc wc = next(&b);
    CHECK(wc.byte_len == prefix + 1U && !(wc.wc_flags & IBV_WC_GRH) && b.memory[prefix] == 7);
    CHECK(!memchr(b.memory, 0, prefix));
  }
}

// A short detour may end before the next packet leaves, so this sends until it has seen both kinds of disorder.
SCENARIO(efa_9_reliable_and_unordered) {
  pair(SRD);
  for (bool delivered = false, completed = false; !delivered || !completed;) {
    uint64_t seen = 0;
    for (int i = 0; i < 64; i++) CHECK(!post_receive(&b, i, 1));
    for (int i = 0; i < 64; i++) CHECK(!post_send(&a, i, 1, SIGNALED));
    for (uint32_t i = 0; i < 64; i++) {
      struct ibv_wc received = next(&b), sent = next(&a);
      CHECK(!received.status && !sent.status);
      seen |= 1ULL << received.imm_data;
      delivered |= received.imm_data != i;
      completed |= sent.wr_id != received.imm_data;
    }
    CHECK(seen == UINT64_MAX);
  }
}

SCENARIO(efa_9_remote_errors) {
  open_ends(SRD);
  a.attr.rnr_retry = 0;
  connect_ends();
  CHECK(!post_send(&a, 0, 1, SIGNALED) && next(&a).status == IBV_WC_RNR_RETRY_EXC_ERR);
  CHECK(!post_receive(&b, 0, 1) && !post_send(&a, 0, 1, SIGNALED) && !next(&a).status);
  CHECK(!ibv_destroy_qp(b.qp) && !post_send(&a, 0, 1, SIGNALED) && next(&a).status == IBV_WC_REM_INV_RD_REQ_ERR);
}

SCENARIO(efa_9_no_rnr_retry) {
  open_ends(SRD);
  CHECK(make_qp(&a) && !move_to(&a, IBV_QPS_INIT, 0, 0) && !move_to(&a, IBV_QPS_RTR, 0, 0));
  move_to(&a, IBV_QPS_RTS, 0, IBV_QP_RNR_RETRY);
}

static int read_from(const struct ibv_mr *source, size_t entries) {
  struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(a.qp);
  ibv_wr_start(ex);
  ex->wr_flags = SIGNALED;
  ibv_wr_rdma_read(ex, source->rkey, (uintptr_t)source->addr);
  ibv_wr_set_sge_list(ex, entries, (struct ibv_sge[]){entry(&a, 0, MEMORY), entry(&a, 0, 0)});
  ibv_wr_set_ud_addr(ex, a.ah, a.peer_qpn, QKEY);
  return ibv_wr_complete(ex);
}

SCENARIO(efa_10_rdma) {
  open_ends(IBV_QPT_UD);
  a.init.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
  b.init.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE;
  REFUSED(make_qp(&a), EOPNOTSUPP);
  a.init.qp_type = b.init.qp_type = IBV_QPT_DRIVER;
  REFUSED(make_qp(&b), EOPNOTSUPP);
  REFUSED(ibv_reg_mr(b.pd, b.memory, 1, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE), EOPNOTSUPP);
  b.init.send_ops_flags = 0;
  connect_ends();
  struct ibv_mr *source = ibv_reg_mr(b.pd, memset(b.memory, 7, MEMORY), MEMORY, IBV_ACCESS_REMOTE_READ);
  CHECK(post(&a, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ, .send_flags = SIGNALED}) == EINVAL);
  CHECK(read_from(source, 2) == EINVAL);
  CHECK(!read_from(source, 1) && !next(&a).status && !memcmp(a.memory, b.memory, MEMORY));
  CHECK(!ibv_destroy_ah(b.ah) && !read_from(source, 1) && next(&a).status == IBV_WC_REM_OP_ERR);
}

SCENARIO(efa_10_not_asked_for) {
  pair(SRD);
  read_from(b.mr, 1);
}

SCENARIO(efa_11_undrained) {
  pair(IBV_QPT_UD);
  CHECK(!post_receive(&b, 0, 64) && !post_send(&a, 0, 1, SIGNALED) && !next(&b).status && !ibv_destroy_qp(a.qp));
  CHECK(ibv_poll_cq(a.cq, 1, &(struct ibv_wc){0}) == -EINVAL);
}

// The second device is not EFA.
SCENARIO(efa_12_identity) {
  open_ends(SRD);
  struct efadv_device_attr efa;
  struct ibv_device_attr attr;
  CHECK(!efadv_query_device(a.context, &efa, sizeof efa) && efa.inline_buf_size == 32);
  CHECK(!ibv_query_device(a.context, &attr) && attr.vendor_id == 0x1d0f);
  CHECK(efadv_query_device(b.context, &efa, sizeof efa) == EOPNOTSUPP);
  REFUSED(make_qp(&b), EOPNOTSUPP);
}
