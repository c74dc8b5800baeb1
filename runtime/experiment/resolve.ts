/** Turns what a user wrote into an `Experiment`, or refuses it. Nothing has started yet. */
import { constants } from "../../ffi/layout.ts";
import { OptionError } from "../errors.ts";
import { fullBurst, strideOf } from "../network/driver.ts";
import { type Network, networkTraits, rankCount } from "../network/network.ts";
import { type Slot, slots } from "../policy/library.ts";
import { Policy, type Signal } from "../policy/policy.ts";
import type { SerialPolicy } from "../policy/serial/form.ts";
import { revive } from "../policy/serial/revive.ts";
import { serialize } from "../policy/serial/serialize.ts";
import { formatBytes, KiB } from "../units.ts";
import type { Experiment, Transport } from "./experiment.ts";
import { parse } from "./fields.ts";
import { resolveFaults } from "./resolve_faults.ts";
import { given, resolveNetwork } from "./resolve_network.ts";
import { resolveWorkload } from "./resolve_workload.ts";
import { experiment, ownForms, type Parsed } from "./schema.ts";

function signalsOf(network: Network): Signal[] {
  // Only the simulator's switches mark packets.
  return network.kind === "sim" && network.topology.ecn ? ["rtt", "ecn"] : ["rtt"];
}

async function resolvePolicy(
  slot: Slot,
  transport: Parsed["transport"],
  network: Network,
): Promise<string | SerialPolicy> {
  const path = `transport.${slot}`;
  const [choice] = transport?.[slot] ?? Object.keys(slots[slot].builtins);
  if (typeof choice === "string") return choice;
  const policy = choice instanceof Policy ? choice : revive(choice)();
  const missing = [policy.needs ?? []].flat().find((signal) => !signalsOf(network).includes(signal));
  if (missing) {
    const where = missing === "ecn" ? " Use sim() with a topology whose switches mark." : "";
    throw new OptionError(
      path,
      policy,
      `it needs "${missing}", and this network gives only ${signalsOf(network).join(" and ")}.${where}`,
    );
  }
  const form = choice instanceof Policy ? await serialize(choice, path) : choice;
  ownForms.set(form, slot);
  return form;
}

function resolveChunk(chunk: number | undefined, network: Network): number {
  const traits = networkTraits(network);
  const most = strideOf(traits) * constants.maxChunkPackets;
  if (chunk === undefined) return network.driver ? fullBurst(traits) : 32 * KiB;
  if (chunk <= most) return chunk;
  const advice =
    `a chunk has at most ${constants.maxChunkPackets} packets, which is ${most} bytes (${formatBytes(most)}) ` +
    "at this MTU. Give less, or raise the MTU.";
  throw new OptionError("transport.chunk", chunk, advice);
}

export async function resolve(options: unknown): Promise<{ experiment: Experiment; signal?: AbortSignal }> {
  const parsed = parse(experiment, options);
  const network = resolveNetwork(parsed.network, parsed.faults);
  const workload = resolveWorkload(parsed.workload, rankCount(network));
  const { paths = 64, mode = "auto", peerTimeout = 8, hookTimeout = 120 } = parsed.transport ?? {};
  const chunk = resolveChunk(parsed.transport?.chunk, network);
  const faults = resolveFaults(parsed.faults, network, paths);

  const hasPayload = network.kind !== "sim" || network.payload;
  if (parsed.check && !hasPayload) {
    throw new OptionError(
      "check",
      true,
      "this simulation moves no bytes to check. Use sim(topology, { payload: true }).",
    );
  }
  // A simulation repeats exactly. Real operations are short and noisy, and traffic patterns say their own length.
  const repeats = network.kind !== "sim" && ["allreduce", "alltoall", "pingpong"].includes(workload.kind);
  const { seed = 1, iterations = repeats ? 20 : 1, warmup = repeats ? 5 : 0, check = hasPayload, timeout, signal } =
    parsed;

  const transport = { paths, chunk, mode, peerTimeout, hookTimeout } as Transport;
  for (const slot of Object.keys(slots) as Slot[]) {
    transport[slot] = await resolvePolicy(slot, parsed.transport, network);
  }
  return {
    experiment: given({ network, transport, workload, faults, seed, iterations, warmup, check, timeout }),
    signal,
  };
}
