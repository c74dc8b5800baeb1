// Frames between the inbox and their queue pair: holds, detours, and replies that wait for room.
#include "objects.h"
#include <stdlib.h>

enum { RETRY_NS = 100000 };

static parked_list held = TAILQ_HEAD_INITIALIZER(held);
static parked_list detoured = TAILQ_HEAD_INITIALIZER(detoured); // By `due`.
static parked_list replies = TAILQ_HEAD_INITIALIZER(replies);

parked *park(const frame *head, const void *payload) {
  parked *copy = allocate(sizeof *copy + head->size);
  copy->frame = *head;
  if (head->size) memcpy(copy + 1, payload, head->size);
  return copy;
}

static bool try_reply(uint32_t process, const frame *head, const void *payload) {
  frame *slot = reserve_frame(process, head->size);
  if (!slot) return !process_alive(process);
  *slot = *head;
  if (head->size) memcpy(slot + 1, payload, head->size);
  commit_frame(process);
  return true;
}

void send_reply(uint32_t process, const frame *head, const void *payload) {
  if (TAILQ_EMPTY(&replies) && try_reply(process, head, payload)) return;
  parked *copy = park(head, payload);
  copy->process = process;
  TAILQ_INSERT_TAIL(&replies, copy, link);
}

static void deliver(frame *arrived, int64_t now) {
  if (arrived->due > arrived->sent) arrived->sent = least(arrived->due, now);
  if (arrived->op == OP_ACK || arrived->op == OP_READ_DATA)
    take_reply(arrived);
  else
    take_request(arrived, now);
}

static void add_detoured(parked *copy) {
  parked *before = TAILQ_LAST(&detoured, parked_list);
  while (before && before->frame.due > copy->frame.due) before = TAILQ_PREV(before, parked_list, link);
  if (before)
    TAILQ_INSERT_AFTER(&detoured, before, copy, link);
  else
    TAILQ_INSERT_HEAD(&detoured, copy, link);
}

// Delivers what is due by `until`, and returns when the next is.
static int64_t deliver_due(parked_list *list, int64_t until, int64_t now) {
  int64_t wake = NEVER;
  for (parked *each = TAILQ_FIRST(list), *next; each; each = next) {
    next = TAILQ_NEXT(each, link);
    if (each->frame.due > until) {
      wake = least(wake, each->frame.due);
      continue;
    }
    TAILQ_REMOVE(list, each, link);
    deliver(&each->frame, now);
    free(each);
  }
  return wake;
}

int64_t run_network(void) {
  // The end is read first. A frame that was sent after a hold is then seen only with that hold over, and so in order.
  uint64_t end = inbox_end();
  int64_t now = now_ns(), hold_clock = world->released ? NEVER : now;
  int64_t wake = deliver_due(&held, hold_clock, now);
  for (frame *each; (each = peek_frame(end)); pop_frame()) {
    if (each->held ? each->due <= hold_clock : !each->due) {
      deliver(each, now);
      continue;
    }
    parked *copy = park(each, each + 1);
    if (each->held)
      TAILQ_INSERT_TAIL(&held, copy, link);
    else
      add_detoured(copy);
  }
  wake = least(wake, deliver_due(&detoured, now, now));
  for (parked *each = TAILQ_FIRST(&replies), *next; each; each = next) {
    if (!try_reply(each->process, &each->frame, each + 1)) return least(wake, now + RETRY_NS);
    next = TAILQ_NEXT(each, link);
    TAILQ_REMOVE(&replies, each, link);
    free(each);
  }
  return wake;
}
