/** Runs in the guest: a stream from rxe0 to rxe1, by `ib_write_bw` and by Weft in turn. */
import { setTimeout } from "node:timers/promises";
import { KiB, local, MiB, run, stream, verbs } from "../../mod.ts";
import { formatRate } from "../../runtime/units.ts";
import { capture } from "../shell.ts";
import { median } from "./contender.ts";
import { percent, printTable } from "./table.ts";

const [chunk, total] = [32 * KiB, 64 * MiB];

async function perftest(qp: string, paths: number): Promise<number> {
  const flags = [
    "-c",
    qp.toUpperCase(),
    "-x",
    "1",
    "-s",
    `${chunk}`,
    "-q",
    `${paths}`,
    "-n",
    `${total / chunk / paths}`,
    "-F",
    "--report_gbits",
  ];
  const server = capture(["ib_write_bw", "-d", "rxe1", ...flags]);
  await setTimeout(1000);
  const [report] = await Promise.all([capture(["ib_write_bw", "-d", "rxe0", ...flags, "127.0.0.1"]), server]);
  return Number(report.match(new RegExp(`^\\s*${chunk}\\s+\\d+\\s+\\S+\\s+(\\S+)`, "m"))![1]) * 1e9 / 8;
}

async function weft(qp: "uc" | "rc", paths: number): Promise<number> {
  const { algbw } = await run({
    network: local({ ranks: 2, driver: verbs({ qp, device: ["rxe0", "rxe1"] }) }),
    transport: { paths, chunk },
    workload: stream({ size: MiB, messages: total / MiB }),
    warmup: 1,
    check: false,
  });
  return algbw;
}

const rows = [];
for (const qp of ["uc", "rc"] as const) {
  for (const paths of [1, 16]) {
    const turns: number[][] = [];
    for (let round = 0; round < Number(Deno.args[0]); round++) {
      turns.push([await perftest(qp, paths), await weft(qp, paths)]);
    }
    const [theirs, ours] = [0, 1].map((column) => median(turns.map((turn) => turn[column])));
    rows.push([qp.toUpperCase(), `${paths}`, formatRate(theirs), formatRate(ours), percent(ours / theirs)]);
  }
}
printTable("32 KiB writes on Soft-RoCE, in the guest", ["Type", "Queue pairs", "ib_write_bw", "Weft", "Share"], rows);
