/** Topologies as validated data, and their graphs. */
import { MiB } from "../units.ts";
import { type Graph, type Link, nodeName, type Switch } from "./graph.ts";

export const defaultBuffer: number = MiB;

interface Wiring {
  /** Absent only in `emulate`, where it leaves links unshaped. */
  rate?: number;
  delay: number;
  mtu: number;
  /** Absent where nothing queues. */
  buffer?: number;
  ecn?: { min: number; max: number } | false;
}

export type Topology =
  & Wiring
  & (
    | { kind: "pair" }
    | { kind: "star"; hosts: number }
    | { kind: "leafSpine"; leaves: number; spines: number; hostsPerLeaf: number; uplinkRate?: number }
  );

export function hostCount(topology: Topology): number {
  if (topology.kind === "pair") return 2;
  return topology.kind === "star" ? topology.hosts : topology.leaves * topology.hostsPerLeaf;
}

export function graphOf(topology: Topology): Graph {
  const { rate, delay, mtu, buffer = defaultBuffer, ecn } = topology;
  const hosts = hostCount(topology);
  const switches: Switch[] = [];
  const links: Link[] = [];
  const graph: Graph = { hosts, switches, links, mtu, buffer, ecn: ecn || undefined };

  const addSwitch = (name: string, firstHost: number, hostCount: number): number =>
    hosts + switches.push({ name, firstHost, hostCount }) - 1;
  const join = (lower: number, upper: number, rate?: number): number =>
    links.push({ name: `${nodeName(graph, lower)}-${nodeName(graph, upper)}`, lower, upper, rate, delay });
  const addRack = (name: string, firstHost: number, count: number): number => {
    const node = addSwitch(name, firstHost, count);
    for (let host = firstHost; host < firstHost + count; host++) join(host, node, rate);
    return node;
  };

  if (topology.kind === "pair") join(0, 1, rate);
  else if (topology.kind === "star") addRack("switch0", 0, hosts);
  else {
    const { hostsPerLeaf, uplinkRate = rate } = topology;
    const leaves = Array.from(
      { length: topology.leaves },
      (_, i) => addRack(`leaf${i}`, i * hostsPerLeaf, hostsPerLeaf),
    );
    const spines = Array.from({ length: topology.spines }, (_, i) => addSwitch(`spine${i}`, 0, hosts));
    for (const leaf of leaves) for (const spine of spines) join(leaf, spine, uplinkRate);
  }
  return graph;
}
