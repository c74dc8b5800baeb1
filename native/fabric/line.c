// The delay line: delays, reorders and duplicates packets, without netem, which many kernels lack.
//
// Each link that needs it is cut, and both loose ends lead into one namespace, where one packet socket serves them all:
// opening or closing such a socket takes an RCU grace period. It reads from a ring, which net.core.rmem_max does not
// limit, and whose timestamps keep this thread's own waking out of the delay.
#include "held.h"
#include "keeper.h"
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { MAX_DEVICES = 8192, MAX_EFFECTS = 16, BATCH = 32, BLOCK = 1 << 17, FRAME_HEADROOM = 128 };
// A struct virtio_net_hdr comes before each packet, and carries an unfinished checksum across.
enum { VNET_HEADER = 10 };

// One direction of one link.
typedef struct {
  int to;
  int64_t delay;
  int effect_count;
  struct {
    double probability;
    double hold; // The longest extra time, in seconds. Negative to duplicate.
  } effects[MAX_EFFECTS];
} lane;

static pthread_mutex_t lanes_lock = PTHREAD_MUTEX_INITIALIZER;
static lane *lanes[MAX_DEVICES]; // By the index of the device that packets come from.
static int wire;
static char *ring;
static struct tpacket_req shape;
static unsigned next_frame;
static size_t room;
static unsigned short random_state[3];
static _Atomic uint64_t drops;

static void hold(const char *bytes, uint32_t size, int device, int64_t due) {
  held_packet *packet = size <= room ? malloc(sizeof *packet + size) : NULL;
  if (!packet) {
    drops++;
    return;
  }
  room -= size;
  *packet = (held_packet){.due = due, .device = device, .size = size};
  memcpy(packet->bytes, bytes, size);
  held_push(packet);
}

static void admit(const struct tpacket2_hdr *frame, int64_t arrival) {
  const struct sockaddr_ll *from = (const void *)((const char *)frame + TPACKET_ALIGN(sizeof *frame));
  const lane *way = from->sll_ifindex < MAX_DEVICES ? lanes[from->sll_ifindex] : NULL;
  if (!way) return;
  int64_t due = arrival + way->delay;
  int copies = 1;
  for (int i = 0; i < way->effect_count; i++) {
    if (erand48(random_state) >= way->effects[i].probability) continue;
    if (way->effects[i].hold < 0)
      copies++;
    else
      due += (int64_t)(erand48(random_state) * way->effects[i].hold * SECOND);
  }
  while (copies--)
    hold((const char *)frame + frame->tp_mac - VNET_HEADER, frame->tp_snaplen + VNET_HEADER, way->to, due);
}

