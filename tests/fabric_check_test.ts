import assert from "node:assert/strict";
import { checkFabric, fabricSupport } from "../runtime/network/fabric/fabric.ts";
import type { Fault } from "../runtime/network/fault.ts";
import type { Graph } from "../runtime/topology/graph.ts";
import { Gbps, Mbps, ms, us } from "../runtime/units.ts";
import { leafSpine, options, pair, star } from "./fabric/traffic.ts";

Deno.test("fabric: what cannot be honoured is refused, by its path", async () => {
  const link = "host0-host1";
  const cases: [Graph, Fault[], RegExp][] = [
    [star(257), [], /^network.topology is .*at most 256 hosts.*sim\(\)/],
    [star(2, { ecn: { min: 1, max: 2 } }), [], /^network.topology.ecn is .*sim\(\)/],
    [star(2, { mtu: 70000 }), [], /^network.topology.mtu is 70000/],
    [star(2, { buffer: 1000 }), [], /^network.topology.buffer is 1000.*1514/],
    [star(2, { delay: 10 * us }), [], /^network.topology.delay is "10 us".*5 us.*50 us/],
    [pair({ delay: 600, rate: 10 * Mbps }), [], /^network.topology.delay is .*512 MiB/],
    [pair(), [{ kind: "pathDown", path: 0 }, { kind: "linkDown", link: "x" }], /^faults\[1\].link is "x".*host0-host1/],
    [pair({ rate: Mbps }), [{ kind: "degrade", link, rate: Gbps }], /^faults\[0\].rate is .*only slow/],
    [pair(), [{ kind: "degrade", link, rate: 3000 * Gbps }], /^faults\[0\].rate is .*slowdown: \d+/],
    [pair(), [{ kind: "reorder", link, probability: 1, delay: us }], /^faults\[0\].delay is "1 us"/],
    [pair(), Array(17).fill({ kind: "duplicate", link, probability: 1 }), /^faults\[16\].link is .*at most 16/],
    [leafSpine([2, 2, 1], { uplinkRate: 800 * Gbps }), [], /^network.topology.uplinkRate is "800 Gbps"/],
  ];
  for (const [graph, faults, message] of cases) {
    await assert.rejects(checkFabric(graph, options({ faults })), { name: "OptionError", message });
  }
});

Deno.test("fabric: modest rates and delays are accepted", async () => {
  const faults: Fault[] = [{ kind: "loss", probability: 0.01 }];
  await checkFabric(leafSpine([2, 4, 2], { rate: Gbps, uplinkRate: 100 * Mbps, mtu: 9000 }), options({ faults }));
  for (const delay of [0, 5e-6, 5 * us, 50e-6, 50 * us, 5 * ms]) {
    await checkFabric(pair({ delay, rate: 10 * Mbps }), options());
  }
});

Deno.test("fabric: the slowdown that a refusal suggests is accepted", async () => {
  const rate = 800 * Gbps;
  const refusal = async (slowdown: number) => {
    const graph = leafSpine([2, 4, 4], { rate: rate / slowdown });
    return await checkFabric(graph, options({ slowdown })).then(() => "", (error) => error.message);
  };
  const message = await refusal(1);
  assert.match(message, /^network.topology.rate is "800 Gbps".*slowdown: \d+/);
  assert.equal(await refusal(Number(message.match(/slowdown: (\d+)/)[1])), "");
  assert.match(await refusal(2), /is "800 Gbps": even with slowdown: 2,/);
});

Deno.test("fabric: every feature is found on a machine that runs these tests", async () => {
  const support = await fabricSupport();
  assert.deepEqual(support.filter(({ ok }) => !ok), []);
  assert.ok(support.some(({ name }) => name === "ECMP"));
});
