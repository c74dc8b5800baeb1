/** Allreduce beside the peers, across four shaped spines, with and without loss. */
import { KiB, leafSpine, MiB } from "../../mod.ts";
import { formatTime } from "../../runtime/units.ts";
import { type Contender, type Contest, quantile, race, speedUp, weft } from "./contender.ts";
import { gloo, openMpi, tunedPeers } from "./peers.ts";
import { percent, printTable, times } from "./table.ts";

const fabric = (hostsPerLeaf: number) =>
  leafSpine({ leaves: 2, spines: 4, hostsPerLeaf, rate: "10Gbps", uplinkRate: "1Gbps" });
const large = (hostsPerLeaf: number): Contest => ({
  topology: fabric(hostsPerLeaf),
  operation: "allreduce",
  size: 16 * MiB,
  warmup: 2,
  iterations: 5,
});
/** Open MPI's put protocol stalls on shaped links. */
const shaped = { btl_tcp_flags: "send" };

/** Only messages over the eager limit are striped, so that limit is left small. */
function stripedMpi(links: number): Contender {
  const settings = { ...shaped, btl_tcp_links: links, btl_tcp_eager_limit: 65536, coll_tuned_allreduce_algorithm: 4 };
  const contender = openMpi(`${links} links`, settings, "Open MPI, striped");
  // Open MPI 4.1 sometimes hangs as it opens several links. Such a turn does not count against it.
  return { ...contender, time: (contest, round) => contender.time({ ...contest, timeout: 6 }, round).catch(() => []) };
}

export async function multipath(rounds: number): Promise<void> {
  const libraries = ["Weft", "Open MPI", "Gloo"];
  const rows = [];
  for (const hostsPerLeaf of [1, 2]) {
    const contenders = [weft, ...tunedPeers("allreduce", shaped), ...[2, 4, 8].map(stripedMpi)];
    const score = await race(large(hostsPerLeaf), contenders, rounds);
    const stripes = score["Open MPI, striped"];
    const striped = stripes ? [formatTime(stripes.time), `${times(stripes.ratio)} (${stripes.tuning})`] : ["hung", ""];
    rows.push([
      `${2 * hostsPerLeaf}`,
      ...libraries.map((library) => formatTime(score[library].time)),
      times(speedUp(score)),
      ...striped,
    ]);
  }
  printTable("16 MiB allreduce across four 1 Gb/s spines", [
    "Ranks",
    ...libraries,
    "Speed-up",
    "Open MPI, striped",
    "Over that",
  ], rows);
}

export async function goodput(rounds: number): Promise<void> {
  const contenders = [weft, openMpi("ring", { ...shaped, coll_tuned_allreduce_algorithm: 4 }), gloo("ring")];
  const lossy = contenders.map((contender): Contender => ({
    ...contender,
    library: `${contender.library} with loss`,
    time: (contest, round) => contender.time({ ...contest, loss: 0.01 }, round),
  }));
  const score = await race(large(1), [...contenders, ...lossy], rounds);
  const rows = contenders.map(({ library }) => {
    const [clean, withLoss] = [score[library].time, score[`${library} with loss`].time];
    return [library, formatTime(clean), formatTime(withLoss), percent(clean / withLoss)];
  });
  printTable("16 MiB allreduce across those spines, two ranks", ["", "No loss", "1% loss", "Goodput kept"], rows);
}

/** The 50,000 operations are taken in turns, and pooled. */
export async function tail(rounds: number): Promise<void> {
  const repeats = { size: 32 * KiB, warmup: 100, iterations: Math.ceil(50_000 / rounds) };
  const contest: Contest = {
    topology: fabric(1),
    operation: "allreduce",
    loss: 0.01,
    ...repeats,
    bare: true,
    timeout: 1800,
  };
  const contenders = [
    weft,
    openMpi("recursive doubling", { ...shaped, coll_tuned_allreduce_algorithm: 3 }),
    gloo("ring"),
  ];
  const pooled = contenders.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      pooled[index] = pooled[index].concat(await contender.time(contest, round));
    }
  }
  const rows = contenders.map(({ library }, index) => [
    library,
    ...[0.5, 0.99, 0.999, 0.9999].map((fraction) => formatTime(quantile(pooled[index], fraction))),
    times(quantile(pooled[index], 0.9999) / quantile(pooled[0], 0.9999)),
  ]);
  const header = ["", "Median", "P99", "P99.9", "P99.99", "P99.99 over Weft's"];
  printTable("50,000 allreduces of 32 KiB across those spines, at 1% loss", header, rows);
}
