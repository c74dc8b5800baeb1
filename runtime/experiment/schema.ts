/** The one schema of an experiment. What depends on another option, defaults included, is in resolve.ts. */
import { constants, enumerations } from "../../ffi/layout.ts";
import { type Slot, slots } from "../policy/library.ts";
import type { Policy } from "../policy/policy.ts";
import type { SerialPolicy } from "../policy/serial/form.ts";
import { didYouMean } from "../suggest.ts";
import { GiB, KiB, MiB, ms } from "../units.ts";
import { field, flag, madeBy, oneOf, options, rate, size, time, whole, z } from "./fields.ts";
import { rdmaDrivers } from "./rdma_options.ts";

export const limits = {
  hosts: 2 ** 20,
  localRanks: 256,
  paths: 256,
  flows: 2 ** 22,
  iterations: 10_000_000,
  faults: 1024,
};

const { optional, literal } = z;
const rank = whole(0, limits.hosts - 1);
const mtu = size((mtu) => (mtu < 576 || mtu > 65535) && "an IP MTU runs from 576 to 65535, such as 1500 or 9000.");

const wiring = {
  rate: optional(rate()),
  delay: optional(time((delay) => delay >= 0.5 && `a bare number is seconds. Did you mean "${delay}us"?`)),
  mtu: optional(mtu),
  buffer: optional(size()),
  ecn: optional(z.union(
    [literal(false), options({ min: size(), max: size() })],
    'give false, or the queue depths between which marking rises, like { min: "100KiB", max: "400KiB" }.',
  )),
};

export const topologies = {
  pair: options({ kind: literal("pair"), ...wiring }),
  star: options({ kind: literal("star"), hosts: whole(1, limits.hosts), ...wiring }),
  leafSpine: options({
    kind: literal("leafSpine"),
    leaves: whole(1, 4096),
    spines: whole(1, 1024),
    hostsPerLeaf: whole(1, 4096),
    uplinkRate: optional(rate()),
    ...wiring,
  }),
};
const topology = madeBy([topologies.pair, topologies.star, topologies.leafSpine]);

const packets = {
  family: optional(oneOf(["ipv4", "ipv6"])),
  mtu: optional(z.union([mtu, z.array(mtu)], "give an IP MTU from 576 to 65535, or a list with one for each rank.")),
};

export const drivers = {
  udp: options({
    kind: literal("udp"),
    address: optional(
      z.union([z.ipv4(), z.ipv6()], 'give a numeric address of this machine, like "127.0.0.1" or "::1".'),
    ),
    buffer: optional(size((bytes) => (bytes < 128 * KiB || bytes > GiB / 4) && 'give "128KiB" to "256MiB".')),
    offload: optional(flag),
    ...packets,
  }),
  xdp: options({ kind: literal("xdp"), zeroCopy: optional(flag), ...packets }),
  ...rdmaDrivers,
};
const driver = optional(madeBy([drivers.udp, drivers.xdp, drivers.verbs, drivers.efa]));

const slowdown = field<number, number>((value) =>
  typeof value === "number" && value >= 1 && value <= 1e6 ? value : { advice: "give a number from 1 to 1000000." }
);

export const networks = {
  sim: options({ kind: literal("sim"), topology, driver, payload: optional(flag) }),
  emulate: options({ kind: literal("emulate"), topology, driver, slowdown: optional(slowdown) }),
  local: options({ kind: literal("local"), ranks: whole(1, limits.localRanks), driver }),
};

const collective = {
  size: size(),
  dtype: optional(oneOf(enumerations.dtype)),
  inPlace: optional(flag),
  recordFlows: optional(flag),
};
const streams = { size: size(), messages: optional(whole(1, limits.flows)), inflight: optional(whole(1, 65536)) };
const ends = { src: optional(rank), dst: optional(rank) };

export const flow = options({ src: rank, dst: rank, size: size(), start: optional(time()) });

export const workloads = {
  allreduce: options({
    kind: literal("allreduce"),
    ...collective,
    op: optional(oneOf(enumerations.op)),
    algorithm: optional(oneOf(["recursiveDoubling", "ring"])),
  }),
  alltoall: options({ kind: literal("alltoall"), ...collective, algorithm: optional(oneOf(["direct"])) }),
  pingpong: options({ kind: literal("pingpong"), size: size(), ...ends }),
  stream: options({ kind: literal("stream"), ...streams, ...ends }),
  permutation: options({ kind: literal("permutation"), ...streams }),
  incast: options({ kind: literal("incast"), senders: optional(whole(1, limits.hosts)), ...streams }),
  flows: options({
    kind: literal("flows"),
    flows: z.pipe(
      z.custom<z.input<typeof flow>[]>(
        (list) => Array.isArray(list) && list.length > 0 && list.length <= limits.flows,
        `give a list of 1 to ${limits.flows} flows, each like { src: 0, dst: 1, size: "1MiB" }.`,
      ),
      z.array(flow),
    ),
  }),
};

