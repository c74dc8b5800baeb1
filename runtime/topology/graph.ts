/** A topology spelled out as nodes and links, which is what the simulator and the emulator build from. */

/** Nodes are numbered hosts first, then switches. Host `i` runs rank `i`, and has one link. */
export interface Graph {
  hosts: number;
  switches: Switch[];
  links: Link[];
  /** The IP MTU. */
  mtu: number;
  /** Bytes that each egress port of a switch can queue. */
  buffer: number;
  /** The queue depths between which the chance of an ECN mark rises from 0 to 1. */
  ecn?: { min: number; max: number };
}

/**
 * A switch reaches a run of hosts through the links on which it is `upper`: in order, an equal share through each.
 * It hashes packets for any other host over the links on which it is `lower`.
 */
export interface Switch {
  name: string;
  firstHost: number;
  hostCount: number;
}

/** A cable, with the same rate and delay each way. */
export interface Link {
  /** Its ends' names, the lower first: `host0-leaf0`, `leaf0-spine1`. */
  name: string;
  lower: number;
  upper: number;
  /** Absent on an emulated link that is not shaped. */
  rate?: number;
  delay: number;
}

export function nodeName(graph: Pick<Graph, "hosts" | "switches">, node: number): string {
  return node < graph.hosts ? `host${node}` : graph.switches[node - graph.hosts].name;
}
