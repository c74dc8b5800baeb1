// What the engine's files share.
#pragma once
#include "base/agenda.h"
#include "base/map.h"
#include "base/ring.h"
#include "engine/engine.h"
#include "engine/immediate.h"
#include "engine/wire.h"

enum {
  WF_MAX_SPAN = 1 << 15,        // Chunks from a connection's oldest unacknowledged one to its newest.
  WF_MAX_EAGER_MESSAGES = 1024, // Messages that may go ahead of their receives.
  WF_MAX_OFFERS = 256,          // Receives that a placing sender knows of at once.
  WF_LIVENESS_TICKS = 16,       // A peer's timeout is this many unanswered rounds of pings.
};

// Arming only ever moves a timer earlier. So `fire` may find nothing due, and must arm it again for what is left.
typedef struct wf_timer wf_timer;
struct wf_timer {
  wf_time armed;
  void (*fire)(wf_timer *, wf_time now);
};

typedef struct {
  wf_timer timer;
  wf_engine *engine;
  uint32_t rank;

  wf_receiver *owing; // Receivers with something to acknowledge.
  wf_time ack_due;
  uint8_t ack_path;  // The last chunk's, or any other after a probe suggests that it loses acknowledgements.
  uint64_t shuffle;  // Picks that other one.
  int16_t pong_path; // -1 if no ping awaits an answer.

  wf_receiver **slots; // The placing connections from it.
  uint32_t slot_count;

  uint32_t waits;   // Handshakes, sends and receives that depend on this peer.
  uint32_t unacked; // Chunks.
  wf_timer ticker;
  uint8_t silent_ticks; // Since anything came from it.
  uint8_t stuck_ticks;  // Since it acknowledged a chunk, or said that it was busy.
  uint8_t ping_path;
} wf_peer;

typedef struct {
  wf_send request;
  uint32_t unacked; // Chunks.
} wf_outbound;

typedef struct {
  wf_offer offer;
  uint32_t message;
  bool present;
} wf_offered;

typedef enum {
  WF_ACKED,
  WF_LEAVING, // The driver has not taken all of it yet.
  WF_FLYING,
  WF_GAPPED,    // Something later on its path has arrived. It is lost at `due`.
  WF_CONDEMNED, // Its path is silent, and another one answers. It is lost at `due`.
  WF_FENCING,   // Condemned, but a NIC could still place it. It is lost once fenced, if it is missing even then.
  WF_LOST,      // It waits to be sent again.
} wf_chunk_state;

typedef struct {
  wf_packet_set arrived;
  uint64_t offset;
  wf_time sent, due;
  wf_time gap_seen; // WF_NEVER if there has been none.
  uint32_t message, bytes;
  uint32_t missing;    // Bytes in this attempt, or in the next if the chunk is lost.
  uint32_t generation; // Of its path, when it was written.
  uint8_t state, path, attempt, probes;
  uint8_t gap_path, gap_attempt;
} wf_chunk;

// What the policies last decided, within bounds.
typedef struct {
  double window;
  double pace; // Picoseconds for each byte.
  wf_time reorder_window, probe_after, timeout;
  double asked[4]; // Those four as the policies gave them, and how many had to be corrected.
  uint32_t clamps;
} wf_decisions;

// What an acknowledgement shows of a chunk's trip.
typedef struct {
  wf_time rtt, hold, queueing;
  uint32_t marked;
} wf_sample;

typedef struct {
  float *rtts;           // Smoothed seconds for each path, 0 until sampled. Absent until the first chunk.
  uint32_t *generations; // For each dead path of a placing connection, the last that was given up.
  wf_packet_set dead;
  uint16_t dead_count;
  uint8_t cursor;
  wf_time knock_due, knock_interval, replace_due;
} wf_paths;
_Static_assert((int)WF_MAX_PATHS <= (int)WF_MAX_CHUNK_PACKETS, "a packet set can hold paths");

struct wf_sender {
  wf_timer timer, pacer;
  wf_engine *engine;
  wf_peer *peer;
  wf_counters *counters;
  wf_sender *next_ready, *next_awaiting;
  uint32_t channel;
  bool ready;       // In the engine's queue.
  bool awaiting;    // In the engine's list of those that wait for the driver.
  bool placing;     // The NIC places its chunks.
  bool reliable;    // The NIC also sees to their delivery.
  bool governed;    // It has policies.
  bool established; // The handshake is over.

  uint8_t greetings, hello_attempt;
  uint16_t slot;
  uint32_t packet_size, stride, chunk_size;
  wf_time base_rtt;
  // For hellos, and later for knocks while the receiver has no room.
  wf_time asked, ask_due, ask_interval;

  wf_ring messages, offers;
  uint32_t oldest_message, cutting, next_message;
  uint64_t cut_offset;

  wf_ring chunks;
  uint32_t oldest_seq, next_seq;
  uint32_t unacked;
  uint32_t lost_count, resend_from;
  uint64_t outstanding; // Bytes in unacknowledged chunks.
  uint64_t inflight;    // Those of them that may still be on their way.
  uint64_t unrequested; // Bytes sent since the last WF_ACK_NOW.

