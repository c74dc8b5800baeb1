/** What policies record with `this.trace`. */
import type { Connection } from "./policy.ts";

export interface TracePoint {
  /** From the start of the first timed iteration, so negative during warm-up. */
  time: number;
  value: number;
  src: number;
  dst: number;
}

/** A process keeps this many points, and counts the rest. */
export const traceLimit = 1_000_000;

export class Traces {
  readonly series: Map<string, TracePoint[]> = new Map();
  /** All points, kept or not. */
  count = 0;

  add(name: string, time: number, value: number, { src, dst }: Connection): void {
    if (typeof name !== "string" || (typeof value !== "number" && typeof value !== "boolean")) {
      throw new TypeError(
        `trace() takes a name and a number, but got ${Deno.inspect(name)} and ${Deno.inspect(value)}`,
      );
    }
    if (++this.count > traceLimit) return;
    if (!this.series.has(name)) this.series.set(name, []);
    this.series.get(name)!.push({ time, value: Number(value), src, dst });
  }
}
