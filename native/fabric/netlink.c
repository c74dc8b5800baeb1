#include "netlink.h"
#include "keeper.h"
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void netlink_begin(netlink_message *message, int type, int flags, const void *body, size_t size) {
  memset(message, 0, sizeof *message);
  message->header = (struct nlmsghdr){NLMSG_LENGTH(size), type, NLM_F_REQUEST | NLM_F_ACK | flags, 0, 0};
  memcpy(message->bytes + NLMSG_HDRLEN, body, size);
}

struct rtattr *netlink_put(netlink_message *message, int type, const void *value, size_t size) {
  char *at = message->bytes + NLMSG_ALIGN(message->header.nlmsg_len);
  memcpy(at, &(struct rtattr){RTA_LENGTH(size), type}, sizeof(struct rtattr));
  if (size) memcpy(at + RTA_LENGTH(0), value, size);
  message->header.nlmsg_len = at - message->bytes + RTA_SPACE(size);
  return (struct rtattr *)at;
}

void netlink_close(netlink_message *message, struct rtattr *outer) {
  outer->rta_len = message->bytes + message->header.nlmsg_len - (char *)outer;
}

void netlink_call(netlink_message *message, const char *action) {
  int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  if (kernel < 0 || send(kernel, message, message->header.nlmsg_len, 0) < 0) fail(action);
  if (recv(kernel, message, sizeof *message, 0) < 0) fail(action);
  close(kernel);
  if (message->header.nlmsg_type != NLMSG_ERROR) return;
  int error;
  memcpy(&error, message->bytes + NLMSG_HDRLEN, sizeof error);
  errno = -error;
  if (error) fail(action);
}

void netlink_get(netlink_message *message, size_t body_size, int type, void *value, size_t size) {
  int left = (int)message->header.nlmsg_len - (int)NLMSG_SPACE(body_size);
  struct rtattr *at = (struct rtattr *)(message->bytes + NLMSG_SPACE(body_size));
  for (; RTA_OK(at, left); at = RTA_NEXT(at, left)) {
    if (at->rta_type != type) continue;
    memcpy(value, RTA_DATA(at), size < RTA_PAYLOAD(at) ? size : RTA_PAYLOAD(at));
    return;
  }
  refuse("the kernel's reply lacks its counters");
}
