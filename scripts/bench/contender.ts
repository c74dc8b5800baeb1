/** What the benchmarks time, and how they take turns. */
import { allreduce, alltoall, emulate, type ExperimentOptions, loss, run } from "../../mod.ts";
import { percentile } from "../../runtime/result/statistics.ts";

export interface Point {
  size: number;
  warmup: number;
  iterations: number;
}

export interface Contest {
  topology: Parameters<typeof emulate>[0];
  /** Applied by the fabric to each packet. */
  loss?: number;
  operation: "allreduce" | "alltoall";
  points: Point[];
  /** Leaves out the checks. */
  bare?: boolean;
  /** Seconds after which a peer counts as hung. */
  timeout?: number;
}

export interface Contender {
  library: string;
  tuning: string;
  /** Returns each iteration's time for each point, or nothing if the turn is void. `round` seeds the fabric. */
  time(contest: Contest, round: number): Promise<number[][]>;
}

export function experimentOf(contest: Contest, round: number, { size, ...repeats }: Point): ExperimentOptions {
  return {
    network: emulate(contest.topology),
    workload: { allreduce, alltoall }[contest.operation]({ size }),
    faults: contest.loss ? [loss({ probability: contest.loss })] : [],
    check: !contest.bare,
    seed: round + 1,
    ...repeats,
  };
}

/** With its defaults, at every size. */
export const weft: Contender = {
  library: "Weft",
  tuning: "defaults",
  async time(contest, round) {
    const times = [];
    for (const point of contest.points) {
      const result = await run(experimentOf(contest, round, point));
      if (result.wrong) throw new Error(`Wrong output:\n${result}`);
      times.push(result.times);
    }
    return times;
  },
};

export function quantile(values: number[], fraction: number): number {
  return percentile(Float64Array.from(values).sort(), fraction);
}

export const median = (values: number[]): number => quantile(values, 0.5);

export interface Score {
  time: number;
  tuning: string;
}

/**
 * Gives each contender one turn in each round. For each point, returns each library's median over the rounds, under the
 * tuning that is best at that point.
 */
export async function race(
  contest: Contest,
  contenders: Contender[],
  rounds: number,
  statistic: (times: number[]) => number = median,
): Promise<Record<string, Score>[]> {
  const figures = contenders.map(() => contest.points.map((): number[] => []));
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      (await contender.time(contest, round)).forEach((times, point) => figures[index][point].push(statistic(times)));
    }
  }
  return contest.points.map((_, point) => {
    const best: Record<string, Score> = {};
    contenders.forEach(({ library, tuning }, index) => {
      const time = median(figures[index][point]) ?? Infinity;
      if (time < (best[library]?.time ?? Infinity)) best[library] = { time, tuning };
    });
    return best;
  });
}
