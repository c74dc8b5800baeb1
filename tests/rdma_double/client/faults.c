// What the configuration plays.
#include "client.h"
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

SCENARIO(lacking) {
  open_ends(IBV_QPT_UC);
  REFUSED(make_qp(&a), EOPNOTSUPP);
  REFUSED(ibv_create_srq(a.pd, &(struct ibv_srq_init_attr){.attr = {1, 1, 0}}), EOPNOTSUPP);
  CHECK(make_qp(&b));
  struct ibv_qp *first = b.qp;
  uint32_t number = first->qp_num;
  CHECK(make_qp(&b));
  REFUSED(make_qp(&b), ENOMEM);
  CHECK(!ibv_destroy_qp(first) && make_qp(&b) && b.qp->qp_num == number);
}

SCENARIO(write_once) {
  pair(IBV_QPT_RC);
  CHECK(!post_receive(&b, 0, 0) && !post_write(0, 4000));
  puts(ibv_wc_status_str(next(&a).status));
  CHECK(!ibv_close_device(a.context));
}

SCENARIO(write_by_link_local) {
  open_ends(IBV_QPT_RC);
  a.attr.ah_attr.grh.sgid_index = b.attr.ah_attr.grh.sgid_index = 1;
  connect_ends();
  CHECK(!post_receive(&b, 0, 0) && !post_write(0, 1));
  puts(ibv_wc_status_str(next(&a).status));
}

static uint64_t clock_now(void) {
  struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  CHECK(!ibv_query_rt_values_ex(b.context, &values));
  return values.raw_clock.tv_nsec;
}

// The first device's clock is narrow, and the second's is wide.
SCENARIO(timestamps) {
  open_ends(IBV_QPT_UC);
  struct ibv_device_attr_ex attr;
  CHECK(!ibv_query_device_ex(a.context, NULL, &attr));
  CHECK(attr.hca_core_clock == 1000000 && attr.completion_timestamp_mask == 0xffff);
  struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  for (long before = 0; values.raw_clock.tv_nsec >= before;) {
    before = values.raw_clock.tv_nsec;
    CHECK(!ibv_query_rt_values_ex(a.context, &values) && values.raw_clock.tv_nsec <= 0xffff);
  }
  struct ibv_cq_init_attr_ex stamped = {.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  struct ibv_cq_ex *cq = ibv_create_cq_ex(b.context, &stamped);
  b.cq = ibv_cq_ex_to_cq(cq);
  connect_ends();
  uint64_t before = clock_now();
  CHECK(!post_receive(&b, 0, 0) && !post_write(0, 1) && !next(&a).status);
  uint64_t after = clock_now();
  CHECK(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}));
  CHECK(before <= ibv_wc_read_completion_ts(cq) && ibv_wc_read_completion_ts(cq) <= after);
}

// Prints how many packets of each write were placed.
SCENARIO(lossy_writes) {
  pair(IBV_QPT_UC);
  memset(a.memory, 1, MEMORY);
  for (uint32_t offset = 0; offset < 64 * 8192; offset += 8192) {
    CHECK(!post_receive(&b, 0, 0) && !post_write(offset, 8192) && !next(&a).status);
    settle();
    size_t placed = strnlen((char *)b.memory + offset, 8192);
    CHECK(placed % 1024 == 0 && is_empty(&b) == (placed < 8192));
    CHECK(!memchr(b.memory + offset + placed, 1, 8192 - placed));
    printf("%zu", placed / 1024);
  }
}

SCENARIO(failing_nic) {
  pair(IBV_QPT_UC);
  CHECK(!post_receive(&a, 0, 0));
  for (int i = 0; i < 4; i++) CHECK(!post_write(i, 1));
  int statuses[] = {IBV_WC_SUCCESS, IBV_WC_SUCCESS, IBV_WC_FATAL_ERR, IBV_WC_WR_FLUSH_ERR, IBV_WC_WR_FLUSH_ERR};
  for (int i = 0; i < 5; i++) CHECK((int)next(&a).status == statuses[i]);
  CHECK(next_event(&a) == IBV_EVENT_DEVICE_FATAL && !ibv_destroy_qp(a.qp));
  REFUSED(make_qp(&a), EIO);
}

