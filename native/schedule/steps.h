// The steps of a schedule. Each gets its operands in the order in which they were pushed.
#pragma once
#include "schedule/schedule.h"

// A step that returns anything but WF_FINISHED runs again, with the same operands.
typedef wf_progress wf_step(wf_schedule *, const int64_t *operands, wf_time now);

// memory_steps.c
wf_step wf_step_allocate; // buffer, size
wf_step wf_step_copy;     // buffer, offset, size, from buffer, from offset, 1 to bypass the cache
wf_step wf_step_reduce;   // buffer, offset, size, from buffer, from offset
wf_step wf_step_fill;     // buffer, offset, size
wf_step wf_step_poison;   // the same
wf_step wf_step_expect;   // buffer, offset, size, first rank, ranks, offset in their inputs
// Fails the run unless the range lies in the buffer. `*data` is NULL if there is no payload.
bool wf_locate(wf_schedule *, int64_t buffer, int64_t offset, int64_t size, uint8_t **data);
wf_combine *wf_combiner(const wf_schedule *);

// message_steps.c
wf_step wf_step_connect; // peer, channel
wf_step wf_step_accept;  // the same
wf_step wf_step_wait_connected;
wf_step wf_step_send;    // buffer, offset, size, peer, channel, 1 to stage a copy, flow id or -1
wf_step wf_step_receive; // buffer, offset, size, peer, channel, buffer to reduce with or -1, its offset,
// 1 to bypass the cache, where in the scratch buffer it lands if it would overwrite that operand
wf_step wf_step_wait_sends;    // how many of the newest may remain
wf_step wf_step_wait_receives; // the same
void wf_take_completions(wf_schedule *, wf_time now);
void wf_close_ledgers(wf_schedule *);
