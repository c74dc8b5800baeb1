// Each of these ends in a violation.
#include "client.h"

SCENARIO(cq_overflow) {
  open_ends(IBV_QPT_UD);
  a.cq = ibv_create_cq(a.context, 1, NULL, NULL, 0);
  connect_ends();
  CHECK(!post_send(&a, 0, 1, SIGNALED) && !post_send(&a, 1, 1, SIGNALED));
  for (;;) settle();
}

static void send_one(uint32_t size) {
  CHECK(!post_receive(&b, 0, MEMORY) && !post_send(&a, 0, size, SIGNALED) && !next(&b).status);
}

SCENARIO(never_signalled) {
  pair(IBV_QPT_UC);
  for (int i = 0; i <= 100; i++) post_send(&a, i, 1, 0);
}

SCENARIO(path_mtu_over_port) {
  open_ends(IBV_QPT_UC);
  b.attr.path_mtu = IBV_MTU_2048;
  connect_ends();
}

SCENARIO(unequal_path_mtus) {
  open_ends(IBV_QPT_RC);
  b.attr.path_mtu = IBV_MTU_512;
  connect_ends();
  send_one(513);
}

SCENARIO(large_datagram) {
  pair(IBV_QPT_UD);
  send_one(1025);
}

SCENARIO(wrong_qkey) {
  pair(IBV_QPT_UD);
  a.attr.qkey++;
  send_one(1);
}

SCENARIO(no_lid) {
  open_ends(IBV_QPT_UD);
  ibv_create_ah(a.pd, &(struct ibv_ah_attr){.port_num = 1});
}

SCENARIO(uc_out_of_bounds) {
  pair(IBV_QPT_UC);
  b.mr = ibv_reg_mr(b.pd, b.memory, 99, b.attr.qp_access_flags);
  CHECK(!post_receive(&b, 0, 0) && !post_write(0, 100) && !next(&b).status);
}

SCENARIO(early_deregistration) {
  pair(IBV_QPT_RC);
  CHECK(!post_write(0, 1) && !ibv_dereg_mr(a.mr));
}

SCENARIO(use_after_destroy) {
  pair(IBV_QPT_UC);
  CHECK(!ibv_destroy_qp(a.qp) && !post_write(0, 1));
}

SCENARIO(unacknowledged_event) {
  pair(IBV_QPT_UC);
  CHECK(!ibv_req_notify_cq(a.cq, 0) && !post_write(0, 1) && !ibv_get_cq_event(a.channel, &a.cq, &(void *){NULL}));
  CHECK(!ibv_destroy_qp(a.qp) && !ibv_destroy_cq(a.cq));
}

SCENARIO(end_without_start) {
  open_ends(IBV_QPT_UC);
  struct ibv_cq_ex *cq = ibv_create_cq_ex(a.context, &(struct ibv_cq_init_attr_ex){.cqe = 1});
  CHECK(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) == ENOENT);
  ibv_end_poll(cq);
}

SCENARIO(field_not_asked_for) {
  open_ends(IBV_QPT_UC);
  struct ibv_cq_ex *cq = ibv_create_cq_ex(a.context, &(struct ibv_cq_init_attr_ex){.cqe = 1});
  a.cq = ibv_cq_ex_to_cq(cq);
  connect_ends();
  CHECK(!post_write(0, 1));
  while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0})) continue;
  ibv_wc_read_qp_num(cq);
}