  double policy;
  wf_decisions decided;
  wf_time paced_at;
  uint32_t paced_bytes;

  uint32_t frame_serial, posted, stashed, room; // From the newest frame.
  wf_sample last_sample;                        // Its `rtt` is 0 until there has been one.
  uint32_t clock_offset;                        // What the receiver's clock, less ours, reads across an idle path.
  wf_time answered;                             // The peer has seen something that was sent this late.
  wf_time progressed;                           // When a chunk was last acknowledged.
  wf_time episode;                              // When the last episode of loss began.
  bool held_probes;                             // Overdue chunks wait for a sign that the peer is listening.
  wf_paths paths;
};

typedef struct wf_stashed wf_stashed;

typedef struct {
  wf_receive request;
  uint64_t size, received;
  wf_stashed *stash;
  bool seen; // A packet has given `size`.
} wf_inbound;

typedef struct {
  wf_packet_set arrived;
  wf_time began; // When the first packet of the latest attempt came. Round trips are timed by that packet.
  uint32_t marked;
  uint32_t bytes; // These two are for a chunk that the NIC placed.
  bool is_last;
  uint8_t attempt;
  uint16_t count, expected; // Packets. Both are 0 until one arrives.
} wf_arrival;

typedef struct {
  wf_report report;
  wf_time arrived;
} wf_owed;

struct wf_receiver {
  wf_engine *engine;
  wf_peer *peer;
  wf_counters *counters;
  wf_receiver *next_owing;
  uint32_t channel;
  uint32_t stride; // 0 until a hello has come.
  uint16_t slot;
  bool placing, reliable;
  bool owing; // In the peer's list.
  bool tight; // The last frame may have stopped the sender, so a new receive is news.

  wf_ring messages;
  uint32_t oldest_message, offered, posted;
  uint32_t unseen;        // The first message after all that have begun to arrive.
  uint32_t open_messages; // Begun and not whole.
  uint32_t stashed;

  wf_ring arrivals;
  uint32_t next_seq, unseen_seq;
  uint32_t awaited_seq; // If it is ahead of `next_seq`, the sender waits to hear of every chunk before it.

  wf_time last_whole;

  wf_ring reports;
  uint32_t oldest_report, next_unsent, next_report;
  uint32_t frame_serial;
};

// The chunk that the driver has not taken all of, and its next packet.
typedef struct {
  wf_sender *sender;
  uint32_t seq, index;
} wf_stall;

struct wf_engine {
  wf_sink sink;
  wf_context *context;
  wf_driver *driver;
  uint64_t key;
  uint32_t rank, paths, eager;
  uint32_t first_number; // Of chunks and messages. Just short of wrapping, so that every run tests that.
  wf_time tick;

  wf_map peers, senders, receivers;
  wf_agenda timers;
  wf_sender *first_ready, *last_ready;
  wf_sender *awaiting;
  uint32_t connecting;
  uint32_t active_receivers; // Those with open messages.

  wf_stall stalled;

  wf_ring completions;
  uint32_t oldest_completion, next_completion;
};

static inline uint64_t wf_connection_key(uint32_t peer, uint32_t channel) { return (uint64_t)peer << 32 | channel; }
static inline bool wf_is_control(uint32_t channel) { return channel >= WF_CONTROL_CHANNEL; }
static inline wf_chunk *wf_chunk_at(wf_sender *sender, uint32_t seq) {
  return WF_RING_AT(sender->chunks, wf_chunk, seq);
}

// Names a chunk to a reliable driver. It is 0 for one that the engine looks after itself.
static inline uint64_t wf_token(const wf_sender *sender, uint32_t seq) {
  return sender->reliable ? (uint64_t)(sender->channel + 1) << 32 | seq : 0;
}

// NULL unless the chunk has been sent, and not acknowledged.
static inline wf_chunk *wf_unacked_chunk(wf_sender *sender, uint32_t seq) {
  if (seq - sender->oldest_seq >= sender->next_seq - sender->oldest_seq) return NULL;
  wf_chunk *chunk = wf_chunk_at(sender, seq);
  return chunk->state == WF_ACKED ? NULL : chunk;
}

static inline void wf_arm(wf_engine *engine, wf_timer *timer, wf_time when) {
  if (when >= timer->armed) return;
  timer->armed = when;
  wf_agenda_add(&engine->timers, when, timer);
}

// engine.c
void wf_complete(wf_engine *, uint64_t id, uint64_t size);
void wf_make_ready(wf_sender *);
void wf_await_driver(wf_sender *);
void wf_fail_too_large(wf_engine *, uint32_t src, uint32_t dst, uint64_t size, uint64_t capacity);

// input.c
void wf_deliver(wf_sink *, const wf_incoming *);

