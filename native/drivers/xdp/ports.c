#include "ports.h"
#include "failure.h"
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <string.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4; // Its port is where the other's is.
  struct sockaddr_in6 v6;
} socket_address;

bool wf_parse_ip(wf_endpoint *endpoint, const char *text) {
  endpoint->v6 = strchr(text, ':');
  return inet_pton(endpoint->v6 ? AF_INET6 : AF_INET, text, endpoint->ip) == 1;
}

// Text that is no address gives a family that no call accepts.
static socket_address address_of(const char *text, uint16_t port, int interface) {
  socket_address address = {.v6 = {.sin6_port = htons(port), .sin6_scope_id = interface}};
  if (inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) address.any.sa_family = AF_INET;
  if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) address.any.sa_family = AF_INET6;
  return address;
}

bool wf_ports_reserve(wf_ports *self, const char *text, int interface, uint32_t count, char *error) {
  while (self->count < count) {
    socket_address address = address_of(text, 0, interface);
    const int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
      return WF_FAIL(error, "xdp() cannot open a socket for each of %u paths: %s. Raise `ulimit -n`, or use fewer.",
                     count, strerror(errno));
    const uint32_t path = self->count++;
    self->sockets[path] = fd;
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){0}, sizeof(int)); // The least allowed: nothing here is wanted.
    if (bind(fd, &address.any, sizeof address) || getsockname(fd, &address.any, &(socklen_t){sizeof address}))
      return WF_FAIL(error, "xdp() cannot reserve a UDP port on %s: %s. `ip address` lists this machine's addresses.",
                     text, strerror(errno));
    self->numbers[path] = address.v4.sin_port;
  }
  return true;
}

void wf_ports_release(wf_ports *self) {
  while (self->count) close(self->sockets[--self->count]);
}

bool wf_ports_take_stray(wf_ports *self, wf_endpoint *sender) {
  socket_address from = {0};
  if (recvfrom(self->sockets[0], NULL, 0, 0, &from.any, &(socklen_t){sizeof from}) < 0) return false;
  *sender = (wf_endpoint){.v6 = from.any.sa_family == AF_INET6};
  if (sender->v6)
    memcpy(sender->ip, &from.v6.sin6_addr, sizeof from.v6.sin6_addr);
  else
    memcpy(sender->ip, &from.v4.sin_addr, sizeof from.v4.sin_addr);
  return true;
}

void wf_xdp_solicit(const char *interface, const char *source, const char *neighbour) {
  enum { DISCARD = 9 };
  const int index = (int)if_nametoindex(interface);
  const socket_address from = address_of(source, 0, index), to = address_of(neighbour, DISCARD, index);
  const int fd = socket(from.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return;
  if (!setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, interface, strlen(interface)) && !bind(fd, &from.any, sizeof from))
    sendto(fd, "", 0, 0, &to.any, sizeof to);
  close(fd);
}
