// The thread that stands for the hardware: it works whether or not the caller does.
#include "objects.h"
#include <semaphore.h>
#include <signal.h>

enum { SWEEP_NS = 5000000, NAP_NS = 500000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, queue_pair) busy = TAILQ_HEAD_INITIALIZER(busy);
static int64_t next_sweep;
static bool polled, napping;
uint32_t armed_queues;

int lock_nic(void) { return pthread_mutex_lock(&lock); }

void unlock_nic(const int *unused) {
  (void)unused;
  pthread_mutex_unlock(&lock);
}

void mark_busy(queue_pair *qp) {
  if (!qp->busy) TAILQ_INSERT_TAIL(&busy, qp, busy_link);
  qp->busy = true;
}

static void notice_failures(void) {
  static uint32_t noticed;
  for (uint32_t i = 0; i < config.device_count; i++) {
    if (noticed >> i & 1 || !world->devices[i].failed) continue;
    noticed |= 1U << i;
    for (object *each = objects; each; each = each->next) {
      if (each->nic != &config.devices[i]) continue;
      if (is_live(each, "queue pair")) break_qp((queue_pair *)each);
      if (is_live(each, "context"))
        push_event(&((context *)each)->events, each, (struct ibv_async_event){.event_type = IBV_EVENT_DEVICE_FATAL});
    }
  }
}

// Returns when it next has work.
static int64_t step(void) {
  int64_t wake = run_network(), now = now_ns();
  bool sweep = now >= next_sweep;
  for (queue_pair *qp = TAILQ_FIRST(&busy), *next; qp; qp = next) {
    retry_waiting(qp, now);
    wake = least(wake, transmit(qp, now));
    if (sweep) check_timeouts(qp, now);
    next = TAILQ_NEXT(qp, busy_link);
    qp->busy = !TAILQ_EMPTY(&qp->unsent) || !TAILQ_EMPTY(&qp->unanswered) || !TAILQ_EMPTY(&qp->waiting);
    if (!qp->busy) TAILQ_REMOVE(&busy, qp, busy_link);
  }
  notice_failures();
  if (sweep) {
    publish_counters();
    next_sweep = now + SWEEP_NS;
  }
  return least(wake, next_sweep);
}

void run_nic_for_poll(void) {
  polled = true;
  step();
}

void expect_no_polls(void) {
  polled = false;
  if (napping) interrupt_sleep();
  napping = false;
}

static void *run(void *started) {
  open_inbox();
  sem_post(started);
  for (;;) {
    pthread_mutex_lock(&lock);
    uint32_t rung = bell_count();
    int64_t timeout = step() - now_ns();
    bool nap = napping = polled && !armed_queues;
    polled = false;
    if (nap) rung = bell_count();
    pthread_mutex_unlock(&lock);
    sleep_on_bell(rung, nap ? NAP_NS : timeout, !nap);
  }
  return NULL;
}

void start_nic(void) {
  static sem_t started;
  sem_init(&started, 0, 0);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  require(!pthread_create(&thread, NULL, run, &started), "start its thread");
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_detach(thread);
  while (sem_wait(&started)) continue;
}

void each_request(void (*visit)(queue_pair *, request *, const void *), const void *argument) {
  for (queue_pair *qp = TAILQ_FIRST(&busy); qp; qp = TAILQ_NEXT(qp, busy_link)) {
    request_list *lists[] = {&qp->unanswered, &qp->unsent};
    for (size_t i = 0; i < 2; i++) {
      for (request *each = TAILQ_FIRST(lists[i]), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        visit(qp, each, argument);
      }
    }
  }
}
