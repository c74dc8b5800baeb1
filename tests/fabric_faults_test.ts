import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { buildFabric } from "../runtime/network/fabric/fabric.ts";
import type { Fault } from "../runtime/network/fault.ts";
import { Mbps, ms } from "../runtime/units.ts";
import {
  type Arrival,
  assertBetween,
  delayOf,
  leafSpine,
  options,
  pair,
  rateOf,
  record,
  sendUdp,
  star,
  udp,
} from "./fabric/traffic.ts";

const link = "host0-host1";
// 4,000 packets, so small that a whole GSO send is below the MTU. Bounds on counts are over 6 standard deviations.
const burst = { sends: 100, size: 32, segments: 40, gap: 1 * ms };

function assertDrawnSingly(arrivals: Arrival[]): void {
  const sends = Map.groupBy(arrivals, ({ number }) => Math.floor(number / burst.segments));
  assert.equal(sends.size, burst.sends, "a GSO send was lost as a whole");
}

Deno.test("fabric: loss without a link strikes each packet once, however long its path", async () => {
  const faults: Fault[] = [{ kind: "loss", probability: 0.2 }];
  for (const graph of [pair(), leafSpine([2, 2, 1])]) {
    await using fabric = await buildFabric(graph, options({ faults }));
    const [a, b] = fabric.hosts;
    const both = await Promise.all([udp(a, b, burst), udp(b, a, burst)]);
    for (const arrivals of both) {
      assertBetween(arrivals.length, 3040, 3360);
      assertDrawnSingly(arrivals);
    }
    const { drops, faultDrops } = await fabric.counters();
    assert.deepEqual([drops, faultDrops], [0, 8000 - both.flat().length]);
  }
});

Deno.test("fabric: losses on a link combine, both ways, and spare other links", async () => {
  const loss: Fault = { kind: "loss", probability: 0.3, link: "host0-switch0" };
  await using fabric = await buildFabric(star(3), options({ faults: [loss, loss] }));
  const [a, b, c] = fabric.hosts;
  for (const arrivals of [await udp(a, b, burst), await udp(b, a, burst)]) {
    assertBetween(arrivals.length, 1760, 2160);
    assertDrawnSingly(arrivals);
  }
  assert.equal((await udp(b, c, burst)).length, 4000);
});

Deno.test("fabric: a dead link swallows the flows that hash to it, from startClock on", async () => {
  const faults: Fault[] = [{ kind: "linkDown", link: "leaf0-spine0", at: 0 }];
  await using fabric = await buildFabric(leafSpine([2, 2, 1]), options({ faults }));
  const [a, b] = fabric.hosts;
  const spray = { sends: 200, ports: 200 };
  assert.equal((await udp(a, b, spray)).length, 200);
  await fabric.startClock();
  assertBetween((await udp(a, b, spray)).length, 55, 145);
  assertBetween((await udp(b, a, spray)).length, 55, 145);
});

Deno.test("fabric: overlapping faults begin and end on time", async () => {
  const faults: Fault[] = [
    { kind: "loss", probability: 1, until: 0.3 },
    { kind: "linkDown", link, at: 0.6, until: 1.0 },
    { kind: "linkDown", link, at: 0.8, until: 1.2 },
  ];
  await using fabric = await buildFabric(pair(), options({ faults }));
  const [a, b] = fabric.hosts;
  let origin = 0;
  const arrivals = await record(b, "udp", async () => {
    const sending = sendUdp(a, b, { sends: 1600, gap: 1 * ms });
    await sleep(100);
    await fabric.startClock();
    origin = Date.now() * ms;
    await sending;
  });
  const times = arrivals.map(({ sent }) => sent - origin);
  const edges = [times[0], times.findLast((time) => time < 0.9)!, times.find((time) => time > 0.9)!];
  [0.3, 0.6, 1.2].forEach((edge, i) => assertBetween(edges[i], edge - 0.09, edge + 0.09));
});

Deno.test("fabric: the slowest degrade wins, also on an unshaped link, until it ends", async () => {
  const faults: Fault[] = [
    { kind: "degrade", link, rate: 20 * Mbps, at: 0, until: 0.8 },
    { kind: "degrade", link, rate: 80 * Mbps, until: 0.8 },
  ];
  await using fabric = await buildFabric(pair(), options({ faults }));
  const [a, b] = fabric.hosts;
  const rate = async (sends: number) => rateOf(await udp(a, b, { sends, size: 1400, segments: 45 }));
  assertBetween(await rate(30), 30 * Mbps, 80 * Mbps);
  await fabric.startClock();
  const over = sleep(900);
  assertBetween(await rate(8), 8 * Mbps, 20 * Mbps);
  await over;
  assert.ok(await rate(30) > 100 * Mbps);
});

Deno.test("fabric: a link duplicates packets, from its time on", async () => {
  await using fabric = await buildFabric(
    pair(),
    options({ faults: [{ kind: "duplicate", probability: 0.2, link, at: 0 }] }),
  );
  const [a, b] = fabric.hosts;
  assert.equal((await udp(a, b, burst)).length, 4000);
  await fabric.startClock();
  const arrivals = await udp(b, a, burst);
  assertBetween(arrivals.length, 4640, 4960);
  assert.equal(new Set(arrivals.map(({ number }) => number)).size, 4000);
});

Deno.test("fabric: a link holds some packets back, and loses none", async () => {
  const faults: Fault[] = [{ kind: "reorder", probability: 0.2, delay: 50 * ms, link }];
  await using fabric = await buildFabric(pair(), options({ faults }));
  const arrivals = await udp(fabric.hosts[0], fabric.hosts[1], burst);
  let highest = 0;
  const overtaken = arrivals.filter(({ number }) => number < (highest = Math.max(highest, number)));
  assert.equal(arrivals.length, 4000);
  assertBetween(overtaken.length, 620, 960);
  assertBetween(delayOf(overtaken, 0.5), 15 * ms, 45 * ms);
});

Deno.test("fabric: faults that belong to the ranks change nothing", async () => {
  const faults: Fault[] = [
    { kind: "pathDown", path: 0 },
    { kind: "duplicate", probability: 1 },
    { kind: "reorder", probability: 1, delay: 1 },
  ];
  await using fabric = await buildFabric(pair(), options({ faults }));
  assert.equal((await udp(fabric.hosts[0], fabric.hosts[1], { sends: 10 })).length, 10);
});
