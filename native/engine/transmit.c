// Cuts messages into chunks, as the window, the pace and the receiver allow.
#include "engine/state.h"

// However small a packet is, it takes about this much of a receive buffer.
enum { CHUNK_BUFFER_COST = 1024 };

void wf_post_send(wf_sender *sender, const wf_send *request, wf_time now) {
  uint32_t number = sender->next_message++;
  wf_ring_reach(&sender->messages, &sender->engine->context->pool, sizeof(wf_outbound), sender->oldest_message, number);
  *WF_RING_AT(sender->messages, wf_outbound, number) = (wf_outbound){.request = *request};
  wf_wait_on(sender->peer, now);
  wf_make_ready(sender);
}

bool wf_receiver_is_full(const wf_sender *sender) {
  if (sender->cutting == sender->next_message) return false;
  if (sender->placing) return !wf_offer_for(sender, sender->cutting);
  if (wf_before(sender->cutting, sender->posted)) return false;
  return sender->stashed + sender->outstanding >= sender->engine->eager ||
         sender->cutting - sender->posted >= WF_MAX_EAGER_MESSAGES;
}

static double window_of(const wf_sender *sender) {
  double room = (double)sender->room - (double)(sender->unacked - sender->lost_count) * CHUNK_BUFFER_COST;
  return sender->decided.window < room ? sender->decided.window : room;
}

static bool window_allows(const wf_sender *sender, uint32_t bytes) {
  return sender->reliable || sender->unacked == sender->lost_count ||
         (double)(sender->inflight + bytes) <= window_of(sender);
}

bool wf_wants_ack_now(const wf_sender *sender, const wf_chunk *chunk, const wf_send *message) {
  bool nothing_follows = sender->cutting == sender->next_message;
  if (chunk->attempt || (nothing_follows && !message->lazy)) return true;
  if (nothing_follows) return false;
  return (double)sender->unrequested * 4 >= window_of(sender) || wf_receiver_is_full(sender);
}

static uint32_t send_chunk(wf_sender *sender, uint32_t seq, uint32_t index, wf_time now) {
  return sender->placing ? wf_write_chunk(sender, seq, now) : wf_send_packets(sender, seq, index, now);
}

uint32_t wf_resume_stalled(wf_engine *engine, wf_time now) {
  wf_sender *sender = engine->stalled.sender;
  engine->stalled.sender = NULL;
  wf_chunk *chunk = wf_unacked_chunk(sender, engine->stalled.seq);
  if (!chunk || chunk->state != WF_LEAVING) return 0;
  return send_chunk(sender, engine->stalled.seq, engine->stalled.index, now);
}

static uint32_t next_chunk_size(wf_sender *sender) {
  const wf_outbound *message = WF_RING_AT(sender->messages, wf_outbound, sender->cutting);
  return wf_min((int64_t)(message->request.size - sender->cut_offset), sender->chunk_size);
}

static uint32_t cut_chunk(wf_sender *sender, uint32_t bytes) {
  uint32_t seq = sender->next_seq++;
  wf_ring_reach(&sender->chunks, &sender->engine->context->pool, sizeof(wf_chunk), sender->oldest_seq, seq);
  // Field by field, since clearing the whole takes a string instruction that is slow to start. Sending sets the rest.
  wf_chunk *chunk = wf_chunk_at(sender, seq);
  chunk->arrived = (wf_packet_set){0};
  chunk->offset = sender->cut_offset;
  chunk->gap_seen = WF_NEVER;
  chunk->message = sender->cutting;
  chunk->bytes = chunk->missing = bytes;
  chunk->attempt = 0;
  wf_outbound *message = WF_RING_AT(sender->messages, wf_outbound, sender->cutting);
  message->unacked++;
  sender->unacked++;
  sender->peer->unacked++;
  sender->outstanding += bytes;
  sender->cut_offset += bytes;
  if (sender->cut_offset == message->request.size) {
    sender->cutting++;
    sender->cut_offset = 0;
  }
  sender->counters->chunks++;
  sender->counters->bytes += bytes;
  return seq;
}

static uint32_t first_lost(wf_sender *sender) {
  if (wf_before(sender->resend_from, sender->oldest_seq)) sender->resend_from = sender->oldest_seq;
  while (wf_chunk_at(sender, sender->resend_from)->state != WF_LOST) sender->resend_from++;
  return sender->resend_from;
}

// The receiver says when it posts, but that packet may be lost, so ask now and then.
static void wait_for_receiver(wf_sender *sender, wf_time now) {
  // While chunks are in flight, their acknowledgements bring the news. An offer is not repeated in those.
  if ((sender->unacked && !sender->placing) || sender->ask_due != WF_NEVER) return;
  sender->counters->receiver_stalls++;
  sender->ask_interval = 2 * sender->decided.probe_after;
  sender->ask_due = now + sender->ask_interval;
  wf_arm(sender->engine, &sender->timer, sender->ask_due);
}

static bool pace_allows(wf_sender *sender, uint32_t bytes, wf_time now) {
  wf_time release = sender->paced_at + (wf_time)(sender->paced_bytes * sender->decided.pace);
  if (release > now) {
    wf_arm(sender->engine, &sender->pacer, release);
    return false;
  }
  // A real timer fires a little late, and that much may be caught up.
  sender->paced_at = wf_max(release, now - sender->engine->driver->ack_delay);
  sender->paced_bytes = bytes;
  return true;
}

// A sender that cannot send leaves the queue. A frame, a loss, a post or its pacer brings it back.
uint32_t wf_transmit_next(wf_sender *sender, wf_time now) {
  if (!sender->paths.rtts) wf_start_policies(sender, now);
  bool again = sender->lost_count > 0;
  if (!again) {
    if (sender->cutting == sender->next_message ||
        sender->next_seq - sender->oldest_seq >= (sender->placing ? WF_MAX_PLACED_SPAN : WF_MAX_SPAN))
      return 0;
    if (wf_receiver_is_full(sender)) {
      wait_for_receiver(sender, now);
      return 0;
    }
  }
  uint32_t bytes = again ? wf_chunk_at(sender, first_lost(sender))->missing : next_chunk_size(sender);
  if (!window_allows(sender, bytes) || !pace_allows(sender, bytes, now)) return 0;

  uint32_t seq = again ? sender->resend_from : cut_chunk(sender, bytes);
  wf_chunk *chunk = wf_chunk_at(sender, seq);
  if (again) {
    sender->lost_count--;
    // Attempt 0 always means the first.
    chunk->attempt = chunk->attempt == WF_MAX_ATTEMPT ? 1 : chunk->attempt + 1;
  }
  chunk->state = WF_LEAVING;
  chunk->path = wf_ask_path(sender, now);
  chunk->sent = now;
  chunk->probes = 0;
  sender->inflight += bytes;
  sender->unrequested += bytes;
  sender->ask_due = WF_NEVER;
  if (!wf_is_control(sender->channel)) sender->engine->context->paths[chunk->path].sent++;
  wf_make_ready(sender);
  return send_chunk(sender, seq, 0, now);
}
