// What `ethtool -K DEV ... off` does.
#include "keeper.h"
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static void ethtool(const char *device, void *command) {
  struct ifreq request = {.ifr_data = command};
  (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%s", device);
  int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (handle < 0 || ioctl(handle, SIOCETHTOOL, &request) < 0) fail("change a device's offloads");
  close(handle);
}

void do_offload_off(words *args) {
  enter_namespace(args);
  const char *device = next_word(args);
  union {
    struct ethtool_sset_info info;
    char room[sizeof(struct ethtool_sset_info) + sizeof(uint32_t)];
  } size = {.info = {.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1 << ETH_SS_FEATURES}};
  ethtool(device, &size);
  uint32_t count;
  memcpy(&count, size.room + sizeof size.info, sizeof count);
  uint32_t blocks = (count + 31) / 32;

  // A feature's bit differs between kernels, and its name does not.
  struct ethtool_gstrings *names = calloc(1, sizeof *names + count * ETH_GSTRING_LEN);
  struct ethtool_sfeatures *change = calloc(1, sizeof *change + blocks * sizeof *change->features);
  if (!names || !change) fail("list a device's offloads");
  *names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_FEATURES, .len = count};
  ethtool(device, names);
  *change = (struct ethtool_sfeatures){.cmd = ETHTOOL_SFEATURES, .size = blocks};
  while (args->rest) {
    const char *part = next_word(args);
    for (uint32_t i = 0; i < count; i++) {
      const char *name = (char *)names->data + i * ETH_GSTRING_LEN;
      if (strncmp(name, "tx-", 3) == 0 && strstr(name, part)) change->features[i / 32].valid |= 1U << i % 32;
    }
  }
  ethtool(device, change);
  free(names);
  free(change);
}
