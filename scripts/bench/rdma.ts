/** The engine's own cost over a placing driver, and throughput beside `ib_write_bw` in the Soft-RoCE guest. */
import { fileURLToPath } from "node:url";
import { build } from "../../ffi/build.ts";
import { traitsOf } from "../../runtime/network/driver.ts";
import { formatTime } from "../../runtime/units.ts";
import { ensurePackages } from "../packages.ts";
import { capture } from "../shell.ts";
import { guestPackages, runInGuest } from "../vm/guest.ts";
import { median } from "./contender.ts";
import { printTable } from "./table.ts";

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

export async function engine(rounds: number): Promise<void> {
  const program = await build({ name: "engine_cost", sources: [here("engine_cost.c"), "base", "engine"] });
  const { ackDelay } = traitsOf({ kind: "verbs", qp: "uc", mtu: 4096 }, 4096);
  const turns = [];
  for (let round = 0; round < rounds; round++) turns.push(JSON.parse(await capture([program, String(ackDelay)])));
  const row = [formatTime(median(turns.map(({ seconds }) => seconds))), turns[0].acks.toFixed(2)];
  printTable("The engine alone: 32 KiB chunks, 64 connections of 256 paths", [
    "For each chunk",
    "Acknowledgements for each",
  ], [row]);
}

export async function guest(rounds: number): Promise<void> {
  await ensurePackages(guestPackages, "the guest");
  const command = [Deno.execPath(), "run", "-A", here("in_guest.ts"), String(rounds)];
  const { code, output } = await runInGuest(command, { timeout: 1800 });
  console.log(output.trimEnd());
  if (code) Deno.exit(code);
}
