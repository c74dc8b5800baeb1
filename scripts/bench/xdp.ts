/** The AF_XDP driver beside a bare AF_XDP loop, and beside UDP. */
import { fileURLToPath } from "node:url";
import { build } from "../../ffi/build.ts";
import { xdpTarget } from "../../ffi/xdp.ts";
import { emulate, MiB, pair, pingpong, run, stream, udp, xdp } from "../../mod.ts";
import { buildFabric } from "../../runtime/network/fabric/fabric.ts";
import { graphOf } from "../../runtime/topology/topology.ts";
import { formatRate, formatTime } from "../../runtime/units.ts";
import { ensurePackages } from "../packages.ts";
import { capture } from "../shell.ts";
import { median } from "./contender.ts";
import { percent, printTable } from "./table.ts";

async function bareRate(mtu: number): Promise<number> {
  const source = fileURLToPath(new URL("bare_xdp.c", import.meta.url));
  const program = await build({ ...xdpTarget, name: "bare_xdp", sources: [source, ...xdpTarget.sources] });
  const graph = graphOf({ kind: "pair", mtu, delay: 0 });
  await using fabric = await buildFabric(graph, { faults: [], family: "ipv4", xdp: true, seed: 1 });
  const [sender, receiver] = fabric.hosts;
  const [received] = await Promise.all([
    capture([...receiver.enter, "taskset", "-c", "1", program, "receive", receiver.interface, receiver.address, "0.5"]),
    capture([
      ...sender.enter,
      "taskset",
      "-c",
      "0",
      program,
      "send",
      sender.interface,
      sender.address,
      "0.9",
      receiver.address,
    ]),
  ]);
  return JSON.parse(received).rate;
}

/** Like the bare loop's, its payload stays in the cache. */
async function streamRate(mtu: number): Promise<number> {
  const workload = stream({ size: MiB, messages: 100, inflight: 2 });
  const result = await run({
    network: emulate(pair({ mtu }), { driver: xdp() }),
    workload,
    warmup: 1,
    iterations: 4,
    check: false,
  });
  return result.algbw;
}

async function roundTrip(mtu: number, driver: typeof udp | typeof xdp): Promise<number> {
  const network = emulate(pair({ mtu }), { driver: driver() });
  return median((await run({ network, workload: pingpong({ size: 64 }), warmup: 2000, iterations: 10_000 })).times);
}

export async function afXdp(rounds: number): Promise<void> {
  await ensurePackages(["libxdp-dev"], "AF_XDP");
  const rows = [];
  for (const mtu of [1500, 9000]) {
    const turns: number[][] = [];
    for (let round = 0; round < rounds; round++) {
      turns.push([await bareRate(mtu), await streamRate(mtu), await roundTrip(mtu, xdp), await roundTrip(mtu, udp)]);
    }
    const [bare, ours, overXdp, overUdp] = turns[0].map((_, column) => median(turns.map((turn) => turn[column])));
    rows.push([
      `${mtu}`,
      formatRate(bare),
      formatRate(ours),
      percent(ours / bare),
      formatTime(overXdp),
      formatTime(overUdp),
    ]);
  }
  const header = ["MTU", "Bare loop", "Weft's stream", "Share", "Round trip, xdp", "Round trip, udp"];
  printTable("AF_XDP on one veth pair, in copy mode", header, rows);
}
