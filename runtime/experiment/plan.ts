/** Works out all that a network needs to run an experiment. */
import { numberOf } from "../../ffi/layout.ts";
import { OptionError } from "../errors.ts";
import { isRdma, strideOf } from "../network/driver.ts";
import type { Fault } from "../network/fault.ts";
import type { Job } from "../network/job.ts";
import { lineRateOf, networkTraits, rankCount, runningTopology } from "../network/network.ts";
import { type Slot, slots } from "../policy/library.ts";
import type { Policy } from "../policy/policy.ts";
import { serialize } from "../policy/serial/serialize.ts";
import { Random } from "../random.ts";
import type { Graph } from "../topology/graph.ts";
import { graphOf } from "../topology/topology.ts";
import { formatBytes, GiB, KiB, MiB } from "../units.ts";
import { type Schedule, scheduleOf } from "../workload/schedule.ts";
import type { Experiment } from "./experiment.ts";
import { peerCount, planDevices } from "./resolve_rdma.ts";
import { limits } from "./schema.ts";

export interface Plan {
  job: Job;
  schedule: Schedule;
  /** Absent on `local`. */
  graph?: Graph;
}

/** About what a rank's Deno takes. */
const processMemory = 48 * MiB;

function checkSize({ network, workload, iterations }: Experiment, { flowCount, totalMemory }: Schedule): void {
  if (flowCount * iterations > limits.flows) {
    const advice = `that records ${
      flowCount * iterations
    } flows, and the limit is ${limits.flows}. Use fewer messages or iterations.`;
    throw new OptionError("workload", workload, advice);
  }
  if (network.kind === "sim" && !network.payload) return;
  const needed = totalMemory + (network.kind === "sim" ? 0 : rankCount(network) * processMemory);
  const available = Deno.systemMemoryInfo().available;
  if (needed <= available) return;
  const advice =
    `its ranks need ${formatBytes(needed)} of memory, and this machine has ${formatBytes(available)} free. ` +
    "Use a smaller size, fewer ranks, or sim() without payload.";
  throw new OptionError("workload", workload, advice);
}

/** An emulated fabric applies the other faults itself. */
function actsInRanks(fault: Fault, { network }: Experiment): boolean {
  return network.kind !== "emulate" || fault.kind === "pathDown" || (fault.kind !== "loss" && fault.link === undefined);
}

function faultRow(fault: Fault, graph?: Graph): Job["faults"][number] {
  return {
    kind: numberOf("faultKind", fault.kind),
    link: "link" in fault ? graph!.links.findIndex(({ name }) => name === fault.link) : -1,
    value: "probability" in fault ? fault.probability : "path" in fault ? fault.path : "rate" in fault ? fault.rate : 0,
    delay: fault.kind === "reorder" ? fault.delay : 0,
    at: fault.at ?? -1,
    until: fault.until ?? Infinity,
  };
}

/** A sender may run two round trips ahead of what it knows to be posted, within a bound on the receiver's memory. */
function eagerBytes({ network, transport }: Experiment): number {
  // What a NIC has acknowledged cannot be dropped for want of room.
  if (transport.preset) return 0;
  const share = Math.max(64 * KiB, Math.min(MiB, 8 * MiB / rankCount(network)));
  if (network.kind !== "sim") return Math.floor(share);
  const { rate, delay, mtu } = network.topology;
  return Math.ceil(Math.min(1024 * MiB, Math.max(MiB, 16 * (rate * delay + mtu))));
}

async function policyForms({ transport }: Experiment): Promise<Job["policies"]> {
  const forms = {} as Job["policies"];
  for (const slot of Object.keys(slots) as Slot[]) {
    const builtins: Record<string, new () => Policy> = slots[slot].builtins;
    // The NIC's own transport never calls them.
    const choice = transport.preset ? Object.keys(builtins)[0] : transport[slot];
    forms[slot] = typeof choice === "string" ? await serialize(new builtins[choice](), `transport.${slot}`) : choice;
  }
  return forms;
}

/** `write` gives the schedule, in place of the experiment's own workload. */
export async function planOf(experiment: Experiment, write: typeof scheduleOf = scheduleOf): Promise<Plan> {
  const { network, transport, workload, faults, seed, check, iterations, warmup } = experiment;
  const { paths, peerTimeout } = transport;
  const traits = networkTraits(network);
  // The NIC's own transport takes whole messages, up to the most that one request holds.
  const { chunk, hookTimeout } = transport.preset
    ? { chunk: traits.placing ? GiB : strideOf(traits), hookTimeout: Infinity }
    : transport;
  const ranks = rankCount(network);
  const isSim = network.kind === "sim";
  const graph = network.kind === "local" ? undefined : graphOf(runningTopology(network));
  const limit = isRdma(network.driver) || graph?.links.some(({ rate }) => rate) ? "links" : "memory";
  const schedule = write(workload, {
    ranks,
    seed,
    chunk: transport.preset ? 32 * KiB : chunk,
    limit,
    placing: traits.placing,
    check,
    barriers: !isSim,
  });
  checkSize(experiment, schedule);
  const needs = {
    ranks,
    paths,
    peers: peerCount(workload, ranks),
    hardware: !!transport.preset,
    memory: schedule.rankMemory,
  };
  const devices = !isSim && isRdma(network.driver) ? await planDevices(network.driver, needs) : undefined;

  const random = new Random(seed);
  // Two real runs must never share a key, even with one seed.
  const [keyLow, keyHigh] = isSim
    ? Uint32Array.from([0, 1], () => random.next() * 2 ** 32)
    : crypto.getRandomValues(new Uint32Array(2));
  const settings = {
    ranks,
    paths,
    chunk,
    lineRate: devices?.lineRate ?? lineRateOf(network),
    eager: eagerBytes(experiment),
    peerTimeout,
    seed,
    keyLow,
    keyHigh,
    dtype: numberOf("dtype", "dtype" in workload ? workload.dtype : "u8"),
    op: numberOf("op", "op" in workload ? workload.op : "sum"),
    crowded: Number(ranks > navigator.hardwareConcurrency),
  };
  const job = {
    settings,
    code: schedule.code,
    entries: schedule.entries,
    faults: faults.filter((fault) => actsInRanks(fault, experiment)).map((fault) => faultRow(fault, graph)),
    policies: await policyForms(experiment),
    iterations,
    warmup,
    hookTimeout,
    devices: devices?.ranks,
  };
  return { job, schedule, graph };
}
