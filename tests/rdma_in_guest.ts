// Runs in the guest: verified allreduces on Soft-RoCE's queue pairs, while nftables drops their packets.
import assert from "node:assert/strict";
import { allreduce, local, run, verbs } from "../mod.ts";
import { output } from "./support.ts";

async function nft(...args) {
  const { code, stdout, stderr } = await output(["nft", ...args]);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function under(name, rules, qp, transport, check) {
  await nft(`table ip weft { set dead { type inet_service; flags dynamic; size 1; };
    chain in { type filter hook input priority 0; ${rules.map((rule) => `udp dport 4791 ${rule};`).join(" ")} }; }`);
  const began = Date.now();
  const result = await run({
    network: local({ ranks: 2, driver: verbs({ qp, device: ["rxe0", "rxe1"] }) }),
    workload: allreduce({ size: "2MiB" }),
    transport,
    warmup: 0,
    iterations: 2,
    timeout: 200,
  });
  const dropped = Number((await nft("list table ip weft")).match(/packets (\d+) bytes \d+ drop/)[1]);
  await nft("delete table ip weft");
  const story = `${qp}, ${JSON.stringify(transport)}, ${name}: ${dropped} dropped, ${JSON.stringify(result.counters)}`;
  assert.ok(result.wrong === 0 && dropped > 0 && check(result), story);
  console.log(`ok ${story} (${Date.now() - began} ms)`);
}

const lossy = ["numgen random mod 100 < 1 counter drop"];
// Once 2 MB have passed, the next queue pair that carries data is never heard from again.
const dying = ["udp sport @dead counter drop", "meta length > 2000 quota over 2 mbytes add @dead { udp sport }"];

for (const qp of Deno.args) {
  // RC repairs losses itself.
  const repaired = ({ counters }) => qp === "rc" || counters.retransmits > 0;
  if (qp === "hardware") {
    await under("1% loss", lossy, "rc", { preset: "hardware", paths: 4 }, ({ counters }) => !counters.retransmits);
    continue;
  }
  for (const paths of [1, 256]) await under("1% loss", lossy, qp, { paths }, repaired);
  await under(
    "a queue pair dies",
    dying,
    qp,
    { paths: 4 },
    ({ counters }) => counters.pathsLost > 0 && (qp === "ud" || counters.fences > 0),
  );
}
