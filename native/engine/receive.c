// Places each packet's payload exactly once, in whatever order packets come.
#include "base/random.h"
#include "engine/state.h"
#include <inttypes.h>
#include <string.h>

// A packet that came before its receive was posted.
struct wf_stashed {
  wf_stashed *next;
  uint64_t offset;
  uint32_t size;
  uint8_t bytes[];
};

static wf_inbound *message_at(wf_receiver *receiver, uint32_t number) {
  wf_ring_reach(&receiver->messages, &receiver->engine->context->pool, sizeof(wf_inbound), receiver->oldest_message,
                number);
  return WF_RING_AT(receiver->messages, wf_inbound, number);
}

static void place(const wf_receive *request, uint64_t offset, const uint8_t *payload, uint32_t size) {
  if (request->combine) {
    request->combine(request->data + offset, request->operand ? request->operand + offset : NULL, payload, size);
  } else {
    memcpy(request->data + offset, payload, size);
  }
}

static bool fits(wf_receiver *receiver, const wf_inbound *message) {
  if (message->size <= message->request.capacity) return true;
  wf_fail(&receiver->engine->context->failure,
          "rank %u sent %" PRIu64 " bytes to rank %u, whose receive holds only %" PRIu64, receiver->peer->rank,
          message->size, receiver->engine->rank, message->request.capacity);
  return false;
}

static void complete_messages(wf_receiver *receiver) {
  wf_engine *engine = receiver->engine;
  for (; receiver->oldest_message != receiver->posted; receiver->oldest_message++) {
    wf_inbound *message = WF_RING_AT(receiver->messages, wf_inbound, receiver->oldest_message);
    if (!message->seen || message->received < message->size) return;
    wf_complete(engine, message->request.id, message->size);
    receiver->peer->waits--;
    *message = (wf_inbound){0};
  }
  if (receiver->unseen == receiver->oldest_message) {
    wf_ring_release(&receiver->messages, &engine->context->pool, sizeof(wf_inbound));
  }
}

static void empty_stash(wf_receiver *receiver, wf_inbound *message, bool keep) {
  while (message->stash) {
    wf_stashed *packet = message->stash;
    message->stash = packet->next;
    if (keep) place(&message->request, packet->offset, packet->bytes, packet->size);
    wf_pool_give(&receiver->engine->context->pool, packet, sizeof *packet + packet->size);
  }
}

void wf_drop_stashes(wf_receiver *receiver) {
  for (uint32_t i = 0; i < receiver->messages.capacity; i++) {
    empty_stash(receiver, WF_RING_AT(receiver->messages, wf_inbound, i), false);
  }
}

void wf_post_receive(wf_receiver *receiver, const wf_receive *request, wf_time now) {
  wf_inbound *message = message_at(receiver, receiver->posted++);
  message->request = *request;
  wf_wait_on(receiver->peer, now);
  if (receiver->tight) wf_owe_frame(receiver, now);
  if (!message->seen || !fits(receiver, message)) return;
  receiver->stashed -= message->received;
  empty_stash(receiver, message, true);
  complete_messages(receiver);
}

static void stash(wf_receiver *receiver, wf_inbound *message, uint64_t offset, const uint8_t *payload, uint32_t size) {
  wf_stashed *packet = wf_pool_take(&receiver->engine->context->pool, sizeof *packet + size);
  *packet = (wf_stashed){message->stash, offset, size};
  memcpy(packet->bytes, payload, size);
  message->stash = packet;
}

// Whether the header describes a chunk that a sender could have cut, for a message that may still be arriving.
static bool is_in_range(const wf_receiver *receiver, const wf_header *header) {
  bool cut_right = header->offset % WF_GRAIN == 0 && header->offset <= header->size &&
                   header->bytes <= header->size - header->offset &&
                   header->bytes <= (uint64_t)receiver->stride * WF_MAX_CHUNK_PACKETS;
  uint32_t open = receiver->posted - receiver->oldest_message + WF_MAX_EAGER_MESSAGES;
  return cut_right && header->seq - receiver->next_seq < WF_MAX_SPAN &&
         header->message - receiver->oldest_message < open;
}

// Returns false, having changed nothing, if the payload does not belong in the message.
static bool take_payload(wf_receiver *receiver, const wf_header *header, const wf_incoming *packet, uint32_t size) {
  wf_engine *engine = receiver->engine;
  wf_inbound *message = message_at(receiver, header->message);
  bool posted = wf_before(header->message, receiver->posted);
  if (message->seen && (message->size != header->size || size > message->size - message->received)) return false;
  if (!posted && receiver->stashed > (uint64_t)engine->eager + receiver->stride * WF_MAX_CHUNK_PACKETS) return false;
  if (!message->seen) {
    message->seen = true;
    message->size = header->size;
    if (!wf_before(header->message, receiver->unseen)) receiver->unseen = header->message + 1;
  }
  if (posted && !fits(receiver, message)) return false;

  uint64_t offset = header->offset + (uint64_t)header->index * receiver->stride;
  const uint8_t *payload = packet->bytes + WF_HEADER_SIZE + header->frames;
  if (!posted) receiver->stashed += size;
  if (size && engine->driver->carries_payload) {
    if (posted) {
      place(&message->request, offset, payload, size);
    } else {
      stash(receiver, message, offset, payload, size);
    }
  }
  if (size && !message->received && !receiver->open_messages++) engine->active_receivers++;
  message->received += size;
  if (message->received < message->size) return true;
  if (size && !--receiver->open_messages) engine->active_receivers--;
  complete_messages(receiver);
  return true;
}

