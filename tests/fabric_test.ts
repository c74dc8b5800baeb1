import assert from "node:assert/strict";
import { buildFabric } from "../runtime/network/fabric/fabric.ts";
import { findTool } from "../runtime/network/fabric/tools.ts";
import type { Fault } from "../runtime/network/fault.ts";
import type { Graph } from "../runtime/topology/graph.ts";
import { Gbps, KiB, Mbps, MiB, ms, us } from "../runtime/units.ts";
import {
  assertBetween,
  delayOf,
  leafSpine,
  options,
  pair,
  rateOf,
  record,
  runIn,
  runProbe,
  sendUdp,
  spawnIn,
  star,
  tcp,
  udp,
} from "./fabric/traffic.ts";

const gso = { size: 1400, segments: 45 };

for (const family of ["ipv4", "ipv6"] as const) {
  Deno.test(`fabric: the first packet between any two hosts arrives, at full MTU (${family})`, async () => {
    const size = 9000 - (family === "ipv4" ? 28 : 48);
    for (
      const graph of [pair({ mtu: 9000 }), star(3, { mtu: 9000 }), leafSpine([2, 2, 2], { mtu: 9000, rate: Gbps })]
    ) {
      await using fabric = await buildFabric(graph, options({ family }));
      await Promise.all(fabric.hosts.map(async (to) => {
        const others = fabric.hosts.filter((host) => host !== to);
        const send = () => Promise.all(others.map((from) => sendUdp(from, to, { sends: 1, size })));
        assert.deepEqual((await record(to, "udp", send)).map(({ bytes }) => bytes), others.map(() => size));
      }));
      assert.equal((await fabric.counters()).drops, 0);
    }
  });

  Deno.test(`fabric: ECMP keeps a flow on one spine, and spreads ports over all (${family})`, async () => {
    // More spines than an `ip route` line has words for.
    await using fabric = await buildFabric(leafSpine([2, 20, 1]), options({ family }));
    const [a, b] = fabric.hosts;
    const busy = async () =>
      (await fabric.counters()).links.filter(({ name, up }) => name.startsWith("leaf0") && up.bytes >= 1000).length;
    assert.equal((await udp(a, b, { sends: 50, size: 1000 })).length, 50);
    assert.equal(await busy(), 1);
    await udp(a, b, { sends: 256, size: 1000, ports: 256 });
    assertBetween(await busy(), 19, 20);
  });

  Deno.test(`fabric: a delay holds every packet on each link, in order, and TCP works over it (${family})`, async () => {
    await using fabric = await buildFabric(star(2, { delay: 10 * ms }), options({ family }));
    const [a, b] = fabric.hosts;
    const arrivals = await udp(a, b, { ...gso, sends: 10, gap: 5 * ms });
    assert.deepEqual(arrivals.map(({ number }) => number), [...Array(450).keys()]);
    assert.ok(delayOf(arrivals, 0) >= 19.99 * ms);
    assert.ok(delayOf(arrivals, 0.25) < 29 * ms);
    assert.equal((await tcp(b, a, MiB)).reduce((sum, { bytes }) => sum + bytes, 0), MiB);
  });
}

Deno.test("fabric: an unshaped pair is a bare veth, and `enter` keeps the pid", async () => {
  await using fabric = await buildFabric(pair({ delay: 5 * us }), options());
  const [a, b] = fabric.hosts;
  const shell = spawnIn(a, "sh", "-c", "echo $$");
  await shell.stdin.close();
  assert.equal(Number(await shell.stdout.text()), shell.pid);
  await shell.status;
  const queues = JSON.parse(await runIn(a, findTool("tc"), "-j", "qdisc", "show", "dev", a.interface));
  assert.deepEqual(queues.map(({ kind }: { kind: string }) => kind), ["noqueue"]);
  assert.equal((await udp(a, b, { ...gso, sends: 1 })).length, 45);
  assert.equal((await fabric.counters()).links[0].up.packets, 1, "the GSO packet crossed whole");
});

Deno.test("fabric: TCP uses CUBIC", async () => {
  await using fabric = await buildFabric(star(2), options());
  const [a, b] = fabric.hosts;
  await record(b, "tcp", async () => assert.equal(await runProbe(a, "tcp", b.address, 1), "cubic"));
});

Deno.test("fabric: a shaped link gives TCP and UDP GSO its rate, and holds its host back without loss", async () => {
  const rate = 100 * Mbps;
  await using fabric = await buildFabric(star(2, { rate }), options());
  const [a, b] = fabric.hosts;
  const arrivals = await udp(a, b, { ...gso, sends: 60 });
  assert.equal(arrivals.length, 2700);
  assertBetween(rateOf(arrivals), 0.5 * rate, rate);
  const { drops, links } = await fabric.counters();
  assert.deepEqual(links[0].up, { bytes: 2700 * 1442, packets: 2700, drops: 0 });
  assert.deepEqual(links[1].down, links[0].up);
  assert.equal(drops, 0);
  assertBetween(rateOf(await tcp(b, a, 4 * MiB)), 0.5 * rate, 1.1 * rate);
});

Deno.test("fabric: a switch queues `buffer` bytes, and counts what overflows", async () => {
  await using fabric = await buildFabric(leafSpine([2, 1, 1], { uplinkRate: 2 * Mbps, buffer: 32 * KiB }), options());
  const [a, b] = fabric.hosts;
  const { length } = await udp(a, b, { ...gso, sends: 4 });
  assertBetween(length, 22, 60);
  const { drops, faultDrops, links } = await fabric.counters();
  assert.deepEqual([drops, faultDrops], [180 - length, 0]);
  assert.ok(links.find(({ name }) => name === "leaf0-spine0")!.up.drops >= 120);
});

Deno.test("fabric: for xdp, checksums arrive finished", { ignore: Deno.uid() !== 0 }, async () => {
  const unfinished = async (graph: Graph, xdp: boolean) => {
    await using fabric = await buildFabric(graph, options({ xdp }));
    const [a, b] = fabric.hosts;
    return (await record(b, "frame", () => sendUdp(a, b, { sends: 1 })))[0].number;
  };
  assert.equal(await unfinished(pair(), false), 1);
  for (const graph of [pair(), star(2), star(2, { rate: Gbps }), pair({ delay: ms })]) {
    assert.equal(await unfinished(graph, true), 0);
  }
});

Deno.test("fabric: for xdp, rate and loss apply outside the hosts", { ignore: Deno.uid() !== 0 }, async () => {
  const rate = 20 * Mbps;
  const faults: Fault[] = [{ kind: "loss", probability: 0.5 }];
  await using fabric = await buildFabric(pair({ rate }), options({ xdp: true, faults }));
  const [a, b] = fabric.hosts;
  const arrivals = await record(b, "frame", () => runProbe(a, "bypass", a.interface, 600));
  assertBetween(arrivals.length, 225, 375);
  assertBetween(rateOf(arrivals), 0.2 * rate, 0.65 * rate);
  assert.equal((await fabric.counters()).faultDrops, 600 - arrivals.length);
});
