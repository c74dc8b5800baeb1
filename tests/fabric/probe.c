// Sends and records packets inside a fabric. Times are wall-clock microseconds.
//
//   probe udp ADDRESS SENDS SIZE SEGMENTS PORTS GAP   Each send is SEGMENTS packets, GAP microseconds after the last.
//   probe tcp ADDRESS BYTES                           Prints the congestion control that it got.
//   probe bypass DEVICE FRAMES                        Sends frames past the device's queue, as AF_XDP does.
//   probe udp-sink|tcp-sink ADDRESS                   A sink prints `ready`. When its input closes, it prints
//   probe frame-sink DEVICE                           `number sent arrived bytes` for each arrival.
//
// A frame sink's number is 1 if the UDP packet's checksum was left unfinished.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  long number, sent, arrived, bytes;
} record;

static char buffer[1 << 16];
static record records[1 << 20];

static long must(long result) {
  if (result >= 0) return result;
  perror("probe");
  exit(1);
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static long number(const char *text) { return strtol(text, NULL, 10); }
static void set(int fd, int level, int name, int value) { must(setsockopt(fd, level, name, &value, sizeof value)); }

static int open_ip(const char *address, int type, int listening) {
  struct addrinfo *to;
  if (getaddrinfo(address, "7000", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &to)) exit(2);
  int fd = must(socket(to->ai_family, type, 0));
  must(listening ? bind(fd, to->ai_addr, to->ai_addrlen) : connect(fd, to->ai_addr, to->ai_addrlen));
  freeaddrinfo(to);
  return fd;
}

static int open_frames(const char *device) {
  int fd = must(socket(AF_PACKET, SOCK_RAW, 0));
  struct sockaddr_ll on = {
      .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP), .sll_ifindex = if_nametoindex(device)};
  must(bind(fd, (void *)&on, sizeof on));
  return fd;
}

static void send_udp(const char *address, long sends, long size, long segments, long ports, long gap) {
  int sockets[256] = {0};
  if (ports < 1 || ports > 256) exit(2);
  for (int i = 0; i < ports; i++) {
    sockets[i] = open_ip(address, SOCK_DGRAM, 0);
    if (segments > 1) set(sockets[i], SOL_UDP, UDP_SEGMENT, size);
  }
  for (long i = 0; i < sends; i++) {
    for (long j = 0; j < segments; j++) memcpy(buffer + j * size, (long[]){i * segments + j, now()}, 2 * sizeof(long));
    must(send(sockets[i % ports], buffer, size * segments, 0));
    if (gap) usleep(gap);
  }
}

static void send_tcp(const char *address, long bytes) {
  int fd = open_ip(address, SOCK_STREAM, 0);
  while (bytes > 0) bytes -= must(write(fd, buffer, bytes < (long)sizeof buffer ? bytes : (long)sizeof buffer));
  must(shutdown(fd, SHUT_WR));
  must(read(fd, buffer, 1));
  must(getsockopt(fd, SOL_TCP, TCP_CONGESTION, buffer, &(socklen_t){16}));
  puts(buffer);
}

static void send_bypassing(const char *device, long frames) {
  int fd = open_frames(device);
  set(fd, SOL_PACKET, PACKET_QDISC_BYPASS, 1);
  memcpy(buffer, (char[]){2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 8, 0}, ETH_HLEN);
  while (frames--) must(send(fd, buffer, 1000, 0));
}

static record receive(int fd) {
  char control[256];
  struct msghdr message = {.msg_iov = &(struct iovec){buffer, sizeof buffer},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  record got = {.bytes = must(recvmsg(fd, &message, 0)), .arrived = now()};
  memcpy(&got, buffer, 2 * sizeof(long));
  for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    const struct timeval *stamp = (void *)CMSG_DATA(part);
    const struct tpacket_auxdata *frame = (void *)CMSG_DATA(part);
    if (part->cmsg_level == SOL_SOCKET)
      got.arrived = stamp->tv_sec * 1000000 + stamp->tv_usec;
    else
      got.number = (frame->tp_status & TP_STATUS_CSUMNOTREADY) != 0;
  }
  return got;
}

static void sink(const char *kind, const char *where) {
  int fd = *kind == 'f' ? open_frames(where) : open_ip(where, *kind == 't' ? SOCK_STREAM : SOCK_DGRAM, 1);
  if (*kind == 'f') set(fd, SOL_PACKET, PACKET_AUXDATA, 1);
  if (*kind == 't')
    must(listen(fd, 1));
  else {
    set(fd, SOL_SOCKET, SO_TIMESTAMP, 1);
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){1 << 26}, sizeof(int)))
      set(fd, SOL_SOCKET, SO_RCVBUF, 1 << 26);
  }
  must(write(STDOUT_FILENO, "ready\n", 6));
  struct pollfd watched[] = {{fd, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
  if (*kind == 't' && must(poll(watched, 2, -1)) && watched[0].revents) watched[0].fd = must(accept(fd, NULL, NULL));

  size_t count = 0;
  // After its input closes, it still waits for packets that are on their way.
  while (count < sizeof records / sizeof *records && must(poll(watched, 2, watched[1].fd < 0 ? 100 : -1))) {
    if (watched[1].revents) watched[1].fd = -1;
    if (!watched[0].revents) continue;
    records[count] = receive(watched[0].fd);
    if (!records[count].bytes) break;
    count++;
  }
  close(watched[0].fd);
  for (record *r = records; r < records + count; r++)
    printf("%ld %ld %ld %ld\n", r->number, r->sent, r->arrived, r->bytes);
}

int main(int count, char **args) {
  if (count == 3 && strstr(args[1], "-sink"))
    sink(args[1], args[2]);
  else if (count == 4 && strcmp(args[1], "tcp") == 0)
    send_tcp(args[2], number(args[3]));
  else if (count == 4 && strcmp(args[1], "bypass") == 0)
    send_bypassing(args[2], number(args[3]));
  else if (count == 8)
    send_udp(args[2], number(args[3]), number(args[4]), number(args[5]), number(args[6]), number(args[7]));
  else
    return 2;
  return 0;
}
