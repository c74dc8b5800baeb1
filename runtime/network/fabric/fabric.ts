/** The network behind `emulate()`: namespaces, veth pairs, ECMP, shaping and faults, built from a graph. */
import type { Graph } from "../../topology/graph.ts";
import { assemble } from "./assemble.ts";
import type { Fabric, FabricOptions } from "./types.ts";

export { checkFabric } from "./check.ts";
export { fabricSupport } from "./support.ts";
export type { Fabric, FabricCounters, FabricHost, FabricOptions, LinkCounters } from "./types.ts";

/** Builds what `checkFabric` has accepted. Every link carries packets by the time that this resolves. */
export async function buildFabric(graph: Graph, options: FabricOptions): Promise<Fabric> {
  return (await assemble(graph, options)).fabric;
}