const probability = field<number, number>((value) => {
  if (typeof value === "number" && value >= 0 && value <= 1) return value;
  const percent = Number.parseFloat(String(value));
  const meant = percent > 0 && percent <= 100 && (percent > 1 || String(value).endsWith("%"));
  return { advice: `give a number from 0 to 1.${meant ? ` For ${percent}%, write ${percent / 100}.` : ""}` };
});
const link = z.string('give a link\'s name, like "leaf0-spine0".');
const period = { at: optional(time()), until: optional(time()) };
const chance = { probability, link: optional(link), ...period };

export const faults = {
  loss: options({ kind: literal("loss"), ...chance }),
  duplicate: options({ kind: literal("duplicate"), ...chance }),
  reorder: options({
    kind: literal("reorder"),
    ...chance,
    delay: optional(time((delay) => (delay <= 0 || delay >= 1) && 'give a time between 0 and 1 s, like "50us".')),
  }),
  pathDown: options({ kind: literal("pathDown"), path: whole(0, limits.paths - 1), ...period }),
  linkDown: options({ kind: literal("linkDown"), link, ...period }),
  degrade: options({ kind: literal("degrade"), link, rate: rate(), ...period }),
};

/** The serial forms that this process has made. Any other could hold a stranger's code, and is never evaluated. */
export const ownForms: WeakMap<SerialPolicy, Slot> = new WeakMap();

type Builtin<Of extends Slot> = keyof typeof slots[Of]["builtins"];
type Choice<Of extends Slot> = InstanceType<typeof slots[Of]["base"]> | Builtin<Of> | SerialPolicy;

function policy<Of extends Slot>(
  slot: Of,
): z.ZodMiniOptional<z.ZodMiniType<[Policy | string | SerialPolicy], Choice<Of>>> {
  const { base, builtins } = slots[slot];
  const names = Object.keys(builtins);
  // The choice is wrapped so that a policy's own fields are never read as advice.
  return optional(field((value) => {
    const isChoice = value instanceof base || names.includes(value as string) ||
      ownForms.get(value as SerialPolicy) === slot;
    if (isChoice) return [value as Policy];
    if (Array.isArray((value as SerialPolicy)?.items)) {
      return { advice: "a policy that comes from a file is never evaluated. Run the script that defines it." };
    }
    if (typeof value === "function") return { advice: `give an instance. Write new ${value.name || "YourClass"}().` };
    const home = Object.entries(slots).find(([, other]) => value instanceof other.base)?.[0];
    const hint = home ? ` This one belongs in transport.${home}.` : didYouMean(value, names);
    return {
      advice: `give an instance of a class that extends ${base.name}, or ${
        names.map((name) => `"${name}"`).join(", ")
      }.${hint}`,
    };
  }));
}

const patience = time((seconds) => seconds < ms && 'give at least "1ms".');

const presets = ["hardware"] as const;

const transport = options({
  preset: optional(oneOf(presets)),
  paths: optional(whole(1, limits.paths)),
  chunk: optional(size((bytes) => {
    if (bytes < 64 || bytes > 16 * MiB) return 'give 64 bytes to "16MiB", such as "32KiB".';
    const { grain } = constants;
    return bytes % grain > 0 && `give a multiple of ${grain} bytes, such as ${bytes - bytes % grain}.`;
  })),
  cc: policy("cc"),
  lb: policy("lb"),
  recovery: policy("recovery"),
  mode: optional(oneOf(["auto", "script"])),
  peerTimeout: optional(patience),
  hookTimeout: optional(patience),
});

/** A preset's name stands for `{ preset }`. */
const presetOrOptions = z.transform((value: z.input<typeof transport> | typeof presets[number]) =>
  typeof value === "string" ? { preset: value } : value
);

export const experiment = options({
  network: madeBy([networks.sim, networks.emulate, networks.local]),
  transport: optional(z.pipe(presetOrOptions, transport)),
  workload: madeBy([
    workloads.allreduce,
    workloads.alltoall,
    workloads.pingpong,
    workloads.stream,
    workloads.permutation,
    workloads.incast,
    workloads.flows,
  ]),
  faults: optional(
    z.array(
      madeBy([faults.loss, faults.duplicate, faults.reorder, faults.pathDown, faults.linkDown, faults.degrade]),
      "give a list, like [loss({ probability: 0.01 })].",
    ).check(z.maxLength(limits.faults, `give at most ${limits.faults} faults.`)),
  ),
  seed: optional(whole(0, Number.MAX_SAFE_INTEGER)),
  iterations: optional(whole(1, limits.iterations)),
  warmup: optional(whole(0, limits.iterations)),
  check: optional(flag),
  timeout: optional(patience),
  signal: optional(z.instanceof(AbortSignal, { error: "give an AbortSignal." })),
});

export type ExperimentOptions = z.input<typeof experiment>;
export type Parsed = z.output<typeof experiment>;
