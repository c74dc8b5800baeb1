#include "client.h"
#include <stdio.h>
#include <unistd.h>

end a, b;

static struct {
  const char *name;
  void (*run)(void);
} scenarios[128];
static int scenario_count;

void add_scenario(const char *name, void (*run)(void)) {
  scenarios[scenario_count].name = name;
  scenarios[scenario_count++].run = run;
}

void check(bool passed, const char *text, const char *file, int line) {
  if (passed) return;
  fprintf(stderr, "%s:%d: %s (errno %d)\n", file, line, text, errno);
  exit(1);
}

int main(int count, char **arguments) {
  alarm(30);
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int i = 0; count == 2 && i < scenario_count; i++)
    if (!strcmp(arguments[1], scenarios[i].name)) return scenarios[i].run(), 0;
  return 2;
}

void open_end(end *self, int index, int type) {
  struct ibv_device **list = ibv_get_device_list(NULL);
  *self = (end){.context = ibv_open_device(list[index]), .memory = aligned_alloc(4096, MEMORY)};
  ibv_free_device_list(list);
  memset(self->memory, 0, MEMORY);
  self->pd = ibv_alloc_pd(self->context);
  self->channel = ibv_create_comp_channel(self->context);
  self->cq = ibv_create_cq(self->context, 512, NULL, self->channel, 0);
  bool connected = type == IBV_QPT_RC || type == IBV_QPT_UC;
  int access = IBV_ACCESS_LOCAL_WRITE | (connected ? IBV_ACCESS_REMOTE_WRITE : 0);
  self->mr = ibv_reg_mr(self->pd, self->memory, MEMORY, access);
  CHECK(self->cq && self->mr);
  self->init = (struct ibv_qp_init_attr_ex){
      .cap = {.max_send_wr = 100, .max_recv_wr = 100, .max_send_sge = 2, .max_recv_sge = 1, .max_inline_data = 32},
      .qp_type = type,
      .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
      .pd = self->pd,
      .send_ops_flags = IBV_QP_EX_WITH_SEND | (connected ? IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM : 0)};
  self->attr = (struct ibv_qp_attr){.path_mtu = IBV_MTU_1024,
                                    .qkey = QKEY,
                                    .qp_access_flags = access,
                                    .port_num = 1,
                                    .timeout = 8,
                                    .retry_cnt = 7,
                                    .rnr_retry = 7,
                                    .min_rnr_timer = 1};
}

void open_ends(int type) {
  open_end(&a, 0, type);
  open_end(&b, 1, type);
}

struct ibv_qp *make_qp(end *self) {
  self->init.send_cq = self->init.recv_cq = self->cq;
  if (self->init.qp_type != IBV_QPT_DRIVER) return self->qp = ibv_create_qp_ex(self->context, &self->init);
  struct efadv_qp_init_attr srd = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
  return self->qp = efadv_create_qp_ex(self->context, &self->init, &srd, sizeof srd);
}

struct ibv_ah_attr route_to(const end *from, const end *to) {
  struct ibv_port_attr port;
  CHECK(!ibv_query_port(to->context, 1, &port));
  struct ibv_ah_attr route = from->attr.ah_attr;
  route.port_num = 1;
  route.dlid = port.lid;
  route.is_global = port.link_layer != IBV_LINK_LAYER_INFINIBAND;
  if (port.link_layer == IBV_LINK_LAYER_ETHERNET && !route.grh.sgid_index) route.grh.sgid_index = 3;
  CHECK(!ibv_query_gid(to->context, 1, route.grh.sgid_index, &route.grh.dgid));
  return route;
}

int move_to(end *self, enum ibv_qp_state state, int extra_mask, int missing_mask) {
  enum ibv_qp_type type = self->qp->qp_type;
  bool rc = type == IBV_QPT_RC, connected = rc || type == IBV_QPT_UC;
  int mask = IBV_QP_STATE | extra_mask;
  if (state == IBV_QPS_INIT) mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
  if (state == IBV_QPS_RTR && connected) mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  if (state == IBV_QPS_RTR && rc) mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  if (state == IBV_QPS_RTS) mask |= IBV_QP_SQ_PSN | (type == IBV_QPT_DRIVER ? IBV_QP_RNR_RETRY : 0);
  if (state == IBV_QPS_RTS && rc)
    mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  self->attr.qp_state = state;
  return ibv_modify_qp(self->qp, &self->attr, mask & ~missing_mask);
}

void connect_to(end *self, const end *peer) {
  self->attr.ah_attr = route_to(self, peer);
  self->attr.dest_qp_num = self->peer_qpn = peer->qp ? peer->qp->qp_num : self->peer_qpn;
  for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) CHECK(!move_to(self, state, 0, 0));
  if (self->qp->qp_type == IBV_QPT_UD || self->qp->qp_type == IBV_QPT_DRIVER)
    CHECK((self->ah = ibv_create_ah(self->pd, &self->attr.ah_attr)));
}

void connect_ends(void) {
  CHECK(make_qp(&a) && make_qp(&b));
  connect_to(&a, &b);
  connect_to(&b, &a);
}

void pair(int type) {
  open_ends(type);
  connect_ends();
}

struct ibv_sge entry(const end *self, uint32_t offset, uint32_t size) {
  return (struct ibv_sge){(uintptr_t)self->memory + offset, size, self->mr->lkey};
}

int post(end *self, struct ibv_send_wr wr) {
  if (self->ah) {
    wr.wr.ud.ah = self->ah;
    wr.wr.ud.remote_qpn = self->peer_qpn;
    wr.wr.ud.remote_qkey = self->attr.qkey;
  }
  struct ibv_send_wr *bad;
  return ibv_post_send(self->qp, &wr, &bad);
}

int post_send(end *self, uint64_t id, uint32_t size, unsigned flags) {
  struct ibv_sge sge = entry(self, 0, size);
  return post(self, (struct ibv_send_wr){id, NULL, &sge, 1, IBV_WR_SEND_WITH_IMM, flags, .imm_data = id});
}

int post_write(uint32_t offset, uint32_t size) {
  struct ibv_sge sge = entry(&a, offset, size);
  return post(&a, (struct ibv_send_wr){offset, NULL, &sge, 1, IBV_WR_RDMA_WRITE_WITH_IMM, SIGNALED, .imm_data = offset,
                                       .wr.rdma = {(uintptr_t)b.mr->addr + offset, b.mr->rkey}});
}

int post_receive(end *self, uint64_t id, uint32_t size) {
  struct ibv_sge sge = entry(self, 0, size);
  struct ibv_recv_wr wr = {id, NULL, &sge, size != 0}, *bad;
  return self->init.srq ? ibv_post_srq_recv(self->init.srq, &wr, &bad) : ibv_post_recv(self->qp, &wr, &bad);
}

struct ibv_wc next(end *self) {
  struct ibv_wc wc;
  int found;
  while (!(found = ibv_poll_cq(self->cq, 1, &wc))) sched_yield();
  CHECK(found == 1);
  return wc;
}

bool is_empty(end *self) { return !ibv_poll_cq(self->cq, 1, &(struct ibv_wc){0}); }

// Both ends are in one process, where a poll takes in all that has been sent.
void settle(void) { CHECK(!ibv_poll_cq(b.cq, 0, NULL)); }

enum ibv_event_type next_event(end *self) {
  struct ibv_async_event event;
  CHECK(!ibv_get_async_event(self->context, &event));
  ibv_ack_async_event(&event);
  return event.event_type;
}

void release(void) {
  puts("release");
  CHECK(getchar() == '\n');
}