static int receive(void) {
  // The stamps are in wall time, which can step. The offset changes only then, so that its jitter reorders nothing.
  static int64_t wall_offset;
  int64_t now = nanoseconds(CLOCK_MONOTONIC), offset = nanoseconds(CLOCK_REALTIME) - now;
  if (llabs(offset - wall_offset) > 1000 && nanoseconds(CLOCK_MONOTONIC) - now < 1000) wall_offset = offset;

  unsigned per_block = BLOCK / shape.tp_frame_size;
  int count = 0;
  pthread_mutex_lock(&lanes_lock);
  for (; count < BATCH; count++, next_frame = (next_frame + 1) % shape.tp_frame_nr) {
    struct tpacket2_hdr *frame =
        (void *)(ring + next_frame / per_block * BLOCK + next_frame % per_block * shape.tp_frame_size);
    // The status hands the frame's bytes from the kernel to this thread, and back.
    if (!(__atomic_load_n(&frame->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER)) break;
    int64_t arrival = frame->tp_sec * SECOND + frame->tp_nsec - wall_offset;
    admit(frame, arrival < now + SECOND / 100 ? arrival : now);
    __atomic_store_n(&frame->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&lanes_lock);
  return count;
}

static int release(void) {
  held_packet *packets[BATCH];
  struct sockaddr_ll addresses[BATCH];
  struct iovec parts[BATCH];
  struct mmsghdr messages[BATCH];
  int64_t now = nanoseconds(CLOCK_MONOTONIC);
  int count = 0;
  for (; count < BATCH && held_first() && held_first()->due <= now; count++) {
    held_packet *packet = packets[count] = held_pop();
    addresses[count] = (struct sockaddr_ll){.sll_family = AF_PACKET, .sll_ifindex = packet->device};
    parts[count] = (struct iovec){packet->bytes, packet->size};
    messages[count].msg_hdr = (struct msghdr){
        .msg_name = &addresses[count], .msg_namelen = sizeof *addresses, .msg_iov = &parts[count], .msg_iovlen = 1};
  }
  for (int done = 0; done < count;) {
    int sent = sendmmsg(wire, messages + done, count - done, MSG_DONTWAIT);
    if (sent <= 0) drops++;
    done += sent > 0 ? sent : 1;
  }
  for (int i = 0; i < count; i++) {
    room += packets[i]->size;
    free(packets[i]);
  }
  return count;
}

static void *relay(void *unused) {
  for (;;) {
    if (receive() + release()) continue;
    int64_t left = held_first() ? held_first()->due - nanoseconds(CLOCK_MONOTONIC) : 3600 * SECOND;
    struct timespec wait = to_timespec(left);
    if (left > 0) ppoll(&(struct pollfd){.fd = wire, .events = POLLIN}, 1, &wait, NULL);
  }
  return unused;
}

static void set_option(int name, const void *value, socklen_t size) {
  if (setsockopt(wire, SOL_PACKET, name, value, size)) fail("set up the delay line's packet socket");
}

void do_line_open(words *args) {
  enter_namespace(args);
  shape.tp_frame_size = TPACKET_ALIGN((unsigned)next_number(args) + FRAME_HEADROOM);
  shape.tp_block_size = BLOCK;
  shape.tp_block_nr = (unsigned)(next_number(args) / BLOCK) + 1;
  shape.tp_frame_nr = BLOCK / shape.tp_frame_size * shape.tp_block_nr;
  room = next_number(args);
  uint64_t seed = (uint64_t)next_number(args) * UINT64_C(0x9e3779b97f4a7c15) >> 16;
  for (int i = 0; i < 3; i++) random_state[i] = seed >> 16 * i;

  wire = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL));
  if (wire < 0) fail("open the delay line's packet socket");
  set_option(PACKET_VERSION, &(int){TPACKET_V2}, sizeof(int));
  set_option(PACKET_VNET_HDR, &(int){1}, sizeof(int));
  set_option(PACKET_IGNORE_OUTGOING, &(int){1}, sizeof(int));
  set_option(PACKET_RX_RING, &shape, sizeof shape);
  ring = mmap(NULL, (size_t)BLOCK * shape.tp_block_nr, PROT_READ | PROT_WRITE, MAP_SHARED, wire, 0);
  if (ring == MAP_FAILED) fail("map the delay line's ring");
  start_urgent_thread(relay);
}

void do_line(words *args) {
  enter_namespace(args);
  unsigned from = if_nametoindex(next_word(args));
  lane *way = calloc(1, sizeof *way);
  if (!way) fail("set up the delay line");
  way->to = (int)if_nametoindex(next_word(args));
  if (!from || from >= MAX_DEVICES || !way->to) refuse("the delay line lacks a device");
  way->delay = (int64_t)(next_number(args) * SECOND);
  for (; args->rest; way->effect_count++) {
    if (way->effect_count == MAX_EFFECTS) refuse("a link has too many faults");
    way->effects[way->effect_count].probability = next_number(args);
    way->effects[way->effect_count].hold = next_number(args);
  }
  pthread_mutex_lock(&lanes_lock);
  free(lanes[from]);
  lanes[from] = way;
  pthread_mutex_unlock(&lanes_lock);
}

void do_line_drops(words *args) {
  (void)args;
  struct tpacket_stats since_last;
  socklen_t size = sizeof since_last;
  if (getsockopt(wire, SOL_PACKET, PACKET_STATISTICS, &since_last, &size)) fail("read the delay line's counters");
  drops += since_last.tp_drops;
  answer((double)drops);
}
