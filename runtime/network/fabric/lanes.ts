/** A lane is one direction of a link. This works out what each must do to packets, before any device exists. */
import type { Graph, Link } from "../../topology/graph.ts";
import { Gbps, KiB, MiB, us } from "../../units.ts";
import type { Fault } from "../fault.ts";

export interface Lane {
  link: Link;
  from: number;
  to: number;
  faults: Fault[];
  /** Whether it has an egress queue, which it needs from the start if it is ever shaped. */
  queued: boolean;
  /** Bytes that the queue holds. */
  limit: number;
  /** Whether the queue cuts up GSO packets. */
  queueSplits: boolean;
  /** Whether a fault can drop its packets. */
  lossy: boolean;
  /** Whether it goes through the delay line. Both lanes of a link agree on this. */
  relayed: boolean;
  /** Whether GSO packets must leave as the packets that they stand for, because each gets its own draw. */
  segmented: boolean;
}

/** Forwarding over a link takes about this long anyway, so a delay up to it adds nothing. The last digit allows for rounding. */
export const naturalDelay: number = 5.001 * us;

/** A host's queue stands for its NIC, which holds senders back (by their socket buffers) and does not drop. */
const hostQueue = 64 * MiB;

/** A GSO packet with its segments' headers is at most about this large. */
const largestGso = 72 * KiB;

export function frameSize(graph: Graph): number {
  return graph.mtu + 14;
}

/** Below this rate, a whole GSO packet would be a burst of over 150 us. Above it, splitting costs too much CPU. */
export const leastWholeRate: number = 4 * Gbps;

/** What a shaped link may send at once after idling: its largest packet, and what it would lose to a late timer. */
export function burstOf(graph: Graph, lane: Lane, rate: number): number {
  return Math.ceil((lane.queueSplits ? frameSize(graph) : largestGso) + rate * 80 * us);
}

/** Each link's lane up, then its lane down. */
export function lanesOf(graph: Graph, allFaults: Fault[]): Lane[] {
  const laneOf = (link: Link, from: number, to: number): Lane => {
    // Every packet enters exactly one host, so that is where end-to-end loss is drawn.
    const faults = allFaults.filter((fault) =>
      "link" in fault && fault.link !== undefined ? fault.link === link.name : fault.kind === "loss" && to < graph.hosts
    );
    const has = (...kinds: Fault["kind"][]) => faults.some((fault) => kinds.includes(fault.kind));
    const limit = from < graph.hosts ? hostQueue : graph.buffer;
    const relayed = link.delay > naturalDelay || has("duplicate", "reorder");
    return {
      link,
      from,
      to,
      faults,
      queued: link.rate !== undefined || has("degrade"),
      limit,
      // A queued packet would be stuck for ever if the burst shrank below it, and a small queue has no room for one.
      queueSplits: has("degrade") || limit < 2 * largestGso || (link.rate ?? Infinity) < leastWholeRate,
      lossy: has("loss", "linkDown"),
      relayed,
      segmented: relayed || has("loss"),
    };
  };
  return graph.links.flatMap((link) => [laneOf(link, link.lower, link.upper), laneOf(link, link.upper, link.lower)]);
}
