/** Collectives beside the peers, on links that are not shaped. */
import { KiB, MiB, pair, star } from "../../mod.ts";
import { mean } from "../../runtime/result/statistics.ts";
import { formatBytes, formatTime } from "../../runtime/units.ts";
import { type Contest, race, weft } from "./contender.ts";
import { tunedPeers } from "./peers.ts";
import { printTable, times } from "./table.ts";

async function sweep(title: string, topology: Contest["topology"], sizes: number[], rounds: number): Promise<void> {
  const points = sizes.map((size) => {
    const iterations = Math.max(7, Math.min(1000, 64 * MiB / size));
    return { size, iterations, warmup: Math.ceil(iterations / 3) };
  });
  for (const operation of ["allreduce", "alltoall"] as const) {
    const scores = await race({ topology, operation, points }, [weft, ...tunedPeers(operation)], rounds);
    const ratios = scores.map((score) => Math.min(score["Open MPI"].time, score.Gloo.time) / score.Weft.time);
    const rows = scores.map((score, index) => [
      formatBytes(sizes[index]),
      ...["Weft", "Open MPI", "Gloo"].map((library) => formatTime(score[library].time)),
      times(ratios[index]),
      score["Open MPI"].tuning,
    ]);
    rows.push(["Geometric mean", "", "", "", times(Math.exp(mean(ratios.map(Math.log)))), ""]);
    printTable(
      `${operation}, ${title}`,
      ["Size", "Weft", "Open MPI", "Gloo", "Speed-up", "Open MPI's best tuning"],
      rows,
    );
  }
}

export function clean(rounds: number): Promise<void> {
  return sweep("two ranks on one veth pair", pair(), Array.from({ length: 9 }, (_, step) => KiB * 4 ** step), rounds);
}

export function crowded(rounds: number): Promise<void> {
  const hosts = 2 * navigator.hardwareConcurrency;
  return sweep(`${hosts} ranks on ${hosts / 2} cores`, star({ hosts }), [KiB, 32 * KiB, MiB, 16 * MiB], rounds);
}
