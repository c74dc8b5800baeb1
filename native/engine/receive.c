// Keeps track of which packets and chunks have come, in whatever order, so that each is taken exactly once.
#include "engine/state.h"

// Whether the header describes a chunk that a sender could have cut, for a message that may still be arriving.
static bool is_in_range(const wf_receiver *receiver, const wf_header *header) {
  bool cut_right = header->offset % WF_GRAIN == 0 && header->offset <= header->size &&
                   header->bytes <= header->size - header->offset &&
                   header->bytes <= (uint64_t)receiver->stride * WF_MAX_CHUNK_PACKETS;
  uint32_t open = receiver->posted - receiver->oldest_message + WF_MAX_EAGER_MESSAGES;
  return cut_right && header->seq - receiver->next_seq < WF_MAX_SPAN &&
         header->message - receiver->oldest_message < open;
}

static bool is_whole(const wf_arrival *arrival) { return arrival->expected && arrival->count == arrival->expected; }

const wf_packet_set *wf_arrived_so_far(wf_receiver *receiver, uint32_t seq) {
  static const wf_packet_set nothing;
  if (wf_before(seq, receiver->next_seq)) return NULL;
  if (seq - receiver->next_seq >= receiver->arrivals.capacity) return &nothing;
  const wf_arrival *arrival = WF_RING_AT(receiver->arrivals, wf_arrival, seq);
  return is_whole(arrival) ? NULL : &arrival->arrived;
}

wf_arrival *wf_arrival_at(wf_receiver *receiver, uint32_t seq) {
  wf_ring_reach(&receiver->arrivals, &receiver->engine->context->pool, sizeof(wf_arrival), receiver->next_seq, seq);
  if (!wf_before(seq, receiver->unseen_seq)) receiver->unseen_seq = seq + 1;
  return WF_RING_AT(receiver->arrivals, wf_arrival, seq);
}

static void advance_window(wf_receiver *receiver, wf_time now) {
  for (; receiver->next_seq != receiver->unseen_seq; receiver->next_seq++) {
    wf_arrival *arrival = WF_RING_AT(receiver->arrivals, wf_arrival, receiver->next_seq);
    if (!is_whole(arrival)) return;
    if (receiver->placing) wf_take_placed(receiver, arrival, now);
    *arrival = (wf_arrival){0};
  }
  if (!receiver->open_messages)
    wf_ring_release(&receiver->arrivals, &receiver->engine->context->pool, sizeof(wf_arrival));
}

// A placing driver's acknowledgements get no ride. So while a message is arriving slowly, one waits for a few chunks.
static wf_time ack_delay(const wf_receiver *receiver, const wf_arrival *arrival, wf_time now) {
  wf_time least = receiver->engine->driver->ack_delay, spacing = now - receiver->last_whole;
  if (!receiver->placing || arrival->is_last || !receiver->open_messages) return least;
  return wf_max(least, wf_min(3 * spacing, 2 * WF_MS));
}

void wf_on_whole(wf_receiver *receiver, const wf_arrival *arrival, wf_report done, bool urgent, wf_time now) {
  done.kind = WF_DONE;
  done.marked = arrival->marked;
  receiver->peer->ack_path = done.path;
  if (!receiver->reliable)
    wf_owe_report(receiver, done, arrival->began, urgent ? now : now + ack_delay(receiver, arrival, now));
  receiver->last_whole = now;
  if (urgent && !wf_before(done.seq, receiver->awaited_seq)) receiver->awaited_seq = done.seq + 1;
  if (done.seq != receiver->next_seq) return;
  bool awaited = wf_before(receiver->next_seq, receiver->awaited_seq);
  advance_window(receiver, now);
  if (wf_before(receiver->next_seq, receiver->awaited_seq)) return;
  // The chunk that asked for an answer overtook this one.
  if (awaited && !receiver->reliable) wf_owe_frame(receiver, now);
  receiver->awaited_seq = receiver->next_seq;
}

static wf_report report_on(const wf_header *header, wf_report_kind kind) {
  return (wf_report){
      .kind = kind, .seq = header->seq, .path = header->path, .attempt = header->attempt, .flags = WF_ON_PATH};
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
  wf_arrival *arrival = wf_arrival_at(receiver, header->seq);
  if (arrival->expected && arrival->expected != expected) return false;
  if (!wf_take_payload(receiver, header, packet->bytes + WF_HEADER_SIZE + header->frames, size)) return false;

  wf_set_flip(&arrival->arrived, header->index);
  arrival->expected = expected;
  if (!arrival->count++ || header->attempt != arrival->attempt) arrival->began = packet->arrived;
  arrival->attempt = header->attempt;
  if (packet->marked) {
    arrival->marked += size;
    receiver->counters->marks++;
  }
  if (is_whole(arrival)) {
    // A chunk that some other packet than its last completes has been reported with a gap.
    bool urgent = (header->type & (WF_END | WF_ACK_NOW)) != WF_END;
    wf_on_whole(receiver, arrival, report_on(header, WF_DONE), urgent, packet->arrived);
  } else if (header->type & WF_END) {
    wf_owe_report(receiver, report_on(header, WF_GAP), packet->arrived, packet->arrived);
  }
  return true;
}

void wf_on_probe(wf_receiver *receiver, const wf_header *header, wf_time arrived) {
  bool is_knock = (header->type & WF_TYPE_MASK) == WF_KNOCK;
  if (is_knock || header->index || !wf_arrived_so_far(receiver, header->seq)) wf_vary_ack_path(receiver->peer);
  wf_report report = report_on(header, is_knock ? WF_HEARD : WF_GAP);
  if (receiver->placing) {
    report.flags = header->type & WF_END ? WF_FENCED : 0;
    if (is_knock) wf_offer_again(receiver, header->message, arrived);
  }
  wf_owe_report(receiver, report, arrived, arrived);
}
