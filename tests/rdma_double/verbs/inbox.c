// A ring in shared memory, with many writers and one reader.
#include "wire.h"
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RING_SIZE = 4 << 20 };

typedef struct {
  pthread_mutex_t life, lock;
  _Atomic uint32_t bell;
  _Atomic bool listening, dead;
  _Atomic uint64_t head, tail;
  // A frame that starts near the end runs on into the spare room.
  _Alignas(64) uint8_t ring[RING_SIZE + FRAME_PAYLOAD + 2 * sizeof(frame)];
} inbox;

static inbox *inboxes[MAX_PROCESSES + 1];

static inbox *inbox_of(uint32_t process) {
  if (!inboxes[process]) {
    char name[32];
    snprintf(name, sizeof name, "inbox-%u", process);
    inboxes[process] = map_shared(name, sizeof(inbox));
  }
  return inboxes[process];
}

static uint64_t room_for(uint32_t size) { return (sizeof(frame) + size + 63) & ~63ULL; }
static frame *frame_at(inbox *box, uint64_t position) { return (frame *)&box->ring[position % RING_SIZE]; }

void open_inbox(void) {
  inbox *box = inbox_of(self);
  init_shared_lock(&box->lock);
  init_shared_lock(&box->life);
  pthread_mutex_lock(&box->life);
}

bool process_alive(uint32_t process) {
  inbox *box = inbox_of(process);
  if (!box->dead && pthread_mutex_trylock(&box->life) == EOWNERDEAD) {
    box->dead = true;
    pthread_mutex_unlock(&box->life);
  }
  return !box->dead;
}

frame *reserve_frame(uint32_t process, uint32_t size) {
  inbox *box = inbox_of(process);
  take_shared_lock(&box->lock);
  if (box->tail + room_for(size) - box->head <= RING_SIZE) return frame_at(box, box->tail);
  pthread_mutex_unlock(&box->lock);
  return NULL;
}

void commit_frame(uint32_t process) {
  inbox *box = inbox_of(process);
  box->tail += room_for(frame_at(box, box->tail)->size);
  pthread_mutex_unlock(&box->lock);
  ring_bell(process);
}

uint64_t inbox_end(void) { return inboxes[self]->tail; }

frame *peek_frame(uint64_t end) {
  inbox *box = inboxes[self];
  return box->head < end ? frame_at(box, box->head) : NULL;
}

void pop_frame(void) {
  inbox *box = inboxes[self];
  box->head += room_for(frame_at(box, box->head)->size);
}

uint32_t bell_count(void) { return inboxes[self]->bell; }

void ring_bell(uint32_t process) {
  inbox *box = inbox_of(process);
  box->bell++;
  if (atomic_exchange(&box->listening, false)) syscall(SYS_futex, &box->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void interrupt_sleep(void) {
  inboxes[self]->listening = true;
  ring_bell(self);
}

void sleep_on_bell(uint32_t count, int64_t timeout, bool alert) {
  inbox *box = inboxes[self];
  box->listening = alert;
  struct timespec span = {timeout / 1000000000, timeout % 1000000000};
  if (timeout > 0) syscall(SYS_futex, &box->bell, FUTEX_WAIT, count, &span, NULL, 0);
  box->listening = false;
}
