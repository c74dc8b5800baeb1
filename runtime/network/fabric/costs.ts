/** What forwarding costs on this machine, measured through a small fabric and kept in the cache until it restarts. */
import { join } from "node:path";
import { cacheFolder } from "../../../ffi/build.ts";
import { graphOf } from "../../topology/topology.ts";
import { Gbps, MiB } from "../../units.ts";
import type { Fault } from "../fault.ts";
import { assemble } from "./assemble.ts";
import { readSysctl } from "./tools.ts";

/** A link carries GSO packets whole, or packets one by one, or those through the delay line. */
export type Mode = "whole" | "split" | "relayed";

async function measure(mode: Mode, mtu: number, signal?: AbortSignal): Promise<number> {
  const graph = graphOf({ kind: "star", hosts: 2, rate: 1000 * Gbps, delay: 0, mtu, buffer: 16 * MiB });
  // Faults that never strike bring in the same machinery as those that do.
  const kind = mode === "split" ? "loss" : "duplicate";
  const faults = mode === "whole" ? [] : graph.links.map(({ name }): Fault => ({ kind, probability: 0, link: name }));
  const { fabric, site } = await assemble(graph, { faults, family: "ipv4", xdp: false, seed: 0, signal });
  await using _ = fabric;
  const ends = [site.namespaces.get(0)!, site.namespaces.get(1)!];
  const [[cost]] = await site.keeper.call([["measure", ...ends, fabric.hosts[1].address, Math.min(mtu - 28, 65000)]]);
  // Two links, and the two ends as a third.
  return cost / 3;
}

/** CPU seconds for each byte on each link, at one MTU. */
export class Costs {
  readonly #file = join(cacheFolder(), "forwarding.json");
  readonly #boot = readSysctl("kernel.random.boot_id");
  readonly #known: Record<string, number> = {};
  readonly #fresh = new Set<Mode>();
  #distrust = false;

  constructor(readonly mtu: number, readonly signal?: AbortSignal) {
    try {
      const { boot, costs } = JSON.parse(Deno.readTextFileSync(this.#file));
      if (boot === this.#boot) Object.assign(this.#known, costs);
    } catch {
      // Nothing usable is stored, so it is measured again.
    }
  }

  /** From now on, measures each cost once more and keeps the lower, as the first may date from a busy moment. */
  recheck(): void {
    this.#distrust = true;
    this.#fresh.clear();
  }

  async of(mode: Mode): Promise<number> {
    const key = `${mode} ${this.mtu}`;
    const stored = this.#known[key] > 0 ? this.#known[key] : Infinity;
    if (stored < Infinity && (!this.#distrust || this.#fresh.has(mode))) return stored;
    this.#known[key] = Math.min(stored, await measure(mode, this.mtu, this.signal));
    this.#fresh.add(mode);
    // A cache that cannot be written only costs time.
    await Deno.writeTextFile(this.#file, JSON.stringify({ boot: this.#boot, costs: this.#known })).catch(() => {});
    return this.#known[key];
  }
}