SCENARIO(silent_death) {
  pair(IBV_QPT_UC);
  memset(a.memory, 1, 5);
  for (int i = 0; i < 5; i++) {
    if (i == 4) connect_ends();
    CHECK(!post_receive(&b, 0, 0) && !post_write(i, 1) && !next(&a).status);
    settle();
  }
  CHECK(!memcmp(b.memory, "\1\1\0\0\1", 5));
}

// The second and third writes are held. Both ends then move on, and the sender reuses its memory.
static void hold_writes(void) {
  pair(IBV_QPT_UC);
  memset(a.memory, 1, 3);
  for (int i = 0; i < 3; i++) CHECK(!post_receive(&b, 0, 0) && !post_write(i, 1) && !next(&a).status);
  CHECK(!next(&b).imm_data && is_empty(&b) && !ibv_destroy_qp(a.qp) && !b.memory[1]);
  memset(a.memory, 2, 3);
}

static bool landed(void) {
  release();
  settle();
  return !memcmp(b.memory, "\1\1\1", 3);
}

SCENARIO(held) {
  hold_writes();
  CHECK(landed() && next(&b).imm_data == 1 && next(&b).imm_data == 2);
}

SCENARIO(held_past_reset) {
  hold_writes();
  CHECK(!move_to(&b, IBV_QPS_RESET, 0, 0) && landed());
}

SCENARIO(held_past_replacement) {
  hold_writes();
  CHECK(!ibv_destroy_qp(b.qp));
  connect_ends();
  puts(landed() ? "landed" : "shut out");
}

SCENARIO(held_past_deregistration) {
  hold_writes();
  CHECK(!ibv_dereg_mr(b.mr) && !landed());
}

SCENARIO(held_for_a_time) {
  pair(IBV_QPT_RC);
  for (int i = 0; i < 3; i++) CHECK(!post_receive(&b, 0, 0) && !post_write(i, 1));
  for (uint32_t i = 0; i < 3; i++) CHECK(next(&b).imm_data == i && next(&a).wr_id == i);
}

// Sends to another process, which then dies.
static void outlive_peer(int type, uint32_t size, uint32_t messages, enum ibv_wc_status status) {
  int up[2] = {0}, down[2] = {0};
  CHECK(!pipe(up) && !pipe(down));
  pid_t child = fork();
  alarm(30);
  open_ends(type);
  end *self = child ? &a : &b;
  CHECK(make_qp(self) && write(child ? down[1] : up[1], &self->qp->qp_num, 4) == 4);
  CHECK(read(child ? up[0] : down[0], &self->peer_qpn, 4) == 4);
  connect_to(self, child ? &b : &a);
  if (!child) {
    CHECK(write(up[1], "", 1) == 1);
    for (uint32_t i = 0; i < messages; i++)
      CHECK(!post_receive(&b, 0, size) && next(&b).byte_len == size && b.memory[size - 1] == 7);
    pause();
  }
  CHECK(read(up[0], &(char){0}, 1) == 1);
  memset(a.memory, 7, MEMORY);
  for (uint32_t i = 0; i < messages + 4; i++) {
    if (i >= 4) CHECK(!next(&a).status);
    if (i < messages) CHECK(!post_send(&a, i, size, SIGNALED));
  }
  CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
  CHECK(!post_send(&a, 0, size, SIGNALED) && next(&a).status == status);
}

SCENARIO(rc_outlives_peer) { outlive_peer(IBV_QPT_RC, MEMORY, 256, IBV_WC_RETRY_EXC_ERR); }
SCENARIO(srd_outlives_peer) { outlive_peer(SRD, 8192, 16, IBV_WC_RESP_TIMEOUT_ERR); }
