// A small user of verbs, linked against the real libraries. Each scenario runs in a process of its own.
#pragma once
#include <infiniband/efadv.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MEMORY = 1 << 20, QKEY = 0x1234, SRD = IBV_QPT_DRIVER, SIGNALED = IBV_SEND_SIGNALED };

void check(bool passed, const char *text, const char *file, int line);
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define REFUSED(call, error) CHECK(!(call) && errno == (error))

void add_scenario(const char *name, void (*run)(void));
#define SCENARIO(name)                                                                                                 \
  static void name(void);                                                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_scenario(#name, name); }                             \
  static void name(void)

// One device, with one of everything.
typedef struct {
  struct ibv_context *context;
  struct ibv_pd *pd;
  struct ibv_comp_channel *channel;
  struct ibv_cq *cq;
  struct ibv_mr *mr;
  struct ibv_qp *qp;
  struct ibv_ah *ah;
  uint8_t *memory;
  struct ibv_qp_init_attr_ex init; // For `make_qp`.
  struct ibv_qp_attr attr;         // For `connect_to`.
  uint32_t peer_qpn;
} end;

// Most scenarios send from `a`, on the first device, to `b`, on the second.
extern end a, b;

void open_end(end *, int index, int type);
void open_ends(int type);
struct ibv_qp *make_qp(end *);
struct ibv_ah_attr route_to(const end *from, const end *to);
int move_to(end *, enum ibv_qp_state, int extra_mask, int missing_mask);
void connect_to(end *, const end *peer);
void connect_ends(void);
void pair(int type);

struct ibv_sge entry(const end *, uint32_t offset, uint32_t size);
int post(end *, struct ibv_send_wr);
int post_send(end *, uint64_t id, uint32_t size, unsigned flags);
// Writes `size` bytes from `a` to the same offset of `b`, with the offset as the immediate.
int post_write(uint32_t offset, uint32_t size);
int post_receive(end *, uint64_t id, uint32_t size);
struct ibv_wc next(end *);
bool is_empty(end *);
// Lets all that `a` has completed reach `b`, unless it is held.
void settle(void);
enum ibv_event_type next_event(end *);
// Has the test end the hold.
void release(void);
