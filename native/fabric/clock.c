// Runs commands at set times, whatever the parent is busy with.
#include "keeper.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct event {
  struct event *next;
  int64_t time;
  char command[];
} event;

static event *first, **last = &first;
static int64_t origin;

// The first version of the kernel's struct sched_attr, whose header clashes with older C libraries.
typedef struct {
  uint32_t size, policy;
  uint64_t flags;
  int32_t nice;
  uint32_t priority;
  uint64_t runtime, deadline, period;
} scheduling;

static void *become_urgent(void *body) {
  prctl(PR_SET_TIMERSLACK, 1);
  // Without the right to real time, a short slice lets a waking thread preempt a spinning one (Linux 6.12).
  scheduling real_time = {.size = sizeof(scheduling), .policy = SCHED_FIFO, .priority = 1};
  scheduling short_slice = {.size = sizeof(scheduling), .policy = SCHED_OTHER, .nice = nice(0), .runtime = 100000};
  if (syscall(SYS_sched_setattr, 0, &real_time, 0)) syscall(SYS_sched_setattr, 0, &short_slice, 0);
  return ((void *(*)(void *))body)(NULL);
}

void start_urgent_thread(void *(*body)(void *)) {
  pthread_t thread;
  errno = pthread_create(&thread, NULL, become_urgent, (void *)body);
  if (errno) fail("start a thread");
  pthread_detach(thread);
}

void do_at(words *args) {
  double seconds = next_number(args);
  if (!args->rest) refuse("a timed command is empty");
  size_t size = strlen(args->rest) + 1;
  event *added = calloc(1, sizeof *added + size);
  if (!added) fail("store a timed command");
  added->time = (int64_t)((seconds < 1e9 ? seconds : 1e9) * SECOND);
  memcpy(added->command, args->rest, size);
  *last = added;
  last = &added->next;
}

static void *run_events(void *unused) {
  for (event *due = first; due; due = due->next) {
    struct timespec time = to_timespec(origin + due->time);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) continue;
    execute(due->command);
  }
  return unused;
}

void do_start_clock(words *args) {
  (void)args;
  origin = nanoseconds(CLOCK_MONOTONIC);
  if (first) start_urgent_thread(run_events);
}
