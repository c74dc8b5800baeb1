#include "config.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

configuration config;

void require(bool condition, const char *action) {
  if (condition) return;
  fprintf(stderr, "The RDMA stand-in cannot %s (errno %d).\n", action, errno);
  abort();
}

static void read_word(FILE *file, char word[64]) { require(fscanf(file, "%63s", word) == 1, "read its configuration"); }

static int64_t read_number(FILE *file) {
  char word[64];
  read_word(file, word);
  return strtoll(word, NULL, 10);
}

static void read_device(FILE *file) {
  require(config.device_count < MAX_DEVICES, "have so many devices");
  device *nic = &config.devices[config.device_count];
  nic->index = config.device_count++;
  char name[64];
  read_word(file, name);
  read_word(file, nic->firmware);
  strncpy(nic->ibv.name, name, sizeof name);
  snprintf(nic->ibv.dev_name, sizeof nic->ibv.dev_name, "uverbs%u", nic->index);
  char path[IBV_SYSFS_PATH_MAX];
  snprintf(path, sizeof path, "%s/sys/class/infiniband/%s", config.folder, name);
  memcpy(nic->ibv.ibdev_path, path, sizeof path);
  memcpy(nic->ibv.dev_path, path, sizeof path);
}

static void read_port(FILE *file, device *nic) {
  require(nic->port_count < MAX_PORTS, "have so many ports");
  port *added = &nic->ports[++nic->port_count];
  added->state = read_number(file);
  added->mtu = read_number(file);
  added->lid = read_number(file);
}

static void read_gid(FILE *file, port *owner) {
  require(owner->gid_count < MAX_GIDS, "have so many GIDs");
  uint32_t at = owner->gid_count++;
  owner->gids[at].type = read_number(file);
  char hex[64];
  read_word(file, hex);
  for (size_t i = 0; i < 16; i++)
    owner->gids[at].value.raw[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

static void read_setting(FILE *file, device *nic, const char *key) {
  if (!strcmp(key, "port")) read_port(file, nic);
  if (!strcmp(key, "gid")) read_gid(file, &nic->ports[nic->port_count]);
#define READ(name)                                                                                                     \
  if (!strcmp(key, #name)) nic->name = read_number(file);
  DEVICE_SETTINGS(READ)
  require(nic->max_sge <= MAX_SGE, "have so many scatter-gather entries");
}

void read_config(void) {
  const char *folder = getenv("RDMA_DOUBLE"), *visible = getenv("RDMA_DOUBLE_VISIBLE");
  require(folder && visible && strlen(folder) < sizeof config.folder, "run without the environment from rdmaDouble");
  snprintf(config.folder, sizeof config.folder, "%s", folder);
  config.visible = strtoul(visible, NULL, 10);
  char path[256], key[64];
  snprintf(path, sizeof path, "%s/config", config.folder);
  FILE *file = fopen(path, "re");
  require(file, "open its configuration");
  read_word(file, key);
  config.seed = read_number(file);
  config.read_delay = read_number(file);
  config.memlock = read_number(file);
  config.routed = read_number(file);
  while (fscanf(file, "%63s", key) == 1) {
    if (!strcmp(key, "device"))
      read_device(file);
    else
      read_setting(file, &config.devices[config.device_count - 1], key);
  }
  fclose(file);
  // So that a message about the limit can quote it.
  struct rlimit limit;
  if (config.memlock >= 0 && !getrlimit(RLIMIT_MEMLOCK, &limit) && (rlim_t)config.memlock <= limit.rlim_max) {
    limit.rlim_cur = config.memlock;
    setrlimit(RLIMIT_MEMLOCK, &limit);
  }
}
