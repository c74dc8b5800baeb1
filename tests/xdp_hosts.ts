/** Hosts for the AF_XDP tests: each is a process in a network namespace, which ends when the process does. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { build } from "../ffi/build.ts";
import { type XdpSettings, xdpTarget } from "../ffi/xdp.ts";
import type { Actions } from "./xdp_agent.ts";
import { lacksRoot } from "./support.ts";

export const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export function rootTest(name: string, fn: () => Promise<void>): void {
  Deno.test({ name: `xdp: ${name}`, ignore: lacksRoot, fn });
}

/** `size` bytes that depend on `seed`, in hexadecimal. */
export function packet(size: number, seed = size): string {
  return createHash("shake128", { outputLength: size }).update(`${seed}`).digest("hex");
}

export class Host implements AsyncDisposable {
  #input: WritableStreamDefaultWriter<Uint8Array>;
  #output: ReadableStreamDefaultReader<string>;
  #killed = false;

  private constructor(readonly process: Deno.ChildProcess) {
    this.#input = process.stdin.getWriter();
    this.#output = process.stdout.pipeThrough(new TextDecoderStream()).getReader();
  }

  /** In a new namespace, or as another process on `beside`. `under` is a command to run it through. */
  static async start({ beside, under = [] }: { beside?: Host; under?: string[] } = {}): Promise<Host> {
    const sources = [here("native/xdp_harness.c"), "drivers/xdp/queue.c"];
    const harness = { ...xdpTarget, name: "libxdp_harness.so", sources };
    const [command, ...args] = [
      ...beside ? beside.#enter : ["unshare", "--net"],
      ...under,
      ...[Deno.execPath(), "run", "-A", "--no-config", "--unstable-net", here("xdp_agent.ts")],
      ...await Promise.all([build(xdpTarget), build(harness)]),
    ];
    const host = new Host(new Deno.Command(command, { args, stdin: "piped", stdout: "piped" }).spawn());
    await host.#reply(); // Only now is it surely in its namespace.
    return host;
  }

  get #enter(): string[] {
    return ["nsenter", `--net=/proc/${this.process.pid}/ns/net`];
  }

  async #reply(): Promise<{ value?: unknown; error?: string }> {
    let line = "";
    while (!line.endsWith("\n")) line += (await this.#output.read()).value ?? assert.fail("The agent ended.");
    return JSON.parse(line);
  }

  async call<Name extends keyof Actions>(
    name: Name,
    ...args: Parameters<Actions[Name]>
  ): Promise<Awaited<ReturnType<Actions[Name]>>> {
    await this.#input.write(Buffer.from(`${JSON.stringify([name, ...args])}\n`));
    const { value, error } = await this.#reply();
    if (error) throw new Error(error);
    return value as Awaited<ReturnType<Actions[Name]>>;
  }

  /** The bytes of the next `count` packets, or of those that come in time. */
  async receive(count: number): Promise<string[]> {
    return (await this.call("receive", count)).map(({ bytes }) => bytes);
  }

  /** Runs shell commands in this host's namespace. */
  async sh(...commands: string[]): Promise<string> {
    const [command, ...args] = [...this.#enter, "sh", "-ec", commands.join("\n")];
    const { success, stdout, stderr } = await new Deno.Command(command, { args }).output();
    assert.ok(success, `${commands.join("; ")}: ${Buffer.from(stderr)}`);
    return Buffer.from(stdout).toString();
  }

  async kill(): Promise<void> {
    if (this.#killed) return;
    this.#killed = true;
    this.process.kill("SIGKILL");
    await Promise.all([this.process.status, this.#input.abort(), this.#output.cancel()]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}

export interface End {
  host: Host;
  address: string;
  interface?: string;
}

export interface LinkOptions {
  mtu?: number;
  queues?: number;
}

/** Joins two hosts by a veth pair on one subnet. Kernel senders finish their checksums, as a NIC would. */
export async function link(a: End, b: End, { mtu = 1500, queues = 1 }: LinkOptions = {}): Promise<void> {
  const shape = `mtu ${mtu} numrxqueues ${queues} numtxqueues ${queues}`;
  const name = (end: End) => end.interface ?? "eth0";
  await a.host.sh(
    `ip link add ${name(a)} ${shape} type veth peer name ${name(b)} ${shape} netns ${b.host.process.pid}`,
  );
  await Promise.all([a, b].map((end) =>
    end.host.sh(
      `ip address add ${end.address}${end.address.includes(":") ? "/64 nodad" : "/24"} dev ${name(end)}`,
      `ethtool -K ${name(end)} tx off`,
      `ip link set ${name(end)} up`,
    )
  ));
  // Until the kernel has seen the carrier it drops what is sent. Asking for the link makes it look.
  await Promise.all(
    [a, b].map((end) => end.host.sh(`until ip link show ${name(end)} | grep -q "state UP"; do :; done`)),
  );
}

export interface Pair extends AsyncDisposable {
  a: Host;
  b: Host;
  /** What opens the driver on each. */
  atA: XdpSettings;
  atB: XdpSettings;
}

export async function pair(options: LinkOptions & { v6?: boolean } = {}): Promise<Pair> {
  await using hosts = new AsyncDisposableStack();
  const [a, b] = [hosts.use(await Host.start()), hosts.use(await Host.start())];
  const [atA, atB] = [1, 2].map((n) => ({
    address: options.v6 ? `fd00::${n}` : `10.0.0.${n}`,
    interface: "eth0",
    paths: 4,
  }));
  await link({ host: a, ...atA }, { host: b, ...atB }, options);
  const kept = hosts.move();
  return { a, b, atA, atB, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

/** Opens the driver on both, and makes each the other's peer. Returns what opening `b` gave. */
export async function connect(
  { a, b, atA, atB }: Omit<Pair, typeof Symbol.asyncDispose>,
): Promise<Awaited<ReturnType<Actions["open"]>>> {
  const [openA, openB] = await Promise.all([a.call("open", atA), b.call("open", atB)]);
  await Promise.all([a.call("connect", openB.address), b.call("connect", openA.address)]);
  return openB;
}
