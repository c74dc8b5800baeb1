// Times a peer as Weft times itself: fresh input, a barrier, the operation, a barrier, the check; each iteration by its
// slowest rank; buffers on huge pages. Rank 0 prints the times as JSON.
//
// Usage: PROGRAM allreduce|alltoall checked|bare SIZE WARMUP ITERATIONS
// `bare` leaves out the checks and the barriers, so that a barrier's lost packet is never charged to the peer.
#include "base/clock.h"
#include "peer.h"
#include "schedule/pattern.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int rank, ranks;

static uint8_t *map(size_t size) {
  uint8_t *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) abort();
  (void)madvise(data, size, MADV_HUGEPAGE);
  return data;
}

static uint64_t count_wrong(const wf_pattern *pattern, bool is_allreduce, const uint8_t *output, size_t size) {
  if (is_allreduce) return wf_pattern_wrong(pattern, output, size, 0, ranks, 0);
  uint64_t wrong = 0, block = size / ranks;
  for (int from = 0; from < ranks; from++)
    wrong += wf_pattern_wrong(pattern, output + from * block, block, from, 1, rank * block);
  return wrong;
}

static void measure(bool is_allreduce, bool checked, size_t size, long warmup, long iterations) {
  uint8_t *input = map(size), *output = map(size);
  double *times = calloc(iterations, sizeof *times);
  bool in_place = peer_prepare(is_allreduce, (float *)input, (float *)output, size / sizeof(float));
  for (long i = -warmup; i < iterations; i++) {
    wf_pattern pattern = {WF_DTYPE_F32, WF_OP_SUM, (uint64_t)i};
    if (checked || i == -warmup) {
      wf_pattern_fill(&pattern, in_place ? output : input, size, rank, 0);
      if (!in_place) memset(output, 0xa5, size);
      peer_barrier();
    }
    int64_t start = wf_read_clock(CLOCK_MONOTONIC);
    peer_run();
    if (i >= 0) times[i] = wf_seconds(wf_since(start));
    if (!checked) continue;
    peer_barrier();
    if (count_wrong(&pattern, is_allreduce, output, size)) abort();
  }
  peer_take_max(times, iterations);
  for (long i = 0; !rank && i < iterations; i++)
    printf("%c%.9f%s", i ? ',' : '[', times[i], i + 1 < iterations ? "" : "]\n");
  free(times);
  munmap(input, size);
  munmap(output, size);
}

int main(int argc, char **argv) {
  if (argc != 6) return 2;
  peer_open(&rank, &ranks);
  measure(strcmp(argv[1], "allreduce") == 0, strcmp(argv[2], "checked") == 0, strtoull(argv[3], NULL, 10),
          strtol(argv[4], NULL, 10), strtol(argv[5], NULL, 10));
  (void)fflush(stdout);
  peer_barrier();
  peer_close();
}
