/** Builds a fabric with every kind of part, prints its first host, and waits to be killed. */
import { buildFabric } from "../../runtime/network/fabric/fabric.ts";
import { Mbps, ms } from "../../runtime/units.ts";
import { leafSpine, options } from "./traffic.ts";

const graph = leafSpine([2, 2, 1], { rate: Mbps, delay: ms });
const fabric = await buildFabric(graph, options({ faults: [{ kind: "loss", probability: 1, at: 100 }] }));
await fabric.startClock();
console.log(JSON.stringify(fabric.hosts[0]));
setTimeout(() => Deno.exit(1), 60_000);
