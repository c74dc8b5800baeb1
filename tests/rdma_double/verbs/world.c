#include "world.h"
#include "rules.h"
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

shared_world *world;
uint32_t self;

static int open_shared(const char *name, int flags) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", config.folder, name);
  return open(path, flags | O_CLOEXEC, 0600);
}

void *map_shared(const char *name, size_t size) {
  int file = open_shared(name, O_RDWR | O_CREAT);
  require(file >= 0 && !ftruncate(file, size), "open its shared memory");
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED, "map its shared memory");
  close(file);
  return memory;
}

void init_shared_lock(pthread_mutex_t *lock) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(lock, &attributes);
}

void take_shared_lock(pthread_mutex_t *lock) {
  if (pthread_mutex_lock(lock) == EOWNERDEAD) pthread_mutex_consistent(lock);
}

void join_world(void) {
  world = map_shared("world", sizeof *world);
  int gate = open_shared("config", O_RDONLY);
  require(gate >= 0 && !flock(gate, LOCK_EX), "lock its configuration");
  if (!world->ready) init_shared_lock(&world->lock);
  world->ready = true;
  flock(gate, LOCK_UN);
  close(gate);
  self = ++world->processes;
  require(self <= MAX_PROCESSES, "serve so many processes");
}

void log_line(const char *format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when one run checks several files.
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  int file = open_shared("log", O_WRONLY | O_APPEND);
  if (file < 0) return; // The test has ended.
  require(write(file, line, strlen(line)) > 0, "write its log");
  close(file);
}

void violation(const char *rule, const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  log_line("violation\t%s\t%s\n", rule, message);
  fprintf(stderr, "RDMA stand-in: violation of rule \"%s\": %s\n", rule, message);
  abort();
}

int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

// SplitMix64.
uint64_t next_random(uint64_t *state) {
  uint64_t mixed = *state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}
