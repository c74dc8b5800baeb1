import type { Fault } from "../network/fault.ts";
import type { Network } from "../network/network.ts";
import type { Slot } from "../policy/library.ts";
import type { SerialPolicy } from "../policy/serial/form.ts";
import type { Workload } from "../workload/workload.ts";

/** A policy is a built-in's name, or the serial form of an instance. */
export interface Scripted extends Record<Slot, string | SerialPolicy> {
  preset?: undefined;
  paths: number;
  chunk: number;
  mode: "auto" | "script";
  peerTimeout: number;
  hookTimeout: number;
}

/** The NIC's own transport has no policies. */
export type Transport = Scripted | { preset: "hardware"; paths: number; peerTimeout: number };

/** An experiment as plain data: valid, with every default filled in, in bytes and seconds. `run` takes it again. */
export interface Experiment {
  network: Network;
  transport: Transport;
  workload: Workload;
  faults: Fault[];
  seed: number;
  iterations: number;
  warmup: number;
  check: boolean;
  timeout?: number;
}
