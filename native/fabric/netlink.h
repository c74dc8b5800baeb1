// Route netlink, for what must happen on time or often, and so cannot wait for a program to start.
#pragma once
#include <linux/rtnetlink.h>
#include <stddef.h>
#include <stdint.h>

typedef union {
  struct nlmsghdr header;
  char bytes[8192];
} netlink_message;

void netlink_begin(netlink_message *message, int type, int flags, const void *body, size_t size);
struct rtattr *netlink_put(netlink_message *message, int type, const void *value, size_t size);
// Makes all that was put since `outer` a part of it.
void netlink_close(netlink_message *message, struct rtattr *outer);
// Sends a request in the current namespace, and replaces it with the first reply. Fails with `action` on an error.
void netlink_call(netlink_message *message, const char *action);
// Copies out an attribute of a reply whose fixed part has `body_size` bytes.
void netlink_get(netlink_message *message, size_t body_size, int type, void *value, size_t size);
