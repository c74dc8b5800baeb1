// Made from ffi/layout.ts by `deno task layout`. Do not edit.
// clang-format off
#pragma once

enum {
  WF_VARIABLES = 16,
  WF_STACK_DEPTH = 32,
  WF_CONTROL_CHANNEL = 2147483392,
  WF_HEADER_SIZE = 48,
  WF_MAX_CHUNK_PACKETS = 256,
  WF_GRAIN = 8,
};

typedef enum {
  WF_STATUS_RUNNING,
  WF_STATUS_DONE,
  WF_STATUS_FAILED,
  WF_STATUS_COUNT
} wf_status;

typedef enum {
  WF_DTYPE_F32,
  WF_DTYPE_F64,
  WF_DTYPE_I32,
  WF_DTYPE_I64,
  WF_DTYPE_I8,
  WF_DTYPE_U8,
  WF_DTYPE_COUNT
} wf_dtype;

typedef enum {
  WF_OP_SUM,
  WF_OP_PROD,
  WF_OP_MIN,
  WF_OP_MAX,
  WF_OP_COUNT
} wf_op;

typedef enum {
  WF_FAULT_KIND_LOSS,
  WF_FAULT_KIND_DUPLICATE,
  WF_FAULT_KIND_REORDER,
  WF_FAULT_KIND_PATH_DOWN,
  WF_FAULT_KIND_LINK_DOWN,
  WF_FAULT_KIND_DEGRADE,
  WF_FAULT_KIND_COUNT
} wf_fault_kind;

typedef enum {
  WF_BUFFER_INPUT,
  WF_BUFFER_OUTPUT,
  WF_BUFFER_SCRATCH,
  WF_BUFFER_STAGING,
  WF_BUFFER_COUNT
} wf_buffer;

typedef enum {
  WF_CODE_CONSTANT,
  WF_CODE_LOAD,
  WF_CODE_STORE,
  WF_CODE_TABLE,
  WF_CODE_JUMP,
  WF_CODE_JUMP_IF_ZERO,
  WF_CODE_RANK,
  WF_CODE_ADD,
  WF_CODE_SUB,
  WF_CODE_MUL,
  WF_CODE_DIV,
  WF_CODE_MOD,
  WF_CODE_MIN,
  WF_CODE_MAX,
  WF_CODE_XOR,
  WF_CODE_LESS,
  WF_CODE_EQUAL,
  WF_CODE_ALLOCATE,
  WF_CODE_CONNECT,
  WF_CODE_ACCEPT,
  WF_CODE_WAIT_CONNECTED,
  WF_CODE_SEND,
  WF_CODE_RECEIVE,
  WF_CODE_WAIT_SENDS,
  WF_CODE_WAIT_RECEIVES,
  WF_CODE_COPY,
  WF_CODE_REDUCE,
  WF_CODE_COMPUTE,
  WF_CODE_UNTIL,
  WF_CODE_START,
  WF_CODE_STOP,
  WF_CODE_FILL,
  WF_CODE_POISON,
  WF_CODE_EXPECT,
  WF_CODE_END,
  WF_CODE_COUNT
} wf_code;

typedef struct {
  double ranks;
  double paths;
  double chunk;
  double line_rate;
  double eager; // Bytes that a connection may send ahead of the receives posted for them.
  double peer_timeout;
  double seed;
  double key_low; // The two halves of the key that tells this run's packets from any other's.
  double key_high;
  double dtype;
  double op;
  double crowded; // 1 if the ranks of this machine outnumber its cores.
} wf_settings;

typedef struct {
  double policy; // Names the connection's policies. `start` sets it.
  double now;
  double src; // For `start`, down to `base_rtt`.
  double dst;
  double channel;
  double chunk;
  double mtu;
  double base_rtt;
  double bytes; // For `ack` and `loss`.
  double path; // Also what `pick` returns.
  double rtt;
  double queueing;
  double host_delay;
  double ecn;
  double inflight;
  double timed_out;
  double first;
  double lateness; // For `reordering`.
  double window; // Every hook sets these, down to `timeout`.
  double rate;
  double reorder_window;
  double probe_after;
  double timeout;
  double failed; // Set by a hook that threw.
} wf_event;

typedef struct {
  double packets; // Data packets sent, retransmissions included.
  double bytes; // Payload bytes sent for the first time.
  double chunks; // Chunks sent for the first time.
  double retransmits; // Data packets sent again.
  double losses; // Chunks that were declared lost.
  double timeouts; // Those of the losses whose path had gone silent.
  double reorderings; // Gaps that filled by themselves.
  double duplicates; // Data packets that had arrived before.
  double acks; // Packets that carried only acknowledgements.
  double probes; // Packets that asked after a chunk, a dead path or a receiver's room.
  double receiver_stalls; // Times that a sender waited for a receive to be posted.
  double paths_lost; // Times that a connection stopped using a path.
  double paths_found; // Times that it found one again.
  double fences; // Chunks that had to be shut out by replacing their queue pair, before they could be sent again.
  double shut_out; // Late packets that a simulated fence turned away.
  double rerouted; // Chunks moved off a dead path that the policy picked.
  double clamps; // Values from a policy that the engine had to correct.
  double queue_drops; // Packets that a full queue dropped.
  double fault_drops; // Packets that a fault dropped.
  double marks; // Data packets that arrived with an ECN mark.
  double foreign; // Packets from another run.
  double malformed; // Packets that were short or corrupt.
  double out_of_range; // Packets that named a connection, chunk or bytes that do not exist.
} wf_counters;

typedef struct {
  double sent; // Chunks.
  double lost;
  double samples;
  double rtt_sum;
} wf_path_tally;

typedef struct {
  double elapsed; // The last iteration's timed part, by the slowest rank.
  double wrong;
  double busy; // Seconds in timed parts that were spent working and not waiting.
  double flow_count;
  double mtu; // The least that a connection agreed on, and the least idle round trip. 0 with no connection.
  double base_rtt;
} wf_readings;

typedef struct {
  double iteration;
  double id;
  double src;
  double dst;
  double size;
  double start; // From the start of the iteration.
  double end;
} wf_flow_row;

typedef struct {
  double kind;
  double link; // -1 for a fault that acts end to end.
  double value; // The probability, the path or the rate.
  double delay;
  double at; // -1 for a fault that is there from the very start.
  double until;
} wf_fault;

typedef struct {
  double paths;
  double packet_size;
  double burst_size;
  double ack_delay;
  double buffer; // Bytes of receive buffer to aim for.
  double offload; // 1 for GSO and GRO.
} wf_udp_settings;

typedef struct {
  double switches;
  double links;
  double buffer;
  double ecn_min;
  double ecn_max;
  double payload; // 1 to carry real bytes.
  double overhead; // From here on, this is what the simulated driver says of itself, in `wf_driver`.
  double burst_size;
  double capacity;
  double ack_delay;
  double packet_size;
  double placing;
  double sees_marks;
} wf_sim_settings;

typedef struct {
  double first_host;
  double host_count;
} wf_sim_switch;

typedef struct {
  double lower;
  double upper;
  double rate;
  double delay;
} wf_sim_link;
