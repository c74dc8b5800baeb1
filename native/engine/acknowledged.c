// What a sender does with the frames that come back.
#include "engine/state.h"
#include <string.h>

// `done` is the receiver's report of this very attempt, or NULL if the chunk is only known to be in place.
static void acknowledge(wf_sender *sender, wf_chunk *chunk, const wf_report *done, wf_time now) {
  float *path_rtt = &sender->paths.rtts[chunk->path];
  wf_time hold = done ? done->hold * WF_NS : 0;
  wf_time rtt = wf_max(WF_NS, now - chunk->sent - hold);
  if (done) {
    float sample = (float)wf_seconds(rtt);
    *path_rtt = *path_rtt ? *path_rtt + (sample - *path_rtt) / 4 : sample;
    sender->last_rtt = rtt;
    sender->answered = wf_max(sender->answered, chunk->sent);
    if (!wf_is_control(sender->channel)) {
      wf_path_tally *tally = &sender->engine->context->paths[chunk->path];
      tally->samples++;
      tally->rtt_sum += wf_seconds(rtt);
    }
  } else {
    // The time since sending includes whatever hid the report, so the best guess is what the path last showed.
    rtt = *path_rtt ? wf_from_seconds(*path_rtt) : wf_max(sender->last_rtt, sender->base_rtt);
  }

  if (chunk->state == WF_LOST) {
    sender->lost_count--;
  } else {
    sender->inflight -= chunk->missing;
  }
  chunk->state = WF_ACKED;
  sender->outstanding -= chunk->bytes;
  sender->unacked--;
  sender->peer->unacked--;
  sender->peer->stuck_ticks = 0;
  WF_RING_AT(sender->messages, wf_outbound, chunk->message)->unacked--;
  wf_tell_ack(sender, chunk, rtt, hold, done ? done->marked : 0, now);
}

static void on_report(wf_sender *sender, const wf_report *report, const wf_packet_set *arrived, wf_time now) {
  if (report->kind == WF_WELCOME) {
    wf_on_welcome(sender, report, now);
    return;
  }
  wf_chunk *chunk = report->kind == WF_HEARD ? NULL : wf_unacked_chunk(sender, report->seq);
  // Completions are repeated in later frames, where they say nothing new of their path.
  if (chunk || report->kind != WF_DONE) wf_find_path(sender, report->path);
  if (!chunk) return;
  if (chunk->probes && report->kind != WF_DONE) sender->answered = now;
  if (report->kind == WF_GAP) {
    wf_on_gap(sender, chunk, report, arrived, now);
    return;
  }
  if (report->kind == WF_DONE && chunk->gap_seen != WF_NEVER && report->attempt == chunk->gap_attempt) {
    sender->counters->reorderings++;
    wf_tell_reordering(sender, chunk, now);
  }
  acknowledge(sender, chunk, report->kind == WF_DONE && report->attempt == chunk->attempt ? report : NULL, now);
}

static void retire(wf_sender *sender) {
  wf_engine *engine = sender->engine;
  while (sender->oldest_seq != sender->next_seq && wf_chunk_at(sender, sender->oldest_seq)->state == WF_ACKED) {
    sender->oldest_seq++;
  }
  for (; sender->oldest_message != sender->cutting; sender->oldest_message++) {
    const wf_outbound *message = WF_RING_AT(sender->messages, wf_outbound, sender->oldest_message);
    if (message->unacked) return;
    wf_complete(engine, message->request.id, message->request.size);
    sender->peer->waits--;
  }
  if (sender->oldest_message != sender->next_message) return;
  wf_ring_release(&sender->messages, &engine->context->pool, sizeof(wf_outbound));
  wf_ring_release(&sender->chunks, &engine->context->pool, sizeof(wf_chunk));
}

static void on_frame(wf_sender *sender, const wf_frame *frame, wf_time now) {
  for (uint32_t seq = sender->oldest_seq; wf_before(seq, frame->next_seq); seq++) {
    wf_chunk *chunk = wf_unacked_chunk(sender, seq);
    if (chunk) acknowledge(sender, chunk, NULL, now);
  }
  if (wf_before(sender->frame_serial, frame->serial)) {
    sender->frame_serial = frame->serial;
    sender->posted = frame->posted;
    sender->stashed = frame->stashed;
    sender->room = frame->room;
  }
  retire(sender);
  if (sender->held_probes) wf_arm(sender->engine, &sender->timer, now);
  wf_make_ready(sender);
}

typedef struct {
  const uint8_t *next;
  uint32_t left;
} reader;

static bool take(reader *from, void *to, uint32_t size) {
  if (size > from->left) return false;
  memcpy(to, from->next, size);
  from->next += size;
  from->left -= size;
  return true;
}

static bool is_possible(const wf_engine *engine, const wf_report *report) {
  if (report->kind >= WF_REPORT_KIND_COUNT || report->path >= engine->paths) return false;
  return report->kind != WF_WELCOME || (report->seq >= WF_MIN_PACKET && report->seq <= engine->driver->packet_size);
}

// Returns false at the first thing that cannot be true.
bool wf_on_frames(wf_peer *peer, const uint8_t *frames, uint32_t size, wf_time arrived) {
  for (reader from = {frames, size}; from.left;) {
    wf_frame frame;
    if (!take(&from, &frame, sizeof frame)) return false;
    wf_sender *sender = wf_map_get(&peer->engine->senders, wf_connection_key(peer->rank, frame.channel));
    if (!sender || sender->next_seq - frame.next_seq > INT32_MAX / 2) return false;
    bool sound = true;
    for (uint32_t i = 0; sound && i < frame.reports; i++) {
      wf_report report;
      wf_packet_set packets;
      sound = take(&from, &report, sizeof report) && is_possible(peer->engine, &report) &&
              (report.kind != WF_GAP || take(&from, &packets, sizeof packets));
      if (sound) on_report(sender, &report, &packets, arrived);
    }
    if (!sound) {
      retire(sender);
      return false;
    }
    on_frame(sender, &frame, arrived);
  }
  return true;
}
