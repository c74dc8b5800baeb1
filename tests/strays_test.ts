import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { build } from "../ffi/build.ts";
import { allreduce, DelayWindow, local, run, udp } from "../mod.ts";
import { Random } from "../runtime/random.ts";
import { output, rankProcess, root, scratch, socketsOf } from "./support.ts";

Deno.test("sockets bind only to the chosen address, and strays are counted and dropped", async () => {
  await using folder = await scratch();
  const flag = `${folder.path}/sent`;
  class WaitsForStrays extends DelayWindow {
    onStart() {
      super.onStart();
      while (![...Deno.readDirSync(flag.replace(/sent$/, ""))].length);
    }
  }
  const network = local({ ranks: 2, driver: udp({ address: "127.0.0.77" }) });
  const running = run({
    network,
    workload: allreduce({ size: "1MiB" }),
    transport: { cc: new WaitsForStrays() },
    timeout: 60,
  });
  const sockets = await socketsOf(await rankProcess(1));
  assert.ok(sockets.length > 64 && sockets.every(({ address }) => address === "4D00007F"));

  const sender = createSocket("udp4");
  const random = new Random(1);
  for (const { port } of sockets.filter(({ connected }) => !connected)) {
    for (const length of [0, 1, 47, 48, 1400]) {
      const bytes = Uint8Array.from({ length }, () => random.next() * 256);
      await new Promise((resolve) => sender.send(bytes, port, "127.0.0.77", resolve));
    }
  }
  sender.close();
  await Deno.writeTextFile(flag, "");
  const { wrong, counters, ranks } = await running;
  assert.equal(wrong, 0);
  assert.equal(counters.foreign + counters.malformed, 5 * ranks[1].driver.receivingSockets);
  assert.ok(counters.foreign > 0 && counters.malformed > 0);
});

const engine = ["base", "engine"];
const sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all -DWF_UNPOOLED".split(" ");

Deno.test("a packet that is cut, corrupt, another run's or out of range changes nothing", async () => {
  const program = await build({
    name: "strays",
    sources: [`${root}/tests/native/strays.c`, `${root}/tests/native/wired.c`, ...engine],
    flags: sanitizers,
  });
  const { code, stderr } = await output([program]);
  assert.equal(code, 0, stderr);
});

Deno.test("the packet parser survives fuzzing under sanitizers", async () => {
  await using folder = await scratch();
  const sources = [`${root}/tests/native/fuzz_engine.c`, `${root}/tests/native/wired.c`, ...engine];
  const program = await build(
    { name: "fuzz_engine", sources, flags: [...sanitizers, "-fsanitize=fuzzer", "-O1"] },
    "clang",
  );
  const runs = Deno.env.get("WEFT_FUZZ_RUNS") ?? "40000";
  const { code, stderr } = await output([program, "-seed=1", `-runs=${runs}`, "-max_len=400", "-len_control=0"], {
    cwd: folder.path,
  });
  assert.equal(code, 0, stderr.slice(-4000));
  // It has reached far beyond the first checks.
  assert.ok(Number(stderr.match(/DONE\s+cov: (\d+)/)[1]) > 600, stderr.slice(-300));
});
