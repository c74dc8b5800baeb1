/** A rank's process. It imports nothing from npm, so that it starts fast. */
import { type Core, loadCore } from "../../../ffi/core.ts";
import { type OpenDriver, openUdp } from "../../../ffi/udp.ts";
import { WeftError } from "../../errors.ts";
import { forRank, isRdma, traitsOf } from "../driver.ts";
import { Execution } from "../execution.ts";
import { decode, encode, type FromRank, type Message, type Orders, type ToRank } from "./messages.ts";

const inbox = decode<ToRank>(Deno.stdin.readable, () => {});

async function hear<Kind extends keyof ToRank>(_kind: Kind): Promise<ToRank[Kind]> {
  const { done, value } = await inbox.next();
  if (done) Deno.exit(1);
  return value.body as ToRank[Kind];
}

function say(message: Message<FromRank>): void {
  const bytes = encode(message);
  for (let written = 0; written < bytes.length;) written += Deno.stdout.writeSync(bytes.subarray(written));
}

async function openDriver(core: Core, { rank, host, driver, libraries, job }: Orders): Promise<OpenDriver> {
  const { paths, ranks, keyLow, keyHigh } = job.settings;
  if (isRdma(driver)) {
    const { openRdma } = await import("../../../ffi/rdma/rdma.ts");
    return openRdma(libraries.driver!, job.devices![rank], { rank, ranks, keyLow, keyHigh });
  }
  const mtu = forRank(driver.mtu, rank);
  if (driver.kind === "xdp") {
    const { openXdp } = await import("../../../ffi/xdp.ts");
    return openXdp(libraries.driver!, { ...host, paths, mtu, zeroCopy: driver.zeroCopy });
  }
  return openUdp(core, host.address, {
    ...traitsOf(driver, mtu),
    paths,
    buffer: driver.buffer,
    offload: Number(driver.offload),
  });
}

function peakMemory(): number {
  return Number(Deno.readTextFileSync("/proc/self/status").match(/VmHWM:\s*(\d+)/)![1]) * 1024;
}

async function serve(orders: Orders): Promise<void> {
  const { rank, job, timeout } = orders;
  const core = loadCore(orders.libraries.core);
  core.wf_die_with_parent();
  const execution = new Execution(core, job, {
    timeout,
    onProgress: orders.reportsProgress ? (body) => say({ kind: "progress", body }) : undefined,
  });
  const driver = await openDriver(core, orders).catch((error) => {
    throw error instanceof WeftError ? new WeftError(`rank ${rank}: ${error.message}`) : error;
  });
  execution.native.drive(driver, rank);
  say({ kind: "address", body: driver.address });
  execution.rehearse();
  const peers = await Promise.all((await hear("peers")).map(driver.resolvePeer));
  peers.forEach((address, peer) => execution.native.addPeer(peer, address));

  await execution.warmUp();
  if (orders.pauses) {
    say({ kind: "warm", body: null });
    await execution.serveUntil(hear("go"));
  }
  const report = await execution.measure();
  report.rank = {
    address: orders.host.address || driver.address,
    memory: peakMemory(),
    driver: driver.effective,
    hardwareCounters: driver.hardwareCounters?.(),
  };
  say({ kind: "report", body: report });
  // Nothing more comes: the process is ended once every rank has reported.
  await execution.serveUntil(hear("go"));
}

try {
  await serve(await hear("orders"));
} catch (error) {
  const { name, message, stack } = error as Error;
  say({ kind: "error", body: { name, message, stack } });
  Deno.exit(1);
}
