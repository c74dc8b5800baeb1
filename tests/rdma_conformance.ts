// Runs the conformance suite on the RDMA devices that this process sees, real or not.
// Usage: deno task test:rdma [--efa] [--device NAME]… [--only TEXT] [uc|rc|ud|srd|hardware]…
// Ranks take the devices in turn.
import { parseArgs } from "node:util";
import { listDevices } from "../ffi/rdma/rdma.ts";
import { local } from "../mod.ts";
import { cases, obstacle } from "./conformance.ts";

const { values, positionals } = parseArgs({
  options: { efa: { type: "boolean" }, device: { type: "string", multiple: true }, only: { type: "string" } },
  allowPositionals: true,
});
const kind = values.efa ? "efa" : "verbs";
const devices = (await listDevices(kind)).filter(({ name }) => values.device?.join().split(",").includes(name) ?? true);
const offered = (kind === "efa" ? ["ud", "srd"] : ["uc", "rc", "ud"]).filter((qp) =>
  devices.every(({ types }) => types[qp])
);

let [passed, failed] = [0, 0];
for (const type of positionals.length ? positionals : [...offered, "hardware"]) {
  const hardware = type === "hardware";
  const deviceOf = (_, rank) => values.device[rank % values.device.length];
  const subject = {
    network: (ranks) =>
      local({
        ranks,
        driver: {
          kind,
          qp: hardware ? undefined : type,
          device: values.device && Array.from({ length: ranks }, deviceOf),
        },
      }),
    hardware,
    placing: kind === "verbs" && type !== "ud",
    leastPaths: values.device?.[0].split(",").length,
    // An EFA device has 256 queue pairs for all its ranks.
    mostPaths: kind === "efa" ? 64 : 256,
    longWait: 1,
  };
  for (const [title, check] of Object.entries(cases)) {
    if (obstacle(title, subject) || !new RegExp(values.only ?? "").test(title)) continue;
    const began = Date.now();
    const error = await check(subject).then(() => undefined, (error) => error);
    console.log(
      `${error ? "FAILED" : "ok"} ${kind} ${type}: ${title} (${Date.now() - began} ms)${
        error ? `\n${error.stack}` : ""
      }`,
    );
    error ? failed++ : passed++;
  }
}
console.log(`${passed} cases passed, and ${failed} did not`);
Deno.exit(failed || !passed ? 1 : 0);
