/**
 * The functions with which a script describes an experiment. Each returns plain data, and `run` checks it all at once.
 * docs/reference.md lists the options.
 */
import { OptionError } from "../errors.ts";
import type { z } from "./fields.ts";
import type * as schema from "./schema.ts";

type Spec<Schema extends z.ZodMiniType> = z.input<Schema>;
type Options<Schema extends z.ZodMiniType, Without extends string = never> = Omit<Spec<Schema>, "kind" | Without>;
type Builder<Schema extends z.ZodMiniType> = Record<never, never> extends Options<Schema>
  ? (options?: Options<Schema>) => Spec<Schema>
  : (options: Options<Schema>) => Spec<Schema>;

function tagged<Made>(kind: string, options: unknown = {}, more: object = {}): Made {
  // Spreading a string or a number would hide what the user wrote.
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new OptionError(`The argument of ${kind}()`, options, `give an object of options, as in ${kind}({ … }).`);
  }
  if ("kind" in options) {
    throw new OptionError(
      `The argument of ${kind}()`,
      options,
      "give an object of options. A driver goes in { driver }.",
    );
  }
  return { kind, ...more, ...options } as Made;
}

const builder = (kind: string) => <Made>(options?: unknown): Made => tagged(kind, options);

/** Two hosts on one cable. */
export const pair: Builder<typeof schema.topologies.pair> = builder("pair");
/** Hosts around one switch. */
export const star: Builder<typeof schema.topologies.star> = builder("star");
/** Two tiers, with a link from every leaf to every spine. */
export const leafSpine: Builder<typeof schema.topologies.leafSpine> = builder("leafSpine");

/** The kernel's UDP sockets, with segmentation and receive offload. */
export const udp: Builder<typeof schema.drivers.udp> = builder("udp");
/** AF_XDP, which bypasses the kernel's stack. It needs root. */
export const xdp: Builder<typeof schema.drivers.xdp> = builder("xdp");

/** RDMA queue pairs. With no options, UC on the first active port, or RC if the device has no UC. */
export const verbs: Builder<typeof schema.drivers.verbs> = builder("verbs");
/** The Elastic Fabric Adapter. */
export const efa: Builder<typeof schema.drivers.efa> = builder("efa");

export type TopologyOptions = Spec<typeof schema.networks.sim>["topology"];

/** A deterministic packet-level simulation, in this process. */
export function sim(
  topology: TopologyOptions,
  options?: Options<typeof schema.networks.sim, "topology">,
): Spec<typeof schema.networks.sim> {
  return tagged("sim", options, { topology });
}

/** Real packets between network namespaces that are wired as the topology says. */
export function emulate(
  topology: TopologyOptions,
  options?: Options<typeof schema.networks.emulate, "topology">,
): Spec<typeof schema.networks.emulate> {
  return tagged("emulate", options, { topology });
}

/** Real packets over loopback, with a process for each rank. */
export const local: Builder<typeof schema.networks.local> = builder("local");

/** Every rank ends with the reduction of all ranks' `size` bytes. */
export const allreduce: Builder<typeof schema.workloads.allreduce> = builder("allreduce");
/** Every rank's `size` bytes are shared out equally among all ranks. */
export const alltoall: Builder<typeof schema.workloads.alltoall> = builder("alltoall");
/** One message there and back. */
export const pingpong: Builder<typeof schema.workloads.pingpong> = builder("pingpong");
/** Messages from one rank to another. */
export const stream: Builder<typeof schema.workloads.stream> = builder("stream");
/** Every rank sends to one other, and receives from one other, as drawn from the seed. */
export const permutation: Builder<typeof schema.workloads.permutation> = builder("permutation");
/** Ranks 1 to `senders` all send to rank 0. */
export const incast: Builder<typeof schema.workloads.incast> = builder("incast");

/** Single messages, each on a connection of its own. */
export function flows(list: Spec<typeof schema.flow>[]): Spec<typeof schema.workloads.flows> {
  return { kind: "flows", flows: list };
}

/** Drops each packet with a probability. */
export const loss: Builder<typeof schema.faults.loss> = builder("loss");
/** Delivers each packet twice with a probability. */
export const duplicate: Builder<typeof schema.faults.duplicate> = builder("duplicate");
/** Holds each packet back with a probability. */
export const reorder: Builder<typeof schema.faults.reorder> = builder("reorder");
/** Drops all that any connection sends on one path. */
export const pathDown: Builder<typeof schema.faults.pathDown> = builder("pathDown");
/** Drops all that crosses one link, while routes stay as they are. */
export const linkDown: Builder<typeof schema.faults.linkDown> = builder("linkDown");
/** Slows one link. */
export const degrade: Builder<typeof schema.faults.degrade> = builder("degrade");
