// Makes namespaces, and works inside them.
#include "keeper.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool write_file(const char *path, const char *text) {
  int file = open(path, O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool written = write(file, text, strlen(text)) >= 0;
  close(file);
  return written;
}

static bool map_to_root(const char *path, unsigned id) {
  char map[32];
  (void)snprintf(map, sizeof map, "0 %u 1", id);
  return write_file(path, map);
}

// Either way this leaves the machine's own network namespace, which no later command can name.
void do_privilege(words *args) {
  (void)args;
  bool privileged = unshare(CLONE_NEWNET) == 0;
  if (!privileged) {
    unsigned user = geteuid(), group = getegid();
    if (unshare(CLONE_NEWUSER) || !write_file("/proc/self/setgroups", "deny") ||
        !map_to_root("/proc/self/uid_map", user) || !map_to_root("/proc/self/gid_map", group) || unshare(CLONE_NEWNET))
      fail("make a user namespace");
  }
  answer(!privileged);
}

void do_namespace(words *args) {
  (void)args;
  if (unshare(CLONE_NEWNET)) fail("make a network namespace");
  int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
  if (namespace < 0) fail("hold a network namespace");
  answer(namespace);
}

void enter_namespace(words *args) {
  if (setns((int)next_number(args), CLONE_NEWNET)) fail("enter a network namespace");
}

void do_sysctl(words *args) {
  enter_namespace(args);
  char action[160];
  (void)snprintf(action, sizeof action, "set /proc/sys/net/%s", next_word(args));
  const char *value = next_word(args);
  bool required = next_number(args) != 0;
  if (!write_file(strchr(action, '/'), value) && required) fail(action);
}

static void replace(char *text, char from, char to) {
  while ((text = strchr(text, from))) *text++ = to;
}

// Runs `ip -batch` or `tc -batch`. Files in memory cannot fill up as pipes do.
void do_batch(words *args) {
  enter_namespace(args);
  char *program = strsep(&args->rest, ";"), *script = args->rest;
  if (!script) refuse("a batch is empty");
  replace(script, ';', '\n');
  int input = memfd_create("batch", MFD_CLOEXEC), output = memfd_create("log", MFD_CLOEXEC);
  if (input < 0 || output < 0 || dprintf(input, "%s\n", script) < 0 || lseek(input, 0, SEEK_SET)) fail("write a batch");

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  pid_t child;
  int status, error = posix_spawn(&child, program, &files, NULL, (char *[]){program, "-batch", "-", NULL}, environ);
  posix_spawn_file_actions_destroy(&files);
  if (error) errno = error;
  if (error || waitpid(child, &status, 0) < 0) fail("run iproute2");
  if (status) {
    char log[512] = "";
    if (pread(output, log, sizeof log - 1, 0) <= 0) refuse("iproute2 failed, and gave no reason");
    replace(log, '\n', ' ');
    refuse(log);
  }
  close(input);
  close(output);
}
