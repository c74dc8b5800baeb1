/** Script mode: fills the engine's table of hooks with calls to copies of the policies. */
import { Event } from "../../ffi/layout.ts";
import type { Hooks } from "../../ffi/native_run.ts";
import { PolicyError } from "../errors.ts";
import { Random } from "../random.ts";
import { us } from "../units.ts";
import type { Slot } from "./library.ts";
import {
  attach,
  type CongestionControl,
  type Connection,
  type LoadBalancer,
  type Policy,
  type PolicyContext,
  type Recovery,
} from "./policy.ts";
import { describeThrow } from "./serial/errors.ts";
import type { SerialPolicy } from "./serial/form.ts";
import { revive } from "./serial/revive.ts";
import { Traces } from "./traces.ts";

const at = Event.at;
const rehearsals = 6000;

interface Policies {
  cc: CongestionControl;
  lb: LoadBalancer;
  recovery: Recovery;
}

class Context implements PolicyContext {
  constructor(readonly connection: Connection, readonly stream: Random, readonly host: ScriptPolicies) {}

  random(): number {
    return this.stream.next();
  }

  trace(name: string, value: number): void {
    this.host.traces.add(name, this.host.event[at.now], value, this.connection);
  }
}

export class ScriptPolicies {
  /** The run's event, which must be set before the first hook. */
  event: Float64Array = new Float64Array(0);
  readonly traces: Traces = new Traces();
  /** The first thing that a policy threw. */
  error?: PolicyError;

  readonly #connections: Policies[] = [];
  readonly #makers: Record<Slot, () => Policy>;
  // What is running, for the message if it throws or never returns.
  #policy?: Policy;
  #hook = "";

  constructor(
    forms: Record<Slot, SerialPolicy>,
    readonly settings: { seed: number; paths: number; lineRate: number },
  ) {
    this.#makers = { cc: revive(forms.cc), lb: revive(forms.lb), recovery: revive(forms.recovery) };
  }

  /** Like "Aimd.onAck on rank 2", if a hook has been entered and has not returned. */
  get running(): string | undefined {
    const policy = this.#policy;
    return policy && `${policy.constructor.name || "A policy"}.${this.#hook} on rank ${policy.connection.src}`;
  }

  readonly hooks: Hooks = {
    start: this.#guard("onStart", () => {
      const { event } = this;
      const { seed, paths, lineRate } = this.settings;
      const [src, dst] = [event[at.src], event[at.dst]];
      const [chunk, mtu, baseRtt] = [event[at.chunk], event[at.mtu], event[at.baseRtt]];
      const connection = Object.freeze({ src, dst, paths, chunk, mtu, lineRate, baseRtt });
      const [cc, lb, recovery] = Object.values(this.#makers).map((make, slot) => {
        const policy = make();
        attach(policy, new Context(connection, new Random(seed, src, dst, event[at.channel], slot), this));
        (this.#policy = policy).onStart();
        return policy;
      });
      event[at.policy] = this.#connections.push({ cc, lb, recovery } as Policies) - 1;
    }),
    pick: this.#guard("pick", ({ lb }) => {
      this.event[at.path] = (this.#policy = lb).pick();
    }),
    ack: this.#guard("onAck", ({ cc, lb, recovery }) => {
      const { event } = this;
      const ack = {
        bytes: event[at.bytes] | 0,
        rtt: event[at.rtt],
        queueing: event[at.queueing],
        hostDelay: event[at.hostDelay],
        ecn: event[at.ecn],
        path: event[at.path] | 0,
        inflight: event[at.inflight],
        now: event[at.now],
      };
      (this.#policy = recovery).onAck(ack);
      (this.#policy = cc).onAck(ack);
      (this.#policy = lb).onAck(ack);
    }),
    loss: this.#guard("onLoss", ({ cc, lb, recovery }) => {
      const { event } = this;
      const loss = {
        bytes: event[at.bytes] | 0,
        path: event[at.path] | 0,
        cause: event[at.timedOut] ? "timeout" as const : "gap" as const,
        first: event[at.first] === 1,
        now: event[at.now],
      };
      (this.#policy = recovery).onLoss(loss);
      (this.#policy = cc).onLoss(loss);
      (this.#policy = lb).onLoss(loss);
    }),
    reordering: this.#guard("onReordering", ({ recovery }) => {
      const { event } = this;
      const reordering = { lateness: event[at.lateness], path: event[at.path] | 0, now: event[at.now] };
      (this.#policy = recovery).onReordering(reordering);
    }),
  };

  /**
   * Plays chunks to a connection that does not exist, so that V8 has optimised the hooks before any is timed. That takes
   * thousands of calls, and is worth a tenth of a short run. It is only for policies with no effect beyond their fields.
   */
  rehearse(chunk: number): void {
    const { event, hooks } = this;
    event[at.chunk] = event[at.bytes] = chunk;
    event[at.baseRtt] = event[at.hostDelay] = 4.5 * us;
    hooks.start();
    for (let turn = 0; turn < rehearsals; turn++) {
      event[at.now] = turn * 10 * us;
      // Spells with and without a queue, so that each branch is seen.
      event[at.queueing] = (turn >> 6 & 1) * (turn % 101 + 50) * us;
      event[at.rtt] = event[at.baseRtt] + event[at.queueing];
      event[at.inflight] = turn % 9 * chunk;
      hooks.pick();
      hooks.ack();
    }
    this.#connections.pop();
  }

  /** Nothing may be thrown into C, which would carry on. The event says that the hook failed until it has not. */
  #guard(hook: string, call: (policies: Policies) => void): () => void {
    return () => {
      const { event } = this;
      this.#hook = hook;
      try {
        call(this.#connections[event[at.policy] | 0]);
        const { cc, recovery } = this.#connections[event[at.policy] | 0];
        this.#policy = cc;
        event[at.window] = cc.window;
        event[at.rate] = cc.rate;
        this.#policy = recovery;
        event[at.reorderWindow] = recovery.reorderWindow;
        event[at.probeAfter] = recovery.probeAfter;
        event[at.timeout] = recovery.timeout;
        event[at.failed] = 0;
      } catch (thrown) {
        this.error ??= this.#describe(thrown);
      }
      this.#policy = undefined;
    };
  }

  #describe(thrown: unknown): PolicyError {
    const { message, stack, location } = describeThrow(thrown);
    const error = new PolicyError(
      `${this.running ?? "A policy"} threw${location ? ` at ${location}` : ""}: ${message}`,
    );
    error.stack = [`PolicyError: ${error.message}`, ...stack.split("\n").filter((line) => /^\s+at /.test(line))].join(
      "\n",
    );
    return error;
  }
}
