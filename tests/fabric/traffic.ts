/** Small fabrics, and real traffic through them. */
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { build } from "../../ffi/build.ts";
import type { FabricHost, FabricOptions } from "../../runtime/network/fabric/fabric.ts";
import type { Graph } from "../../runtime/topology/graph.ts";
import { graphOf, type Topology } from "../../runtime/topology/topology.ts";
import { MiB, us } from "../../runtime/units.ts";

const wiring = { delay: 1 * us, mtu: 1500, buffer: 1 * MiB };
type Settings = Partial<Pick<Topology, "rate" | "delay" | "mtu" | "buffer" | "ecn">>;

export const pair = (settings: Settings = {}): Graph => graphOf({ kind: "pair", ...wiring, ...settings });

export const star = (hosts: number, settings: Settings = {}): Graph =>
  graphOf({ kind: "star", hosts, ...wiring, ...settings });

export const leafSpine = (
  [leaves, spines, hostsPerLeaf]: number[],
  settings: Settings & { uplinkRate?: number } = {},
): Graph => graphOf({ kind: "leafSpine", leaves, spines, hostsPerLeaf, ...wiring, ...settings });

export function options(settings: Partial<FabricOptions> = {}): FabricOptions {
  return { faults: [], family: "ipv4", xdp: false, seed: 1, ...settings };
}

const probe = await build({ name: "fabric-probe", sources: [fileURLToPath(new URL("probe.c", import.meta.url))] });

export function spawnIn(host: FabricHost, ...command: (string | number)[]): Deno.ChildProcess {
  const [program, ...args] = [...host.enter, ...command.map(String)];
  return new Deno.Command(program, { args, stdin: "piped", stdout: "piped" }).spawn();
}

export async function runIn(host: FabricHost, ...command: (string | number)[]): Promise<string> {
  const child = spawnIn(host, ...command);
  await child.stdin.close();
  const { success, stdout } = await child.output();
  assert.ok(success, `${command.join(" ")} failed`);
  return new TextDecoder().decode(stdout).trim();
}

export const runProbe = (host: FabricHost, ...args: (string | number)[]) => runIn(host, probe, ...args);

/** Times are wall-clock seconds. */
export interface Arrival {
  number: number;
  sent: number;
  arrived: number;
  bytes: number;
}

/** What reaches `host` during `send`. */
export async function record(
  host: FabricHost,
  kind: "udp" | "tcp" | "frame",
  send: () => Promise<unknown>,
): Promise<Arrival[]> {
  const sink = spawnIn(host, probe, `${kind}-sink`, kind === "frame" ? host.interface : host.address);
  const reader = sink.stdout.getReader();
  assert.ok((await reader.read()).value, "the sink did not start");
  reader.releaseLock();
  const [, lines] = await Promise.all([send().finally(() => sink.stdin.close()), text(sink.stdout)]);
  assert.ok((await sink.status).success);
  return lines.split("\n").slice(0, -1).map((line) => {
    const [number, sent, arrived, bytes] = line.split(" ").map(Number);
    return { number, sent: sent * us, arrived: arrived * us, bytes };
  });
}

export interface Burst {
  sends: number;
  size?: number;
  /** Packets in each send, by GSO. */
  segments?: number;
  ports?: number;
  /** Seconds between sends. */
  gap?: number;
}

export function sendUdp(from: FabricHost, to: FabricHost, burst: Burst): Promise<string> {
  const { sends, size = 100, segments = 1, ports = 1, gap = 0 } = burst;
  return runProbe(from, "udp", to.address, sends, size, segments, ports, Math.round(gap / us));
}

export function udp(from: FabricHost, to: FabricHost, burst: Burst): Promise<Arrival[]> {
  return record(to, "udp", () => sendUdp(from, to, burst));
}

export function tcp(from: FabricHost, to: FabricHost, bytes: number): Promise<Arrival[]> {
  return record(to, "tcp", () => runProbe(from, "tcp", to.address, bytes));
}

/** Payload bytes a second, from the first arrival to the last. */
export function rateOf(arrivals: Arrival[]): number {
  const bytes = arrivals.slice(1).reduce((sum, { bytes }) => sum + bytes, 0);
  return bytes / (arrivals.at(-1)!.arrived - arrivals[0].arrived);
}

/** The one-way delay that a share of the packets stay within. */
export function delayOf(arrivals: Arrival[], share: number): number {
  const delays = arrivals.map(({ sent, arrived }) => arrived - sent).sort((a, b) => a - b);
  return delays[Math.floor(share * (delays.length - 1))];
}

export function assertBetween(value: number, low: number, high: number): void {
  assert.ok(value >= low && value <= high, `${value} is not between ${low} and ${high}`);
}
