/**
 * The one definition of every record and enumeration that C and TypeScript share. `deno task layout` writes
 * native/layout.h from it. Records hold only doubles, so each is a Float64Array on this side.
 */

export class Layout<Field extends string> {
  /** The index of each field. */
  readonly at: Record<Field, number>;
  readonly length: number;

  /** `fields` gives each field's comment. */
  constructor(readonly name: string, readonly fields: Record<Field, string>) {
    const names = Object.keys(fields) as Field[];
    this.at = Object.fromEntries(names.map((field, index) => [field, index])) as Record<Field, number>;
    this.length = names.length;
  }

  pack(rows: Record<Field, number>[]): Float64Array<ArrayBuffer> {
    const packed = new Float64Array(rows.length * this.length);
    const names = Object.keys(this.at) as Field[];
    let next = 0;
    for (const row of rows) for (const field of names) packed[next++] = row[field];
    return packed;
  }

  unpack(packed: ArrayLike<number>, row = 0): Record<Field, number> {
    const entries = Object.keys(this.at).map((field, index) => [field, packed[row * this.length + index]]);
    return Object.fromEntries(entries);
  }
}

/** One record of a layout, as an object. */
export type Row<Of> = Of extends Layout<infer Field> ? Record<Field, number> : never;

export const Settings = new Layout("settings", {
  ranks: "",
  paths: "",
  chunk: "",
  lineRate: "",
  eager: "Bytes that a connection may send ahead of the receives posted for them.",
  peerTimeout: "",
  seed: "",
  keyLow: "The two halves of the key that tells this run's packets from any other's.",
  keyHigh: "",
  dtype: "",
  op: "",
  crowded: "1 if the ranks of this machine outnumber its cores.",
});

export const Event = new Layout("event", {
  policy: "Names the connection's policies. `start` sets it.",
  now: "",
  src: "For `start`, down to `base_rtt`.",
  dst: "",
  channel: "",
  chunk: "",
  mtu: "",
  baseRtt: "",
  bytes: "For `ack` and `loss`.",
  path: "Also what `pick` returns.",
  rtt: "",
  queueing: "",
  hostDelay: "",
  ecn: "",
  inflight: "",
  timedOut: "",
  first: "",
  lateness: "For `reordering`.",
  window: "Every hook sets these, down to `timeout`.",
  rate: "",
  reorderWindow: "",
  probeAfter: "",
  timeout: "",
  failed: "Set by a hook that threw.",
});

export const Counters = new Layout("counters", {
  packets: "Data packets sent, retransmissions included.",
  bytes: "Payload bytes sent for the first time.",
  chunks: "Chunks sent for the first time.",
  retransmits: "Data packets sent again.",
  losses: "Chunks that were declared lost.",
  timeouts: "Those of the losses whose path had gone silent.",
  reorderings: "Gaps that filled by themselves.",
  duplicates: "Data packets that had arrived before.",
  acks: "Packets that carried only acknowledgements.",
  probes: "Packets that asked after a chunk, a dead path or a receiver's room.",
  receiverStalls: "Times that a sender waited for a receive to be posted.",
  pathsLost: "Times that a connection stopped using a path.",
  pathsFound: "Times that it found one again.",
  fences: "Chunks that had to be shut out by replacing their queue pair, before they could be sent again.",
  shutOut: "Late packets that a simulated fence turned away.",
  rerouted: "Chunks moved off a dead path that the policy picked.",
  clamps: "Values from a policy that the engine had to correct.",
  queueDrops: "Packets that a full queue dropped.",
  faultDrops: "Packets that a fault dropped.",
  marks: "Data packets that arrived with an ECN mark.",
  foreign: "Packets from another run.",
  malformed: "Packets that were short or corrupt.",
  outOfRange: "Packets that named a connection, chunk or bytes that do not exist.",
});

export const PathTally = new Layout("path_tally", { sent: "Chunks.", lost: "", samples: "", rttSum: "" });

/** What a run has measured so far. */
export const Readings = new Layout("readings", {
  elapsed: "The last iteration's timed part, by the slowest rank.",
  wrong: "",
  busy: "Seconds in timed parts that were spent working and not waiting.",
  flowCount: "",
  mtu: "The least that a connection agreed on, and the least idle round trip. 0 with no connection.",
  baseRtt: "",
});

export const FlowRow = new Layout("flow_row", {
  iteration: "",
  id: "",
  src: "",
  dst: "",
  size: "",
  start: "From the start of the iteration.",
  end: "",
});

export const FaultRow = new Layout("fault", {
  kind: "",
  link: "-1 for a fault that acts end to end.",
  value: "The probability, the path or the rate.",
  delay: "",
  at: "-1 for a fault that is there from the very start.",
  until: "",
});

export const UdpSettings = new Layout("udp_settings", {
  paths: "",
  packetSize: "",
  burstSize: "",
  ackDelay: "",
  buffer: "Bytes of receive buffer to aim for.",
  offload: "1 for GSO and GRO.",
});

export const SimSettings = new Layout("sim_settings", {
  switches: "",
  links: "",
  buffer: "",
  ecnMin: "",
  ecnMax: "",
  payload: "1 to carry real bytes.",
  overhead: "From here on, this is what the simulated driver says of itself, in `wf_driver`.",
  burstSize: "",
  capacity: "",
  ackDelay: "",
  packetSize: "",
  placing: "",
  seesMarks: "",
});

export const SimSwitch = new Layout("sim_switch", { firstHost: "", hostCount: "" });
export const SimLink = new Layout("sim_link", { lower: "", upper: "", rate: "", delay: "" });

export const layouts: Layout<string>[] = [
  Settings,
  Event,
  Counters,
  PathTally,
  Readings,
  FlowRow,
  FaultRow,
  UdpSettings,
  SimSettings,
  SimSwitch,
  SimLink,
];

/** C sees each name's index, as `WF_BUFFER_INPUT` and so on. */
export const enumerations = {
  status: ["running", "done", "failed"],
  dtype: ["f32", "f64", "i32", "i64", "i8", "u8"],
  op: ["sum", "prod", "min", "max"],
  faultKind: ["loss", "duplicate", "reorder", "pathDown", "linkDown", "degrade"],
  buffer: ["input", "output", "scratch", "staging"],
  // A schedule is a program for a stack machine. native/schedule/ gives each step's operands.
  code: [
    ...["constant", "load", "store", "table", "jump", "jumpIfZero", "rank"] as const,
    ...["add", "sub", "mul", "div", "mod", "min", "max", "xor", "less", "equal"] as const,
    ...["allocate", "connect", "accept", "waitConnected", "send", "receive", "waitSends", "waitReceives"] as const,
    ...["copy", "reduce", "compute", "until", "start", "stop", "fill", "poison", "expect", "end"] as const,
  ],
} as const;

export type Enumerated<Name extends keyof typeof enumerations> = typeof enumerations[Name][number];

export function numberOf<Name extends keyof typeof enumerations>(name: Name, member: Enumerated<Name>): number {
  return (enumerations[name] as readonly string[]).indexOf(member);
}

export const constants = {
  /** The variables and stack entries of a schedule. */
  variables: 16,
  stackDepth: 32,
  /** Channels from here up carry the runtime's own barriers, and have no policies. */
  controlChannel: 0x7fff_ff00,
  headerSize: 48,
  maxChunkPackets: 256,
  /** Chunks and packets are cut at multiples of this, so that no element is split. */
  grain: 8,
} as const;
