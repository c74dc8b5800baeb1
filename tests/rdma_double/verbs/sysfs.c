// Keeps the counters under `ibdev_path` a few milliseconds behind the counts. Each port shows the whole device.
#include "objects.h"
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// Not in the public header, but ibv_devinfo calls it.
int ibv_read_sysfs_file(const char *folder, const char *name, char *text, size_t size);

enum { START = 1000 }; // As in sysfs.ts.

static const struct {
  const char *name;
  count_id id;
  unsigned unit;
  bool efa;
} counters[] = {
    {"counters/port_xmit_data", COUNT_BYTES_SENT, 4, false},
    {"counters/port_rcv_data", COUNT_BYTES_RECEIVED, 4, false},
    {"counters/port_xmit_packets", COUNT_PACKETS_SENT, 1, false},
    {"counters/port_rcv_packets", COUNT_PACKETS_RECEIVED, 1, false},
    {"hw_counters/rx_write_requests", COUNT_WRITES_LANDED, 1, false},
    {"hw_counters/out_of_buffer", COUNT_NO_RECEIVE, 1, false},
    {"hw_counters/packet_seq_err", COUNT_RETRANSMITTED, 1, false},
    {"hw_counters/tx_bytes", COUNT_BYTES_SENT, 1, true},
    {"hw_counters/rx_bytes", COUNT_BYTES_RECEIVED, 1, true},
    {"hw_counters/tx_pkts", COUNT_PACKETS_SENT, 1, true},
    {"hw_counters/rx_pkts", COUNT_PACKETS_RECEIVED, 1, true},
    {"hw_counters/rx_drops", COUNT_NO_RECEIVE, 1, true},
    {"hw_counters/send_wrs", COUNT_SENDS, 1, true},
    {"hw_counters/retrans_pkts", COUNT_RETRANSMITTED, 1, true},
};
enum { COUNTERS = sizeof counters / sizeof *counters };

static void publish(const device *nic, const char *name, uint64_t value) {
  for (uint32_t number = 1; number <= nic->port_count; number++) {
    char path[512];
    snprintf(path, sizeof path, "%s/ports/%u/%s", nic->ibv.ibdev_path, number, name);
    // Values only grow, so the file needs no truncating, and a reader never finds it empty.
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) return;
    dprintf(file, "%llu\n", (unsigned long long)value);
    close(file);
  }
}

void publish_counters(void) {
  take_shared_lock(&world->lock);
  for (const device *nic = config.devices; nic < config.devices + config.device_count; nic++) {
    for (size_t i = 0; i < COUNTERS; i++) {
      uint64_t value = world->counts[nic->index][counters[i].id], *shown = &shared(nic)->published[counters[i].id];
      if (counters[i].efa != nic->efa || value == *shown) continue;
      publish(nic, counters[i].name, START + value / counters[i].unit);
      *shown = value;
    }
  }
  pthread_mutex_unlock(&world->lock);
}

int ibv_read_sysfs_file(const char *folder, const char *name, char *text, size_t size) {
  char path[512];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return -1;
  bool read = fgets(text, size, file);
  fclose(file);
  if (!read) return -1;
  text[strcspn(text, "\n")] = 0;
  return strlen(text);
}
