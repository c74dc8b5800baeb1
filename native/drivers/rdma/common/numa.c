// Providers allocate their own queues, so the thread's memory policy is the one way to place them all.
#include "drivers/rdma/common/rdma.h"
#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORD_BITS = 8 * sizeof(long), NODE_BITS = 8 * sizeof((wf_memory_policy){0}.nodes) };

// Containers often forbid these calls. The memory is then only further away.
wf_memory_policy wf_enter_node(const wf_nic *nic) {
  wf_memory_policy before = {.mode = -1}, near = {.mode = MPOL_PREFERRED};
  int node = nic->settings->numa_node;
  if (node < 0 || node >= NODE_BITS - 1) return before;
  near.nodes[node / WORD_BITS] = 1UL << node % WORD_BITS;
  if (syscall(SYS_get_mempolicy, &before.mode, before.nodes, (long)NODE_BITS, NULL, 0L) != 0 ||
      syscall(SYS_set_mempolicy, near.mode, near.nodes, (long)NODE_BITS) != 0) {
    before.mode = -1;
  }
  return before;
}

void wf_leave_node(const wf_memory_policy *before) {
  int cause = errno;
  if (before->mode >= 0) (void)syscall(SYS_set_mempolicy, before->mode, before->nodes, (long)NODE_BITS);
  errno = cause;
}
