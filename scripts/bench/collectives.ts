/** Collectives beside the peers, on links that are not shaped. */
import { KiB, MiB, pair, star } from "../../mod.ts";
import { mean } from "../../runtime/result/statistics.ts";
import { formatBytes, formatTime } from "../../runtime/units.ts";
import { type Contest, race, weft } from "./contender.ts";
import { bareUdp, tunedPeers } from "./peers.ts";
import { printTable, times } from "./table.ts";

async function sweep(title: string, topology: Contest["topology"], sizes: number[], rounds: number): Promise<void> {
  const points = sizes.map((size) => {
    const iterations = Math.max(7, Math.min(1000, 64 * MiB / size));
    return { size, iterations, warmup: Math.ceil(iterations / 3) };
  });
  for (const operation of ["allreduce", "alltoall"] as const) {
    const limits = topology.kind === "pair" ? [bareUdp] : [];
    const scores = await race({ topology, operation, points }, [weft, ...limits, ...tunedPeers(operation)], rounds);
    const ours = ["Weft", ...limits.map(({ library }) => library)];
    const ratios = ours.map((library) =>
      scores.map((score) => Math.min(score["Open MPI"].time, score.Gloo.time) / score[library].time)
    );
    const libraries = ["Weft", "Open MPI", "Gloo"];
    const rows = scores.map((score, index) => [
      formatBytes(sizes[index]),
      ...libraries.map((library) => formatTime(score[library].time)),
      ...ratios.map((column) => times(column[index])),
    ]);
    rows.push(["Geometric mean", "", "", "", ...ratios.map((column) => times(Math.exp(mean(column.map(Math.log)))))]);
    printTable(`${operation}, ${title}`, ["Size", ...libraries, "Speed-up", ...limits.map(() => "Bare UDP's")], rows);
  }
}

export function clean(rounds: number): Promise<void> {
  return sweep("two ranks on one veth pair", pair(), Array.from({ length: 9 }, (_, step) => KiB * 4 ** step), rounds);
}

export function crowded(rounds: number): Promise<void> {
  const hosts = 2 * navigator.hardwareConcurrency;
  return sweep(`${hosts} ranks on ${hosts / 2} cores`, star({ hosts }), [KiB, 32 * KiB, MiB, 16 * MiB], rounds);
}
