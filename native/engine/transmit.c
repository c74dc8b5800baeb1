// Cuts messages into chunks and chunks into packets, as the window, the pace and the receiver allow.
#include "engine/state.h"
#include <string.h>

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
  if (sender->cutting == sender->next_message || wf_before(sender->cutting, sender->posted)) return false;
  return sender->stashed + sender->outstanding >= sender->engine->eager ||
         sender->cutting - sender->posted >= WF_MAX_EAGER_MESSAGES;
}

static double window_of(const wf_sender *sender) {
  double room = (double)sender->room - (double)(sender->unacked - sender->lost_count) * CHUNK_BUFFER_COST;
  return sender->decided.window < room ? sender->decided.window : room;
}

static bool window_allows(const wf_sender *sender, uint32_t bytes) {
  return sender->unacked == sender->lost_count || (double)(sender->inflight + bytes) <= window_of(sender);
}

static bool wants_ack_now(wf_sender *sender, const wf_chunk *chunk, const wf_send *message) {
  bool nothing_follows = sender->cutting == sender->next_message;
  if (chunk->attempt || (nothing_follows && !message->lazy)) return true;
  if (nothing_follows) return false;
  return (double)sender->unrequested * 4 >= window_of(sender) || wf_receiver_is_full(sender);
}

// Sends the chunk's missing packets from `index` on, and returns the bytes that the driver took.
static uint32_t send_packets(wf_sender *sender, uint32_t seq, uint32_t index, wf_time now) {
  wf_engine *engine = sender->engine;
  wf_peer *peer = sender->peer;
  wf_chunk *chunk = wf_chunk_at(sender, seq);
  const wf_send *message = &WF_RING_AT(sender->messages, wf_outbound, chunk->message)->request;
  const wf_header model = {
      .from = engine->rank,
      .channel = sender->channel,
      .seq = seq,
      .message = chunk->message,
      .offset = chunk->offset,
      .size = message->size,
      .bytes = chunk->bytes,
      .type = WF_DATA,
      .path = chunk->path,
      .attempt = chunk->attempt,
  };
  wf_header headers[WF_MAX_CHUNK_PACKETS];
  wf_outgoing packets[WF_MAX_CHUNK_PACKETS + 1];
  uint32_t count = 0;
  for (uint32_t end = wf_packet_count(chunk->bytes, sender->stride); index < end; index++) {
    if (wf_set_has(&chunk->arrived, index)) continue;
    headers[count] = model;
    headers[count].index = index;
    const uint8_t *payload = message->data ? message->data + chunk->offset + index * sender->stride : NULL;
    uint32_t size = wf_packet_payload(chunk->bytes, sender->stride, index);
    packets[count] = (wf_outgoing){.head = &headers[count],
                                   .payload = size ? payload : NULL,
                                   .head_size = WF_HEADER_SIZE,
                                   .payload_size = size,
                                   .registration = message->registration};
    count++;
  }
  if (!count) {
    wf_expect_ack(sender, chunk, now);
    return 0;
  }
  const uint32_t data_count = count;
  wf_outgoing *last = &packets[count - 1];
  headers[count - 1].type |= WF_END;
  if (wants_ack_now(sender, chunk, message)) {
    headers[count - 1].type |= WF_ACK_NOW;
    sender->unrequested = 0;
  }

  // What the peer is owed rides in the last packet, or else right behind it, which costs no extra system call.
  struct {
    wf_header header;
    uint8_t frames[WF_MAX_FRAME_BYTES];
  } rider;
  if (peer->owing && engine->driver->ack_delay) {
    uint32_t frames = wf_write_frames(peer, rider.frames, now);
    if (WF_HEADER_SIZE + frames + last->payload_size <= WF_HEADER_SIZE + sender->stride) {
      rider.header = headers[count - 1];
    } else {
      rider.header = (wf_header){.type = WF_ACK, .from = engine->rank, .path = chunk->path};
      last = &packets[count++];
      *last = (wf_outgoing){0};
    }
    rider.header.frames = frames;
    last->head = &rider;
    last->head_size = WF_HEADER_SIZE + frames;
  }
  for (uint32_t i = 0; i < count; i++) {
    wf_seal((void *)packets[i].head, packets[i].head_size + packets[i].payload_size, engine->key, peer->rank);
  }

  uint32_t taken = engine->driver->send(engine->driver, peer->rank, chunk->path, packets, count, now), bytes = 0;
  taken = wf_min(taken, data_count);
  for (uint32_t i = 0; i < taken; i++) bytes += packets[i].head_size + packets[i].payload_size;
  sender->counters->packets += taken;
  if (chunk->attempt) sender->counters->retransmits += taken;
  if (taken == data_count) {
    wf_expect_ack(sender, chunk, now);
  } else {
    engine->stalled.sender = sender;
    engine->stalled.seq = seq;
    engine->stalled.index = headers[taken].index;
  }
  return bytes;
}

uint32_t wf_resume_stalled(wf_engine *engine, wf_time now) {
  wf_sender *sender = engine->stalled.sender;
  engine->stalled.sender = NULL;
  wf_chunk *chunk = wf_unacked_chunk(sender, engine->stalled.seq);
  if (!chunk || chunk->state != WF_LEAVING) return 0;
  return send_packets(sender, engine->stalled.seq, engine->stalled.index, now);
}

static uint32_t next_chunk_size(wf_sender *sender) {
  const wf_outbound *message = WF_RING_AT(sender->messages, wf_outbound, sender->cutting);
  return wf_min((int64_t)(message->request.size - sender->cut_offset), sender->chunk_size);
}

static uint32_t cut_chunk(wf_sender *sender, uint32_t bytes) {
  uint32_t seq = sender->next_seq++;
  wf_ring_reach(&sender->chunks, &sender->engine->context->pool, sizeof(wf_chunk), sender->oldest_seq, seq);
  *wf_chunk_at(sender, seq) = (wf_chunk){
      .offset = sender->cut_offset,
      .gap_seen = WF_NEVER,
      .message = sender->cutting,
      .bytes = bytes,
      .missing = bytes,
  };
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
  if (sender->unacked || sender->ask_due != WF_NEVER) return;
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
    if (sender->cutting == sender->next_message || sender->next_seq - sender->oldest_seq >= WF_MAX_SPAN) return 0;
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
    chunk->attempt = chunk->attempt == UINT8_MAX ? 1 : chunk->attempt + 1;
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
  return send_packets(sender, seq, 0, now);
}
