// Does spraying help? One experiment, on the network that the argument names: sim, emulate or local.
import { emulate, leafSpine, local, permutation, run, sim } from "../mod.ts";

const fabric = leafSpine({ leaves: 2, spines: 4, hostsPerLeaf: 2, rate: "400Mbps", uplinkRate: "100Mbps" });
const networks = { sim: sim(fabric), emulate: emulate(fabric), local: local({ ranks: 4 }) };
const network = networks[(Deno.args[0] ?? "sim") as keyof typeof networks];

for (const paths of [1, 64]) {
  console.log(await run({ network, transport: { paths }, workload: permutation({ size: "8MiB" }) }));
}