// peer.c
wf_peer *wf_peer_of(wf_engine *, uint32_t rank);
void wf_wait_on(wf_peer *, wf_time now);
// The sender would not be asking if it had heard our answers, so the next ones try another path.
void wf_vary_ack_path(wf_peer *);
void wf_close_peer(void *);
// Seals and sends a packet with no payload. Its frames, if any, follow the header in memory.
void wf_send_control(wf_peer *, wf_header *, wf_time now);

// connection.c
void wf_on_hello(wf_receiver *, const wf_header *, wf_time arrived);
void wf_on_welcome(wf_sender *, const wf_report *, wf_time arrived);
void wf_close_sender(void *);
void wf_close_receiver(void *);

// policy.c
void wf_start_policies(wf_sender *, wf_time now);
uint32_t wf_ask_path(wf_sender *, wf_time now);
void wf_tell_ack(wf_sender *, const wf_chunk *, const wf_sample *, wf_time now);
void wf_tell_loss(wf_sender *, const wf_chunk *, uint32_t bytes, bool timed_out, bool first, wf_time now);
void wf_tell_reordering(wf_sender *, const wf_chunk *, wf_time now);

// transmit.c. Each returns the bytes that it sent, heads included.
uint32_t wf_transmit_next(wf_sender *, wf_time now);
uint32_t wf_resume_stalled(wf_engine *, wf_time now);
bool wf_receiver_is_full(const wf_sender *);
bool wf_wants_ack_now(const wf_sender *, const wf_chunk *, const wf_send *);

// packets.c. Sends the chunk's missing packets from `index` on, and returns the bytes that the driver took.
uint32_t wf_send_packets(wf_sender *, uint32_t seq, uint32_t index, wf_time now);

// write.c
void wf_on_offer(wf_sender *, uint32_t message, const wf_offer *);
const wf_offer *wf_offer_for(const wf_sender *, uint32_t message);
uint32_t wf_write_chunk(wf_sender *, uint32_t seq, wf_time now);
void wf_write_probe(wf_sender *, uint32_t seq, const wf_chunk *, wf_time now);
void wf_write_knock(wf_sender *, uint32_t path, bool may_replace, wf_time now);
bool wf_fence(wf_sender *, uint32_t path, uint32_t generation, wf_time now);

// placed.c
void wf_on_placed(wf_sink *, const wf_placed *);
void wf_give_slot(wf_receiver *);
void wf_make_offers(wf_receiver *, wf_time now);
void wf_offer_again(wf_receiver *, uint32_t message, wf_time now);
bool wf_describe_offer(wf_receiver *, uint32_t message, wf_offer *);
// Takes the next chunk in order.
void wf_take_placed(wf_receiver *, const wf_arrival *, wf_time now);

// acknowledged.c
bool wf_on_frames(wf_peer *, const uint8_t *frames, uint32_t size, wf_time arrived);

void wf_on_sent(wf_sink *, uint32_t peer, uint64_t token, wf_time now);

// recovery.c
void wf_expect_ack(wf_sender *, wf_chunk *, wf_time now);
void wf_on_gap(wf_sender *, wf_chunk *, const wf_report *, const wf_packet_set *arrived, wf_time now);
wf_time wf_next_visit(const wf_sender *, wf_time now);
void wf_recover(wf_sender *, wf_time now);

// paths.c
static inline bool wf_path_is_dead(const wf_sender *sender, uint32_t path) {
  return sender->paths.dead_count && wf_set_has(&sender->paths.dead, path);
}
uint32_t wf_next_live_path(wf_sender *);
void wf_lose_path(wf_sender *, const wf_chunk *, wf_time now);
void wf_find_path(wf_sender *, uint32_t path);
void wf_knock(wf_sender *, uint32_t path, wf_time now);
void wf_knock_on_dead_paths(wf_sender *, wf_time now);

// inbox.c
// Returns false, having changed nothing, if the payload does not belong in the message.
bool wf_take_payload(wf_receiver *, const wf_header *, const uint8_t *payload, uint32_t size);
void wf_count_received(wf_receiver *, wf_inbound *, uint32_t size);
void wf_drop_stashes(wf_receiver *);

// receive.c
bool wf_on_data(wf_receiver *, const wf_header *, const wf_incoming *);
void wf_on_probe(wf_receiver *, const wf_header *, wf_time arrived);
// NULL if the chunk is complete.
const wf_packet_set *wf_arrived_so_far(wf_receiver *, uint32_t seq);
wf_arrival *wf_arrival_at(wf_receiver *, uint32_t seq);
// Reports a chunk that has just become whole, and moves the window on.
void wf_on_whole(wf_receiver *, const wf_arrival *, wf_report, bool urgent, wf_time now);

// report.c
void wf_owe_frame(wf_receiver *, wf_time due);
void wf_owe_report(wf_receiver *, wf_report, wf_time arrived, wf_time due);
// Writes at most WF_MAX_FRAME_BYTES of what the peer is owed, and returns how much.
uint32_t wf_write_frames(wf_peer *, uint8_t *frames, wf_time now);
