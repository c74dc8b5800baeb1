/** Uses a fabric's every part, and the largest number of namespaces, and prints what it saw. */
import { buildFabric, checkFabric, fabricSupport } from "../../runtime/network/fabric/fabric.ts";
import type { Fault } from "../../runtime/network/fault.ts";
import { Mbps, ms } from "../../runtime/units.ts";
import { delayOf, leafSpine, options, pair, udp } from "./traffic.ts";

const graph = leafSpine([2, 2, 1], { rate: 10 * Mbps, delay: 2 * ms });
const faults: Fault[] = [{ kind: "loss", probability: 0.5, at: 0 }];
await checkFabric(graph, options({ faults }));
await using small = await buildFabric(graph, options({ faults }));
await small.startClock();
const arrivals = await udp(small.hosts[0], small.hosts[1], { sends: 200, ports: 16 });
await using large = await buildFabric(leafSpine([32, 2, 8]), options());

console.log(JSON.stringify({
  arrived: arrivals.length,
  delay: delayOf(arrivals, 0),
  farthest: (await udp(large.hosts[0], large.hosts[255], { sends: 1 })).length,
  xdp: await checkFabric(pair(), options({ xdp: true })).catch((error) => error.message),
  unsupported: (await fabricSupport()).filter(({ ok }) => !ok),
}));
