/** The counters that a NIC shows in sysfs. */
import { readNumber } from "./devices.ts";
import type { NicSettings } from "./settings.ts";

function filesIn(folder: string): string[] {
  try {
    return [...Deno.readDirSync(folder)].map((entry) => entry.name).sort();
  } catch {
    return [];
  }
}

function readCounters(nics: NicSettings[]): Map<string, number> {
  const totals = new Map<string, number>();
  // EFA keeps some for the whole device.
  const folders = nics.flatMap((
    { sysfs, port },
  ) => [`${sysfs}/ports/${port}/counters`, `${sysfs}/ports/${port}/hw_counters`, `${sysfs}/hw_counters`]);
  for (const folder of new Set(folders)) {
    // `lifespan` is a setting: how long the kernel caches the others.
    for (const name of filesIn(folder).filter((name) => name !== "lifespan")) {
      const value = readNumber(`${folder}/${name}`);
      if (!Number.isNaN(value)) totals.set(name, (totals.get(name) ?? 0) + value);
    }
  }
  return totals;
}

/** Returns a function that gives each counter's change from now on, summed over the NICs. */
export function watchCounters(nics: NicSettings[]): () => Record<string, number> {
  const before = readCounters(nics);
  return () =>
    Object.fromEntries([...readCounters(nics)].map(([name, value]) => [name, value - (before.get(name) ?? 0)]));
}
