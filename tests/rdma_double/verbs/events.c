// Completion channels and asynchronous events. The descriptor counts the events, so poll and O_NONBLOCK work on it.
#include "objects.h"
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

void open_events(event_queue *queue) {
  queue->fd = eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC);
  require(queue->fd >= 0, "make an event descriptor");
  TAILQ_INIT(&queue->pending);
}

void push_event(event_queue *queue, const void *source, struct ibv_async_event value) {
  event *added = allocate(sizeof *added);
  *added = (event){.source = source, .value = value};
  TAILQ_INSERT_TAIL(&queue->pending, added, link);
  eventfd_write(queue->fd, 1);
}

static void remove_event(event_queue *queue, event *removed) {
  eventfd_read(queue->fd, &(eventfd_t){0});
  TAILQ_REMOVE(&queue->pending, removed, link);
  free(removed);
}

// With no source, it drops all.
void drop_events(event_queue *queue, const void *source) {
  for (event *each = TAILQ_FIRST(&queue->pending), *next; each; each = next) {
    next = TAILQ_NEXT(each, link);
    if (!source || each->source == source) remove_event(queue, each);
  }
}

void close_events(event_queue *queue) {
  drop_events(queue, NULL);
  close(queue->fd);
}

// Called with the lock, which it lets go while it waits.
static int next_event(event_queue *queue, struct ibv_async_event *value) {
  while (TAILQ_EMPTY(&queue->pending)) {
    if (fcntl(queue->fd, F_GETFL) & O_NONBLOCK) return errno = EAGAIN, -1;
    unlock_nic(NULL);
    int ready = poll(&(struct pollfd){.fd = queue->fd, .events = POLLIN}, 1, -1);
    lock_nic();
    if (ready < 0) return -1;
  }
  *value = TAILQ_FIRST(&queue->pending)->value;
  remove_event(queue, TAILQ_FIRST(&queue->pending));
  return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *owner) {
  LOCKED;
  if (shared(CONTEXT(owner)->base.nic)->failed) return fail(EIO);
  channel *made = make_object(sizeof *made, "completion channel", owner);
  open_events(&made->events);
  made->ibv = (struct ibv_comp_channel){.context = owner, .fd = made->events.fd};
  return &made->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *ibv) {
  LOCKED;
  channel *ended = LIVE(channel, ibv, ibv);
  if (ended->base.users) return errno = EBUSY;
  close_events(&ended->events);
  ended->base.destroyed = true;
  return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *ibv, struct ibv_cq **cq, void **cq_context) {
  LOCKED;
  struct ibv_async_event value;
  if (next_event(&LIVE(channel, ibv, ibv)->events, &value)) return -1;
  *cq = value.element.cq;
  *cq_context = value.element.cq->cq_context;
  CQ(*cq)->events_given++;
  return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned events) {
  LOCKED;
  CQ(cq)->ibv.comp_events_completed += events;
}

int ibv_get_async_event(struct ibv_context *owner, struct ibv_async_event *value) {
  LOCKED;
  if (next_event(&CONTEXT(owner)->events, value)) return -1;
  if (value->event_type != IBV_EVENT_DEVICE_FATAL) QP(value->element.qp)->events_given++;
  return 0;
}

void ibv_ack_async_event(struct ibv_async_event *value) {
  LOCKED;
  if (value->event_type != IBV_EVENT_DEVICE_FATAL) QP(value->element.qp)->ibv.events_completed++;
}

void raise_qp_event(queue_pair *qp, enum ibv_event_type type) {
  push_event(&CONTEXT(qp->ibv.context)->events, qp,
             (struct ibv_async_event){.element.qp = &qp->ibv, .event_type = type});
}
