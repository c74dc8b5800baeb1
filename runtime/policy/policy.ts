/** The classes that policies extend. An instance is the initial state, and each connection gets its own copy. */

/** What a policy knows of its connection, which is one direction between two ranks. */
export interface Connection {
  /** The sending and the receiving rank. */
  readonly src: number;
  readonly dst: number;
  readonly paths: number;
  /** Bytes in a full chunk. */
  readonly chunk: number;
  /** The IP MTU that both ends agreed on. */
  readonly mtu: number;
  /** The rate of this host's link. */
  readonly lineRate: number;
  /** The round trip of a packet on the idle network. */
  readonly baseRtt: number;
}

/** A newly acknowledged chunk. */
export interface Ack {
  readonly bytes: number;
  /** From sending the chunk to its acknowledgement, less `hostDelay`. On an idle network, that is `baseRtt`. */
  readonly rtt: number;
  /** The part of `rtt` that was spent in queues on the way out. Traffic in the other direction does not move it. */
  readonly queueing: number;
  /** From the arrival of the chunk's first packet until the receiver acknowledged. */
  readonly hostDelay: number;
  /** The fraction of the bytes that were marked. */
  readonly ecn: number;
  readonly path: number;
  /** Bytes still in flight, without this chunk. */
  readonly inflight: number;
  readonly now: number;
}

/** A lost chunk. */
export interface Loss {
  /** The bytes that are missing. Only these are sent again. */
  readonly bytes: number;
  readonly path: number;
  /** `"gap"`: a later packet on the same path arrived. `"timeout"`: the path is silent, while another one answers. */
  readonly cause: "gap" | "timeout";
  /** True for the first loss among chunks sent since the last such loss: a new episode of congestion. */
  readonly first: boolean;
  readonly now: number;
}

/** A chunk that was reported with a gap, which then filled by itself. */
export interface Reordering {
  /** How long the gap lasted. */
  readonly lateness: number;
  readonly path: number;
  readonly now: number;
}

export type Signal = "rtt" | "ecn" | "trimming" | "telemetry";

/** What the runtime gives to the copy of a policy that serves one connection. */
export interface PolicyContext {
  readonly connection: Connection;
  random(): number;
  trace(name: string, value: number): void;
}

export let attach: (policy: Policy, context: PolicyContext) => void;

export abstract class Policy {
  #context?: PolicyContext;

  static {
    attach = (policy, context) => policy.#context = context;
  }

  /** Signals that the policy cannot work without. A network that lacks one refuses the run. */
  declare needs?: readonly Signal[];

  get connection(): Connection {
    return (this.#context ?? this.#tooEarly("connection")).connection;
  }

  /** A number in [0, 1), which follows from the experiment's seed. */
  random(): number {
    return (this.#context ?? this.#tooEarly("random()")).random();
  }

  /** Adds a point to the series `name` in `result.traces`. */
  trace(name: string, value: number): void {
    (this.#context ?? this.#tooEarly("trace()")).trace(name, value);
  }

  /** Runs once, before the connection's first chunk. Size arrays here. */
  onStart(): void {}
  onAck(_ack: Ack): void {}
  onLoss(_loss: Loss): void {}

  #tooEarly(member: string): never {
    throw new Error(
      `${this.constructor.name} used this.${member} before it had a connection. Move that use into onStart().`,
    );
  }
}

/** Decides how much to send, and how fast. The engine reads both fields after each hook. */
export abstract class CongestionControl extends Policy {
  /** The most bytes in flight. One chunk may always fly. */
  window: number = Infinity;
  /** The pacing rate. */
  rate: number = Infinity;
}

/** Decides which path each chunk takes. */
export abstract class LoadBalancer extends Policy {
  /** Returns a whole number from 0 to `this.connection.paths - 1`. */
  abstract pick(): number;
}

/** Decides how long to wait for a chunk. The engine reads the fields, all in seconds, after each hook. */
export abstract class Recovery extends Policy {
  /** How long a gap in a chunk may last before it counts as a loss. */
  reorderWindow = 0;
  /** How long after sending a chunk to ask what became of it, with a probe on its path. */
  probeAfter = 1e-3;
  /** How long after sending a chunk to give it up, and its path, if only other paths answer. */
  timeout = 10e-3;

  onReordering(_reordering: Reordering): void {}
}
