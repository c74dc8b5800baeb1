/** Addresses, neighbours and routes, as lines for `ip -batch`, and the kernel settings that go with them. */
import type { Graph } from "../../topology/graph.ts";
import { macOf, type Place, type Wired } from "./layout.ts";
import { readSysctl } from "./tools.ts";
import type { FabricOptions } from "./types.ts";

type Family = FabricOptions["family"];

// Switches have no addresses. On every link, the same made-up gateway stands for the far end's MAC address.
const plans = {
  ipv4: { network: "10.77.0.0", prefix: 16, gateway: "169.254.0.1", onlink: "onlink", addressFlags: "" },
  ipv6: { network: "fd77::", prefix: 64, gateway: "fe80::1", onlink: "", addressFlags: "nodad" },
};

export function addressOf(host: number, family: Family): string {
  const id = host + 1;
  return family === "ipv4" ? `10.77.${id >> 8}.${id & 255}` : `fd77::${id.toString(16)}`;
}

function via(lane: Wired, family: Family): string {
  return `via ${plans[family].gateway} dev ${lane.source.name} ${plans[family].onlink}`;
}

function neighbour(lane: Wired, address: string): string {
  return `neighbour replace ${address} lladdr ${macOf(lane.target)} dev ${lane.source.name} nud permanent`;
}

function hostRoutes(graph: Graph, lane: Wired, family: Family): string[] {
  const { network, prefix, gateway, addressFlags } = plans[family];
  const direct = lane.to < graph.hosts;
  const cubic = readSysctl("net.ipv4.tcp_available_congestion_control")?.split(" ").includes("cubic");
  const way = direct ? `dev ${lane.source.name}` : via(lane, family);
  return [
    `address add ${addressOf(lane.from, family)}/${prefix} dev ${lane.source.name} noprefixroute ${addressFlags}`,
    neighbour(lane, direct ? addressOf(lane.to, family) : gateway),
    `route add ${network}/${prefix} ${way} ${cubic ? "congctl cubic" : ""}`,
  ];
}

/** What a node needs once its own devices are up. `lanes` are those that leave it. */
export function localRoutes(graph: Graph, node: number, lanes: Wired[], family: Family): string[] {
  if (node < graph.hosts) return hostRoutes(graph, lanes[0], family);
  const { firstHost, hostCount } = graph.switches[node - graph.hosts];
  const down = lanes.filter(({ link }) => link.upper === node);
  const routes = Array.from({ length: hostCount }, (_, i) => {
    const lane = down[Math.floor(i * down.length / hostCount)];
    return `route add ${addressOf(firstHost + i, family)} ${via(lane, family)}`;
  });
  return [...lanes.map((lane) => neighbour(lane, plans[family].gateway)), ...routes];
}

/**
 * A switch's route to all other hosts. It is a group of next-hop objects, as a batch line has too few words for many
 * `nexthop` clauses. Those need both ends of their links to be up.
 */
export function uplinkRoutes(graph: Graph, node: number, lanes: Wired[], family: Family): string[] {
  const up = lanes.filter(({ link }) => link.lower === node);
  if (node < graph.hosts || up.length === 0) return [];
  return [
    ...up.map((lane) => `nexthop add id ${lane.source.index} ${via(lane, family)}`),
    `nexthop add id 1 group ${up.map((lane) => lane.source.index).join("/")}`,
    `route add ${plans[family].network}/${plans[family].prefix} nhid 1`,
  ];
}

/** A file under /proc/sys/net, its value, and whether the fabric is wrong without it. */
type Setting = [path: string, value: number, required: 0 | 1];

/** The settings of one namespace, to be made before its devices are. */
export function settingsOf(graph: Graph, place: Place, { family, seed }: FabricOptions): Setting[] {
  // Keeps IPv6's own chatter off the links.
  const quiet: Setting = family === "ipv6" && typeof place === "number"
    ? ["ipv6/conf/default/addr_gen_mode", 1, 0]
    : ["ipv6/conf/default/disable_ipv6", 1, 0];
  if (typeof place !== "number" || place < graph.hosts) return [quiet];

  const settings: Setting[] = [quiet, [`${family}/conf/all/forwarding`, 1, 1]];
  // A new namespace inherits the machine's reverse-path filter.
  if (family === "ipv4") settings.push(["ipv4/conf/all/rp_filter", 0, 1], ["ipv4/conf/default/rp_filter", 0, 1]);
  if (graph.links.filter((link) => link.lower === place).length > 1) {
    settings.push(
      // Policy 1 would take the hash that the sending socket left on the packet, in place of the 5-tuple.
      [`${family}/fib_multipath_hash_policy`, 3, 1],
      [`${family}/fib_multipath_hash_fields`, 0x37, 1],
      // Serves both families, from Linux 6.11. Zero would ask for a random seed.
      ["ipv4/fib_multipath_hash_seed", ((Math.imul(seed, 0x9e3779b1) + place) & 0x7fffffff) || 1, 0],
    );
  }
  return settings;
}
