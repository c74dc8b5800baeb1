// Measures what it costs this machine to carry bytes between two hosts of a fabric.
#include "keeper.h"
#include <arpa/inet.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROUNDS = 12, ROUND_TIME = SECOND / 1000, LARGEST_SEND = 65000, MOST_SEGMENTS = 64 };

static int open_socket(words *args) {
  enter_namespace(args);
  int opened = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (opened < 0) fail("open a socket to measure with");
  return opened;
}

// CPU time, and the best of several rounds, so that other work on the machine hardly counts. The kernel forwards a
// packet on the thread that sent it.
void do_measure(words *args) {
  int sender = open_socket(args), receiver = open_socket(args);
  struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(9), .sin_addr = {inet_addr(next_word(args))}};
  int segment = (int)next_number(args), segments = LARGEST_SEND / segment;
  ssize_t size = segment * (segments < MOST_SEGMENTS ? segments : MOST_SEGMENTS);
  if (bind(receiver, (void *)&to, sizeof to) || connect(sender, (void *)&to, sizeof to) ||
      setsockopt(sender, SOL_UDP, UDP_SEGMENT, &segment, sizeof segment) ||
      setsockopt(receiver, SOL_UDP, UDP_GRO, &(int){1}, sizeof(int)) ||
      setsockopt(receiver, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 5}, sizeof(struct timeval)))
    fail("set up a socket to measure with");

  static char buffer[1 << 16];
  double best = 1;
  for (int round = 0; round < ROUNDS; round++) {
    int64_t began = nanoseconds(CLOCK_PROCESS_CPUTIME_ID), end = nanoseconds(CLOCK_MONOTONIC) + ROUND_TIME, bytes = 0;
    do {
      if (send(sender, buffer, size, 0) < 0) fail("send to measure forwarding");
      for (ssize_t left = size, got; left > 0; left -= got)
        if ((got = recv(receiver, buffer, sizeof buffer, 0)) < 0) fail("receive to measure forwarding");
      bytes += size;
    } while (nanoseconds(CLOCK_MONOTONIC) < end);
    double cost = (double)(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - began) / SECOND / (double)bytes;
    if (cost < best) best = cost;
  }
  close(sender);
  close(receiver);
  answer(best);
}
