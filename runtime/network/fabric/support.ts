/** What `emulate` can do on this machine, found by building a tiny fabric for each feature. */
import { findProgram } from "../../../ffi/build.ts";
import type { Support } from "../../support.ts";
import { WeftError } from "../../errors.ts";
import { graphOf, type Topology } from "../../topology/topology.ts";
import { Mbps, MiB, ms } from "../../units.ts";
import { assemble } from "./assemble.ts";
import { Keeper } from "./keeper.ts";
import { privilegeFix, toolPackages } from "./tools.ts";
import type { FabricOptions } from "./types.ts";

const pair: Topology = { kind: "pair", delay: 0, mtu: 1500, buffer: MiB };
const modprobe = (module: string) => `sudo modprobe ${module}, or use a kernel that has it.`;

const features: { name: string; detail: string; fix: string; topology?: Topology; options?: Partial<FabricOptions> }[] =
  [
    { name: "veth", detail: "links can be made", fix: modprobe("veth") },
    { name: "shaping", detail: "tbf", fix: modprobe("sch_tbf"), topology: { ...pair, rate: Mbps } },
    {
      name: "loss",
      detail: "a classic BPF filter",
      fix: modprobe("-a sch_ingress cls_bpf"),
      options: { faults: [{ kind: "loss", probability: 0.5 }] },
    },
    {
      name: "ECMP",
      detail: "hashes the 5-tuple",
      fix: "Use Linux 5.14 or later, with CONFIG_IP_ROUTE_MULTIPATH and a writable /proc/sys.",
      topology: { ...pair, kind: "leafSpine", leaves: 2, spines: 2, hostsPerLeaf: 1 },
    },
    { name: "delay", detail: "a packet socket", fix: modprobe("af_packet"), topology: { ...pair, delay: ms } },
    {
      name: "IPv6",
      detail: "addresses and routes",
      fix: "Boot without ipv6.disable=1, or use IPv4.",
      options: { family: "ipv6" },
    },
  ];

async function attempt(name: string, fix: string, trial: () => Promise<string>): Promise<Support> {
  try {
    return { name, ok: true, detail: await trial() };
  } catch (error) {
    const detail = (error as Error).message.replace(/^emulate: /, "").replace(` ${fix}`, "");
    // Any other error comes from compiling, and gives its own fix.
    return { name, ok: false, detail, fix: error instanceof WeftError ? fix : undefined };
  }
}

/** Stops at a missing tool or privilege, since nothing after it could be tried. */
export async function fabricSupport(): Promise<Support[]> {
  const found = Object.entries(toolPackages).map(([name, debian]): Support => {
    const path = findProgram(name);
    return path
      ? { name, ok: true, detail: path }
      : { name, ok: false, detail: "not found", fix: `apt-get install ${debian}` };
  });
  const namespaces = await attempt("namespaces", privilegeFix(), async () => {
    await using keeper = await Keeper.start();
    return keeper.unprivileged ? "without root, in a user namespace" : "as root";
  });
  found.push(namespaces);
  if (found.some(({ ok }) => !ok)) return found;

  for (const { name, detail, fix, topology = pair, options } of features) {
    found.push(
      await attempt(name, fix, async () => {
        const defaults: FabricOptions = { faults: [], family: "ipv4", xdp: false, seed: 0 };
        await using _ = (await assemble(graphOf(topology), { ...defaults, ...options })).fabric;
        return detail;
      }),
    );
  }
  return found;
}
