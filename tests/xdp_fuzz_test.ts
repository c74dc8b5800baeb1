/** Fuzzes the building and parsing of frames under AddressSanitizer and UndefinedBehaviorSanitizer. */
import assert from "node:assert/strict";
import { build } from "../ffi/build.ts";
import { here } from "./xdp_hosts.ts";

const runs = Deno.env.get("WEFT_FUZZ_RUNS") ?? "15000";

for (const [vectors, flags] of Object.entries({ widest: [], baseline: ["-DWF_BASELINE_CHECKSUM"] })) {
  Deno.test(`xdp: frames agree with a plain parser, with the ${vectors} vectors`, async () => {
    const fuzzer = await build({
      name: "xdp_fuzz",
      sources: [here("native/xdp_fuzz.c"), "drivers/xdp/frame.c", "drivers/xdp/checksum.c"],
      flags: ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", ...flags],
    }, "clang");
    const args = ["-seed=1", `-runs=${runs}`, "-max_len=32", "-len_control=0", "-exact_artifact_path=/dev/null"];
    const { success, stderr } = await new Deno.Command(fuzzer, { args }).output();
    const log = new TextDecoder().decode(stderr);
    assert.ok(success && log.includes(`Done ${runs} runs`), log.slice(-4000));
  });
}
