// A port's egress queue, its ingress loss, and their counters.
#include "keeper.h"
#include "netlink.h"
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

static int next_device(words *args) {
  enter_namespace(args);
  int index = (int)if_nametoindex(next_word(args));
  if (!index) fail("find a device");
  return index;
}

// Makes an object, or changes it in place, which keeps its packets and counters.
static void begin_change(netlink_message *message, int type, struct tcmsg target, const char *kind) {
  netlink_begin(message, type, NLM_F_CREATE, &target, sizeof target);
  netlink_put(message, TCA_KIND, kind, strlen(kind) + 1);
}

static struct tc_ratespec rate_spec(uint64_t rate) {
  return (struct tc_ratespec){.linklayer = TC_LINKLAYER_ETHERNET, .rate = rate < UINT32_MAX ? rate : UINT32_MAX};
}

void do_queue(words *args) {
  struct tcmsg target = {.tcm_ifindex = next_device(args), .tcm_handle = 1 << 16, .tcm_parent = TC_H_ROOT};
  uint64_t rate = next_number(args);
  uint32_t burst = next_number(args), limit = next_number(args), largest = next_number(args);
  // tbf splits what exceeds its peak bucket. The peak rate itself is out of reach.
  uint64_t peak = largest ? UINT64_C(1) << 42 : 0;
  struct tc_tbf_qopt settings = {.rate = rate_spec(rate), .peakrate = rate_spec(peak), .limit = limit};

  netlink_message message;
  begin_change(&message, RTM_NEWQDISC, target, "tbf");
  struct rtattr *options = netlink_put(&message, TCA_OPTIONS, NULL, 0);
  netlink_put(&message, TCA_TBF_PARMS, &settings, sizeof settings);
  netlink_put(&message, TCA_TBF_RATE64, &rate, sizeof rate);
  netlink_put(&message, TCA_TBF_BURST, &burst, sizeof burst);
  netlink_put(&message, TCA_TBF_PRATE64, &peak, sizeof peak);
  netlink_put(&message, TCA_TBF_PBURST, &largest, sizeof largest);
  netlink_close(&message, options);
  netlink_call(&message, "shape a link with tbf (kernel module sch_tbf)");
}

// Classic BPF can draw a random number and, unlike eBPF, loads inside a user namespace.
void do_loss(words *args) {
  int device = next_device(args);
  double probability = next_number(args);
  struct sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
      BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 1), // With 31 bits, the threshold for a probability of 1 fits.
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)(probability * 0x1p31), 1, 0),
      BPF_STMT(BPF_RET | BPF_K, TC_ACT_SHOT),
      BPF_STMT(BPF_RET | BPF_K, (uint32_t)TC_ACT_UNSPEC),
  };
  uint16_t length = sizeof program / sizeof *program;
  uint32_t flags = TCA_BPF_FLAG_ACT_DIRECT;
  struct tcmsg filter = {
      .tcm_ifindex = device,
      .tcm_handle = 1,
      .tcm_parent = TC_H_MAKE(TC_H_INGRESS, 0),
      .tcm_info = TC_H_MAKE(1 << 16, htons(ETH_P_ALL)),
  };

  netlink_message message;
  begin_change(&message, RTM_NEWTFILTER, filter, "bpf");
  struct rtattr *options = netlink_put(&message, TCA_OPTIONS, NULL, 0);
  netlink_put(&message, TCA_BPF_OPS_LEN, &length, sizeof length);
  netlink_put(&message, TCA_BPF_OPS, program, sizeof program);
  netlink_put(&message, TCA_BPF_FLAGS, &flags, sizeof flags);
  netlink_close(&message, options);
  netlink_call(&message, "drop packets with a filter (kernel module cls_bpf)");
}

static struct ifinfomsg get_device(netlink_message *message, int index) {
  struct ifinfomsg device = {.ifi_index = index};
  netlink_begin(message, RTM_GETLINK, 0, &device, sizeof device);
  netlink_call(message, "read a device");
  memcpy(&device, message->bytes + NLMSG_HDRLEN, sizeof device);
  return device;
}

// The kernel starts a device's queue a moment after its carrier comes up, and drops packets until then.
void do_ready(words *args) {
  int device = next_device(args);
  int64_t deadline = nanoseconds(CLOCK_MONOTONIC) + 5 * SECOND;
  netlink_message message;
  while (!(get_device(&message, device).ifi_flags & IFF_RUNNING)) {
    if (nanoseconds(CLOCK_MONOTONIC) > deadline) refuse("a link did not come up within 5 s");
    usleep(200);
  }
}

void do_device_counts(words *args) {
  netlink_message message;
  get_device(&message, next_device(args));
  struct rtnl_link_stats64 counts = {0};
  netlink_get(&message, sizeof(struct ifinfomsg), IFLA_STATS64, &counts, sizeof counts);
  answer(counts.tx_bytes);
  answer(counts.tx_packets);
  answer(counts.tx_dropped);
}

static void answer_qdisc_counts(words *args, uint32_t parent) {
  struct tcmsg target = {.tcm_ifindex = next_device(args), .tcm_parent = parent};
  netlink_message message;
  netlink_begin(&message, RTM_GETQDISC, NLM_F_ECHO, &target, sizeof target);
  netlink_call(&message, "read a queue");
  struct tc_stats counts = {0};
  netlink_get(&message, sizeof target, TCA_STATS, &counts, sizeof counts);
  answer(counts.bytes);
  answer(counts.packets);
  answer(counts.drops);
}

void do_queue_counts(words *args) { answer_qdisc_counts(args, TC_H_ROOT); }
void do_loss_counts(words *args) { answer_qdisc_counts(args, TC_H_INGRESS); }