static bool is_whole(const wf_arrival *arrival) { return arrival->expected && arrival->count == arrival->expected; }

const wf_packet_set *wf_arrived_so_far(wf_receiver *receiver, uint32_t seq) {
  static const wf_packet_set nothing;
  if (wf_before(seq, receiver->next_seq)) return NULL;
  if (seq - receiver->next_seq >= receiver->arrivals.capacity) return &nothing;
  const wf_arrival *arrival = WF_RING_AT(receiver->arrivals, wf_arrival, seq);
  return is_whole(arrival) ? NULL : &arrival->arrived;
}

static void advance_window(wf_receiver *receiver) {
  for (; receiver->next_seq != receiver->unseen_seq; receiver->next_seq++) {
    wf_arrival *arrival = WF_RING_AT(receiver->arrivals, wf_arrival, receiver->next_seq);
    if (!is_whole(arrival)) return;
    *arrival = (wf_arrival){0};
  }
  if (!receiver->open_messages)
    wf_ring_release(&receiver->arrivals, &receiver->engine->context->pool, sizeof(wf_arrival));
}

static wf_report report_on(const wf_header *header, wf_report_kind kind) {
  return (wf_report){.kind = kind, .seq = header->seq, .path = header->path, .attempt = header->attempt};
}

bool wf_on_data(wf_receiver *receiver, const wf_header *header, const wf_incoming *packet) {
  const wf_packet_set *so_far = wf_arrived_so_far(receiver, header->seq);
  if (!so_far || wf_set_has(so_far, header->index)) {
    receiver->counters->duplicates++;
    if (header->type & WF_END) wf_owe_report(receiver, report_on(header, WF_GAP), packet->arrived, packet->arrived);
    return true;
  }
  uint32_t size = packet->size - WF_HEADER_SIZE - header->frames;
  uint32_t expected = wf_packet_count(header->bytes, receiver->stride);
  if (!is_in_range(receiver, header) || header->index >= expected) return false;
  if (size != wf_packet_payload(header->bytes, receiver->stride, header->index)) return false;
  wf_ring_reach(&receiver->arrivals, &receiver->engine->context->pool, sizeof(wf_arrival), receiver->next_seq,
                header->seq);
  wf_arrival *arrival = WF_RING_AT(receiver->arrivals, wf_arrival, header->seq);
  if (arrival->expected && arrival->expected != expected) return false;
  if (!take_payload(receiver, header, packet, size)) return false;

  if (!wf_before(header->seq, receiver->unseen_seq)) receiver->unseen_seq = header->seq + 1;
  wf_set_flip(&arrival->arrived, header->index);
  arrival->expected = expected;
  if (!arrival->count++ || header->attempt != arrival->attempt) arrival->began = packet->arrived;
  arrival->attempt = header->attempt;
  if (packet->marked) {
    arrival->marked += size;
    receiver->counters->marks++;
  }
  if (is_whole(arrival)) {
    wf_report done = report_on(header, WF_DONE);
    done.marked = arrival->marked;
    receiver->peer->ack_path = header->path;
    // A chunk that some other packet than its last completes has been reported with a gap.
    bool urgent = (header->type & (WF_END | WF_ACK_NOW)) != WF_END;
    wf_owe_report(receiver, done, arrival->began,
                  urgent ? packet->arrived : packet->arrived + receiver->engine->driver->ack_delay);
    advance_window(receiver);
  } else if (header->type & WF_END) {
    wf_owe_report(receiver, report_on(header, WF_GAP), packet->arrived, packet->arrived);
  }
  return true;
}

void wf_on_probe(wf_receiver *receiver, const wf_header *header, wf_time arrived) {
  wf_peer *peer = receiver->peer;
  bool is_knock = (header->type & WF_TYPE_MASK) == WF_KNOCK;
  // The sender would not be asking if it had heard our answers, so try them on another path.
  bool unheard = is_knock || header->index || !wf_arrived_so_far(receiver, header->seq);
  if (unheard) peer->ack_path = wf_random(&peer->shuffle) % receiver->engine->paths;
  wf_owe_report(receiver, report_on(header, is_knock ? WF_HEARD : WF_GAP), arrived, arrived);
}
