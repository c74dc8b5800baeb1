import type { Job, Outcome, Supervision } from "./job.ts";
import type { Local } from "./network.ts";
import { runRanks } from "./rank/launch.ts";

/** Runs a process for each rank, over loopback. */
export async function runLocal({ ranks, driver }: Local, job: Job, supervision: Supervision): Promise<Outcome> {
  const host = { address: (driver.kind === "udp" && driver.address) || "", interface: "lo", enter: [] };
  return { reports: await runRanks(Array(ranks).fill(host), driver, job, supervision) };
}
