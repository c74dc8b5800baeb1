// Calls the policies' hooks, and keeps what they decide within bounds, so that none can break delivery.
#include "engine/state.h"
#include <math.h>
#include <string.h>

// A decision outside these would flood the network with probes, or leave a loss unnoticed.
#define SHORTEST_WAIT (100 * WF_NS)

static wf_event *event_for(wf_sender *sender, wf_time now) {
  wf_event *event = &sender->engine->context->event;
  event->policy = sender->policy;
  event->now = wf_seconds(now);
  return event;
}

// Returns whether the value had to be corrected.
static bool take_time(const wf_sender *sender, wf_time *decided, double seconds, wf_time least) {
  wf_time time = seconds >= 0 ? wf_from_seconds(seconds) : *decided;
  *decided = wf_max(least, wf_min(time, 4 * sender->engine->tick));
  return !(seconds >= 0) || *decided != time;
}

// What is not a number leaves the last decision standing.
static void take_decisions(wf_sender *sender, const wf_event *event) {
  wf_decisions *decided = &sender->decided;
  if (!isnan(event->window)) decided->window = event->window;
  uint32_t clamps = !(event->window > 0);
  // The rest seldom changes, and takes arithmetic.
  double *asked = decided->asked;
  if (event->rate != asked[0] || event->reorder_window != asked[1] || event->probe_after != asked[2] ||
      event->timeout != asked[3]) {
    // The slowest pace is a chunk each second.
    if (event->rate > 0) decided->pace = 1e12 / (event->rate > sender->chunk_size ? event->rate : sender->chunk_size);
    memcpy(asked, (double[]){event->rate, event->reorder_window, event->probe_after, event->timeout},
           sizeof decided->asked);
    decided->clamps = !(event->rate >= sender->chunk_size) +
                      take_time(sender, &decided->reorder_window, event->reorder_window, 0) +
                      take_time(sender, &decided->probe_after, event->probe_after, SHORTEST_WAIT) +
                      take_time(sender, &decided->timeout, event->timeout, SHORTEST_WAIT);
  }
  if (clamps + decided->clamps) sender->counters->clamps += clamps + decided->clamps;
}

static void call(wf_sender *sender, void (*hook)(wf_event *), wf_event *event) {
  wf_context *context = sender->engine->context;
  if (wf_failed(&context->failure)) return;
  // A hook that returns clears this. One that throws, or is cut short, does not.
  event->failed = 1;
  hook(event);
  if (event->failed) {
    wf_fail(&context->failure, "a policy failed on rank %u", sender->engine->rank);
  } else {
    take_decisions(sender, event);
  }
}

void wf_start_policies(wf_sender *sender, wf_time now) {
  wf_engine *engine = sender->engine;
  wf_time patience = 4 * sender->base_rtt + engine->driver->ack_delay;
  sender->decided =
      (wf_decisions){.window = INFINITY, .probe_after = patience, .timeout = 3 * patience, .asked = {NAN}};
  sender->paths.rtts = wf_allocate(engine->paths, sizeof(float));
  sender->paced_at = now;
  if (!sender->governed) return;
  wf_event *event = event_for(sender, now);
  event->src = engine->rank;
  event->dst = sender->peer->rank;
  event->channel = sender->channel;
  event->chunk = sender->chunk_size;
  event->mtu = sender->packet_size + engine->driver->overhead;
  event->base_rtt = wf_seconds(sender->base_rtt);
  call(sender, engine->context->hooks.start, event);
  sender->policy = event->policy;
}

uint32_t wf_ask_path(wf_sender *sender, wf_time now) {
  wf_engine *engine = sender->engine;
  // Without a policy, barriers keep to one path that works, and the NIC's own transport takes its paths in turn.
  uint32_t path = sender->reliable ? wf_next_live_path(sender) : sender->paths.cursor;
  if (sender->governed) {
    wf_event *event = event_for(sender, now);
    call(sender, engine->context->hooks.pick, event);
    bool in_range = event->path >= 0 && event->path < engine->paths;
    path = in_range ? (uint32_t)event->path : wf_next_live_path(sender);
    if (path != event->path) sender->counters->clamps++;
  }
  if (!wf_path_is_dead(sender, path)) return path;
  sender->counters->rerouted++;
  return wf_next_live_path(sender);
}

void wf_tell_ack(wf_sender *sender, const wf_chunk *chunk, const wf_sample *sample, wf_time now) {
  if (!sender->governed) return;
  wf_event *event = event_for(sender, now);
  event->bytes = chunk->bytes;
  event->path = chunk->path;
  event->rtt = wf_seconds(sample->rtt);
  event->queueing = wf_seconds(sample->queueing);
  event->host_delay = wf_seconds(sample->hold);
  event->ecn = sample->marked && chunk->bytes ? (double)wf_min(sample->marked, chunk->bytes) / chunk->bytes : 0;
  event->inflight = (double)sender->inflight;
  call(sender, sender->engine->context->hooks.ack, event);
}

void wf_tell_loss(wf_sender *sender, const wf_chunk *chunk, uint32_t bytes, bool timed_out, bool first, wf_time now) {
  if (!sender->governed) return;
  wf_event *event = event_for(sender, now);
  event->bytes = bytes;
  event->path = chunk->path;
  event->timed_out = timed_out;
  event->first = first;
  call(sender, sender->engine->context->hooks.loss, event);
}

void wf_tell_reordering(wf_sender *sender, const wf_chunk *chunk, wf_time now) {
  if (!sender->governed) return;
  wf_event *event = event_for(sender, now);
  event->path = chunk->gap_path;
  event->lateness = wf_seconds(wf_max(0, now - chunk->gap_seen));
  call(sender, sender->engine->context->hooks.reordering, event);
}
