/** Shows that each rule of the RDMA stand-in trips, and that each fault happens. */
import assert from "node:assert/strict";
import { findProgram } from "../ffi/build.ts";
import {
  type Counts,
  type DeviceConfig,
  type DoubleConfig,
  type RdmaDouble,
  rdmaDouble,
} from "./rdma_double/double.ts";
import { runClient } from "./rdma_double/run_client.ts";

const two = (first: DeviceConfig = {}, second: DeviceConfig = {}): DoubleConfig => ({ devices: [first, second] });
const roce = two();
const efa = two({ kind: "efa" }, { kind: "efa" });
const infiniband = two({ kind: "infiniband" }, { kind: "infiniband" });
const narrow: DeviceConfig = { ports: [{ mtu: 1024 }] };
const holding = two({ hold: { write: 2 } });
const gone = "transport retry counter exceeded";

async function pass(nic: RdmaDouble, scenario: string): Promise<string> {
  const { success, signal, stdout, stderr } = await runClient(nic, scenario);
  assert.ok(success, `${signal ?? ""} ${stderr}`);
  assert.deepEqual(nic.violations(), []);
  return stdout;
}

// What each prints, and some of its counts. The rest is checked in C.
const passing: [scenario: string, config: DoubleConfig, counts?: Partial<Counts>, prints?: string][] = [
  ["efa_1_types", efa],
  ["efa_2_one_packet", efa],
  ["efa_3_entries_and_inline", efa, { inlineSends: 1 }],
  ["efa_4_flags", efa],
  ["efa_5_depths", efa, { fullQueues: 2 }],
  ["efa_6_states", efa],
  ["efa_7_handles", efa, { addressHandles: 256 }],
  ["efa_8_prefix", efa],
  ["efa_9_reliable_and_unordered", { ...efa, loss: 0.3 }, { lost: 0 }],
  ["efa_9_remote_errors", efa],
  ["efa_10_rdma", efa, { reads: 2 }],
  ["efa_11_undrained", efa],
  ["efa_12_identity", two({ kind: "efa" }, { name: "efa0" })],
  ["states_and_masks", roce, { flushes: 1 }],
  ["unsignalled_slots", roce, { sends: 110, signalledSends: 11 }],
  ["inline_and_late_reads", { ...roce, readDelayUs: 1e6 }],
  ["local_keys", roce],
  ["remote_keys", roce, { writesLanded: 0 }],
  ["rc_waits_and_gives_up", roce],
  ["roce_routes", roce],
  ["in_use", roce, { registrations: 2, deregistrations: 1, sharedReceiveQueues: 1, leaked: 5 }],
  ["memlock", { memlock: 1 << 20 }],
  ["chains_and_channels", roce, { chains: 1, longestChain: 8, writes: 8, extendedRequests: 8, completionEvents: 1 }],
  ["threads", roce, { sends: 3000 }],
  ["lacking", two({ uc: false, srq: false }, { maxQp: 2, reuseNumbers: true }), { queuePairsMade: 3 }],
  ["write_once", infiniband, { writesLanded: 1 }, "success"],
  ["write_once", { ...roce, loss: 1 }, { lost: 0, retransmitted: 4 }, "success"],
  ["write_once", two({}, { ports: [{ state: "down" }] }), { undeliverable: 1 }, gone],
  ["write_once", two({ die: { afterWrites: 0 } }), { queuePairsDied: 1 }, gone],
  ["write_once", { ...roce, routed: true }, {}, "success"],
  ["write_by_link_local", { ...roce, routed: true }, {}, gone],
  ["write_by_link_local", roce, {}, "success"],
  ["timestamps", two({ timestamps: { khz: 1e6, bits: 16 } }, { timestamps: { bits: 64 } }), { timestampsRead: 2 }],
  ["failing_nic", two({ failAfter: 2 })],
  ["silent_death", two({ die: { afterWrites: 2 } }), { queuePairsDied: 1 }],
  ["held", holding, { held: 2, heldLanded: 2, heldShutOut: 0 }],
  ["held_past_reset", holding, { heldLanded: 2 }],
  ["held_past_replacement", holding, { heldLanded: 0, heldShutOut: 2 }, "shut out"],
  ["held_past_replacement", two({ hold: { write: 2 } }, { reuseNumbers: true }), { heldLanded: 2 }, "landed"],
  ["held_past_deregistration", holding, { heldShutOut: 2, staleKeys: 2 }],
  ["held_for_a_time", two({ hold: { write: 3, ms: 20 } }), { heldLanded: 1 }],
  ["rc_outlives_peer", roce, { bytesReceived: 256 << 20 }],
  ["srd_outlives_peer", efa, { packetsReceived: 16 }],
];

for (const [scenario, config, counts = {}, prints = ""] of passing) {
  Deno.test(`the RDMA stand-in plays ${scenario} on ${JSON.stringify(config)}`, async () => {
    await using nic = await rdmaDouble(config);
    assert.equal(await pass(nic, scenario), prints);
    assert.deepEqual(nic.counts(), { ...nic.counts(), ...counts });
  });
}

