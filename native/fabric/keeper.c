// Reads commands and answers them.
#include "keeper.h"
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
  const char *name;
  void (*run)(words *);
} commands[] = {
    {"privilege", do_privilege},
    {"namespace", do_namespace},
    {"sysctl", do_sysctl},
    {"batch", do_batch},
    {"offload-off", do_offload_off},
    {"queue", do_queue},
    {"loss", do_loss},
    {"ready", do_ready},
    {"device-counts", do_device_counts},
    {"queue-counts", do_queue_counts},
    {"loss-counts", do_loss_counts},
    {"at", do_at},
    {"start-clock", do_start_clock},
    {"line-open", do_line_open},
    {"line", do_line},
    {"line-drops", do_line_drops},
    {"measure", do_measure},
};

static double answers[4];
static int answer_count;

void answer(double value) { answers[answer_count++] = value; }

void refuse(const char *reason) {
  dprintf(STDOUT_FILENO, "error %s\n", reason);
  _exit(1);
}

void fail(const char *action) {
  dprintf(STDOUT_FILENO, "error cannot %s: %s\n", action, strerror(errno));
  _exit(1);
}

char *next_word(words *args) {
  if (!args->rest) refuse("a command is too short");
  return strsep(&args->rest, " ");
}

double next_number(words *args) {
  char *word = next_word(args), *end;
  double value = strtod(word, &end);
  if (end == word || *end) refuse("a command has a word in place of a number");
  return value;
}

void execute(char *line) {
  words args = {line};
  const char *name = next_word(&args);
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    if (strcmp(name, commands[i].name) != 0) continue;
    commands[i].run(&args);
    return;
  }
  refuse("unknown command");
}

int main(void) {
  // Ctrl-C reaches the whole process group, but the parent decides when the fabric ends.
  (void)signal(SIGINT, SIG_IGN);
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    line[strcspn(line, "\n")] = 0;
    answer_count = 0;
    execute(line);
    printf("ok");
    for (int i = 0; i < answer_count; i++) printf(" %.17g", answers[i]);
    printf("\n");
    if (fflush(stdout)) break;
  }
  _exit(0);
}
