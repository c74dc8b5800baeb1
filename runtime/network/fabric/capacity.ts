/** Whether this machine can forward a fabric's rates. */
import type { Graph, Link } from "../../topology/graph.ts";
import type { Costs, Mode } from "./costs.ts";
import { type Lane, leastWholeRate } from "./lanes.ts";

/**
 * Costs are measured on one warm thread. These are the shares of that speed that forwarding may count on, with one
 * thread at work and with every core, where timers, wake-ups, acknowledgements and cold caches take the rest.
 */
const usable = { alone: 0.8, together: 0.55 };

/** Traffic that the fabric must be able to carry: `count` flows like this one, at once. */
export interface Demand {
  path: Lane[];
  rate: number;
  count: number;
  /** The link whose rate sets this demand. */
  link: Link;
}

/** From host 0 to `to`, through the first uplink of each switch. Topologies are symmetric, so it stands for all. */
function pathTo(graph: Graph, leaving: Map<number, Lane[]>, to: number): Lane[] {
  const path = [leaving.get(0)![0]];
  for (let node = path[0].to; node !== to; node = path.at(-1)!.to) {
    const { firstHost, hostCount } = graph.switches[node - graph.hosts];
    const below = to >= firstHost && to < firstHost + hostCount;
    const ways = leaving.get(node)!.filter(({ link }) => (link.upper === node) === below);
    path.push(ways[below ? Math.floor((to - firstHost) * ways.length / hostCount) : 0]);
  }
  return path;
}

/**
 * Each rate must be reachable on a link alone, and all hosts must be able to send across the top of the fabric at once.
 * Only shaped links promise anything.
 */
export function demandsOf(graph: Graph, lanes: Lane[]): Demand[] {
  const demands: Demand[] = [];
  for (const lane of lanes) {
    const { link } = lane;
    if (link.rate !== undefined) demands.push({ path: [lane], rate: link.rate, count: 1, link });
  }
  if (graph.hosts < 2) return demands;

  const path = pathTo(graph, Map.groupBy(lanes, (lane) => lane.from), graph.hosts - 1);
  const heights = new Map<number, number>();
  const heightOf = (node: number) => heights.get(node) ?? 0;
  for (const { lower, upper } of graph.links) heights.set(upper, heightOf(lower) + 1);
  // With one leaf, no traffic goes as high as the spines.
  const used = graph.links.filter((link) => heightOf(link.lower) < path.length / 2);
  const tiers = [...Map.groupBy(used, (link) => heightOf(link.lower)).values()].map((links) => ({
    link: links[0],
    // A pair's one link carries both hosts' traffic.
    total: links.reduce((sum, { rate = Infinity }) => sum + rate, 0) * (graph.switches.length ? 1 : 2),
  }));
  const { link, total } = tiers.reduce((a, b) => b.total < a.total ? b : a);
  if (total < Infinity) demands.push({ path, rate: total / graph.hosts, count: graph.hosts, link });
  return demands;
}

/** How packets cross each lane of a path. Once split, they stay so. */
function modesOf(path: Lane[], xdp: boolean, slowdown: number): Mode[] {
  let split = xdp;
  return path.map((lane) => {
    const { rate } = lane.link;
    split ||= lane.segmented || lane.queued && lane.queueSplits ||
      rate !== undefined && rate / slowdown < leastWholeRate;
    return lane.relayed ? "relayed" : split ? "split" : "whole";
  });
}

/** The part of the machine that a demand takes, with rates divided by `slowdown`. Above 1, it cannot be met. */
export async function loadOf(demand: Demand, xdp: boolean, slowdown: number, costs: Costs) {
  const modes = modesOf(demand.path, xdp, slowdown);
  // Sending and receiving together cost about as much as one more link.
  const ends = modes.at(-1) === "whole" ? "whole" : "split";
  let [all, relayed] = [0, 0];
  for (const mode of [...modes, ends] as Mode[]) {
    const cost = await costs.of(mode);
    all += cost;
    if (mode === "relayed") relayed += cost;
  }
  // A flow is forwarded on its sender's core, and the delay line is one thread.
  const cores = Math.min(demand.count, navigator.hardwareConcurrency);
  const share = cores > 1 ? cores * usable.together : usable.alone;
  return demand.rate / slowdown * demand.count * Math.max(all / share, relayed / usable.alone);
}