const violating: [scenario: string, config: DoubleConfig, rule: string, message: RegExp][] = [
  ["efa_6_privileged_qkey", efa, "EFA 6", /privileged/],
  ["efa_7_flow_label", efa, "EFA 7", /flow label/],
  ["efa_9_no_rnr_retry", efa, "EFA 9", /rnr_retry/],
  ["efa_10_not_asked_for", efa, "EFA 10", /send_ops_flags/],
  ["cq_overflow", efa, "EFA 11", /overflowed/],
  ["cq_overflow", roce, "overflow", /overflowed/],
  ["never_signalled", roce, "signal", /All 100/],
  ["path_mtu_over_port", two({}, narrow), "mtu", /2048 is over the port's 1024/],
  ["unequal_path_mtus", roce, "mtu", /1024 and 512/],
  ["large_datagram", two(narrow), "mtu", /1025 bytes is over/],
  ["large_datagram", two({}, narrow), "mtu", /1025 bytes reached/],
  ["wrong_qkey", roce, "qkey", /0x1235/],
  ["no_lid", infiniband, "address", /no LID/],
  ["uc_out_of_bounds", roce, "rkey", /100 bytes/],
  ["early_deregistration", roce, "lifetime", /deregistered/],
  ["use_after_destroy", roce, "lifetime", /destroyed queue pair/],
  ["unacknowledged_event", roce, "lifetime", /1 events were got and 0/],
  ["end_without_start", roce, "protocol", /ibv_end_poll/],
  ["field_not_asked_for", roce, "protocol", /read_qp_num/],
];

for (const [scenario, config, rule, message] of violating) {
  Deno.test(`the RDMA stand-in aborts ${scenario} by the rule "${rule}", with ${message}`, async () => {
    await using nic = await rdmaDouble(config);
    const { signal, stderr } = await runClient(nic, scenario);
    assert.equal(signal, "SIGABRT", stderr);
    assert.ok(stderr.includes(`"${rule}"`), stderr);
    assert.deepEqual(nic.violations().map((found) => found.rule), [rule]);
    assert.match(nic.violations()[0].message, message);
  });
}

Deno.test("the RDMA stand-in loses UC packets by the seed, and keeps those before a loss", async () => {
  const packetsPlaced = async (seed: number) => {
    await using nic = await rdmaDouble({ ...roce, loss: 0.1, seed });
    const placed = await pass(nic, "lossy_writes");
    assert.equal(nic.counts().partialWrites, placed.match(/[1-7]/g)!.length);
    assert.equal(nic.counts().writesLanded, placed.match(/8/g)!.length);
    return placed;
  };
  assert.equal(await packetsPlaced(1), await packetsPlaced(1));
  assert.notEqual(await packetsPlaced(1), await packetsPlaced(2));
});

Deno.test("the RDMA stand-in records settings, and moves the counters in sysfs", async () => {
  await using nic = await rdmaDouble(two({}, { numaNode: 1 }));
  const read = (path: string) => +Deno.readTextFileSync(`${nic.env.RDMA_DOUBLE}/sys/class/infiniband/${path}`);
  const received = () => read("nic1/ports/1/counters/port_rcv_data");
  const before = received();
  await pass(nic, "write_once");
  assert.equal(received() - before, 4000 / 4);
  assert.equal(read("nic1/device/numa_node"), 1);
  assert.deepEqual([nic.counts("nic0").writes, nic.counts("nic1").writes], [1, 0]);
  await pass(nic, "chains_and_channels");
  assert.deepEqual(
    nic.queuePairs().filter(({ device }) => device === "nic0").map((qp) => [qp.type, qp.sendDepth, qp.flowLabel]),
    [["rc", 100, 0], ["uc", 8, 77]],
  );
  await pass(nic, "roce_routes");
  assert.deepEqual(nic.addressHandles().map((ah) => [ah.target, ah.trafficClass]), [["nic1", 104], ["nic0", 0]]);
});

async function tool(name: string, args: string[], env: Record<string, string>): Promise<string> {
  const { stdout, stderr } = await new Deno.Command("timeout", { args: ["30", name, ...args], env }).output();
  return new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
}

// These need ibverbs-utils. A library with a sanitizer cannot be loaded by a program without one.
const ignore = !findProgram("ibv_devinfo") || /sanitize/.test(Deno.env.get("WEFT_CFLAGS") ?? "");

Deno.test("ibv_devinfo runs unmodified on the RDMA stand-in", { ignore }, async () => {
  await using nic = await rdmaDouble(
    two({ timestamps: true, ports: [{ state: "down" }, { mtu: 1024, gids: ["empty", "v2 ipv4"] }] }, { kind: "efa" }),
  );
  const first = await tool("ibv_devinfo", ["-v"], nic.envFor("nic0"));
  assert.match(first, /156250kHZ.*PORT_DOWN.*active_mtu:\s+1024.*GID\[ +1\]:\s+::ffff:10.77.1.2, RoCE v2/s);
  assert.doesNotMatch(first, /nic1/);
  assert.match(await tool("ibv_devinfo", [], nic.env), /nic0.*nic1.*0x1d0f/s);
  await using none = await rdmaDouble({ devices: [] });
  assert.match(await tool("ibv_devinfo", [], none.env), /No IB devices found/);
});

// Their server listens on every address, so they get a network of their own.
const isolate = ["--user", "--map-root-user", "--net"];
const isolated = !ignore && !!findProgram("ip") && await tool("unshare", [...isolate, "true"], {}) === "";

Deno.test("the ping-pong tools run unmodified on the RDMA stand-in", { ignore: !isolated }, async () => {
  await using nic = await rdmaDouble(roce);
  const script = `${findProgram("ip")} link set lo up; "$@" -d nic0 &
    until grep -qs " 0A " /proc/net/tcp /proc/net/tcp6; do sleep 0.01; done; "$@" -d nic1 127.0.0.1; wait`;
  for (const [type, ...flags] of [["rc", "-N"], ["uc", "-e"], ["ud"], ["srq"]]) {
    const command = [`ibv_${type}_pingpong`, "-g", "3", "-n", "50", ...flags];
    const output = await tool("unshare", [...isolate, "sh", "-c", script, "sh", ...command], nic.env);
    assert.equal(output.match(/50 iters in/g)?.length, 2, output);
  }
  assert.deepEqual(nic.violations(), []);
});
