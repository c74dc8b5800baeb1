// The keeper is the one process behind an emulated fabric. It holds the namespaces, as descriptors only, and ends when
// its standard input closes, so however its parent dies, the kernel takes everything down.
//
// It reads one command a line, as words, and answers each with one line: `ok` and some numbers, or `error` and a
// reason, after which it exits. runtime/network/fabric/keeper.ts is the other end.
#pragma once
#include <stdint.h>
#include <time.h>

// What is left of a command's line.
typedef struct {
  char *rest;
} words;

char *next_word(words *args);
double next_number(words *args);
// Adds a number to the current command's answer.
void answer(double value);
// Answers with an error, and exits. `fail` adds errno's text.
_Noreturn void fail(const char *action);
_Noreturn void refuse(const char *reason);
void execute(char *line);

// Moves the calling thread into the namespace that the next word names.
void enter_namespace(words *args);
// Starts a thread that must wake on time, also while ranks spin on every core.
void start_urgent_thread(void *(*body)(void *));

#define SECOND INT64_C(1000000000)

static inline int64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec to_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

// The commands, with their words and, after the arrow, their answers. NS is a namespace, and DEV a device in it.
void do_privilege(words *args);     // -> 1 if that took a user namespace
void do_namespace(words *args);     // -> NS
void do_sysctl(words *args);        // NS PATH VALUE REQUIRED
void do_batch(words *args);         // NS PROGRAM;LINE;LINE...
void do_offload_off(words *args);   // NS DEV PART...: turns off the transmit offloads whose names have any PART
void do_queue(words *args);         // NS DEV RATE BURST LIMIT LARGEST: splits GSO packets above LARGEST, unless it is 0
void do_loss(words *args);          // NS DEV PROBABILITY: of dropping each packet that arrives
void do_ready(words *args);         // NS DEV: waits until the device can send
void do_device_counts(words *args); // NS DEV -> bytes packets drops, as sent
void do_queue_counts(words *args);  // NS DEV -> bytes packets drops
void do_loss_counts(words *args);   // NS DEV -> bytes packets drops
void do_at(words *args);            // SECONDS COMMAND...: in order of time
void do_start_clock(words *args);   //
void do_line_open(words *args);     // NS MTU RING_BYTES HELD_BYTES SEED
void do_line(words *args);          // NS FROM TO DELAY [PROBABILITY HOLD]...: a HOLD of -1 duplicates
void do_line_drops(words *args);    // -> drops
void do_measure(words *args);       // NS NS ADDRESS SEGMENT -> CPU seconds for each byte
