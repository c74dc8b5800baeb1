import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { findProgram } from "../ffi/build.ts";
import { buildFabric, type FabricHost } from "../runtime/network/fabric/fabric.ts";
import { ms } from "../runtime/units.ts";
import { assertBetween, leafSpine, options, pair } from "./fabric/traffic.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

const keeperOf = (host: FabricHost) => Number(host.enter.join(" ").match(/\/proc\/(\d+)\//)![1]);
/** A zombie that nobody has reaped holds nothing. */
const holdsNamespaces = (pid: number) => existsSync(`/proc/${pid}/ns/net`);

function machineState() {
  const settings = ["ipv4/ip_forward", "ipv4/conf/all/rp_filter", "ipv4/fib_multipath_hash_policy"];
  return {
    devices: Deno.networkInterfaces().map(({ name }) => name),
    named: existsSync("/run/netns") ? [...Deno.readDirSync("/run/netns")].map(({ name }) => name) : [],
    settings: settings.map((name) => Deno.readTextFileSync(`/proc/sys/net/${name}`)),
  };
}

Deno.test("fabric: nothing is left after its owner gets SIGKILL", async () => {
  const before = machineState();
  const args = ["run", "-A", join(root, "tests/fabric/hold.ts")];
  await using owner = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
  const reader = owner.stdout.getReader();
  const keeper = keeperOf(JSON.parse(new TextDecoder().decode((await reader.read()).value)));
  await reader.cancel();
  assert.ok(holdsNamespaces(keeper));
  assert.equal(Deno.readTextFileSync(`/proc/${keeper}/task/${keeper}/children`), "");
  assert.deepEqual(machineState(), before);

  owner.kill("SIGKILL");
  for (let tries = 0; holdsNamespaces(keeper) && tries < 500; tries++) await sleep(10);
  assert.ok(!holdsNamespaces(keeper));
  assert.deepEqual(machineState(), before);
});

Deno.test("fabric: disposing ends it, and later use says so", async () => {
  const fabric = await buildFabric(pair(), options());
  await fabric[Symbol.asyncDispose]();
  assert.ok(!holdsNamespaces(keeperOf(fabric.hosts[0])));
  await assert.rejects(fabric.counters(), /fabric's process .* has ended/);
});

Deno.test("fabric: a signal stops a build", async () => {
  const stop = new AbortController();
  const building = buildFabric(leafSpine([16, 16, 16]), options({ signal: stop.signal }));
  await sleep(50);
  stop.abort(new Error("enough"));
  await assert.rejects(building, /enough/);
});

Deno.test("fabric: a missing tool names its package", async () => {
  const code = `import { checkFabric } from "./runtime/network/fabric/fabric.ts";
    import { options, pair } from "./tests/fabric/traffic.ts";
    Deno.env.set("PATH", "/nonexistent");
    await checkFabric(pair(), options());`;
  const { stderr } = await new Deno.Command(Deno.execPath(), { args: ["eval", code], cwd: root }).output();
  // Where /usr/sbin is /usr/bin, no PATH can hide it.
  const hidden = !existsSync("/usr/sbin/nsenter");
  assert.equal(new TextDecoder().decode(stderr).includes("apt-get install util-linux"), hidden);
});

Deno.test("fabric: an ordinary user with 1,024 descriptors gets all but xdp", async () => {
  // The checkout and Deno itself may be in root's home folder.
  const home = Deno.makeTempDirSync({ prefix: "weft-fabric-" });
  try {
    for (const part of ["runtime", "ffi", "native", "tests/fabric"]) {
      cpSync(join(root, part), join(home, part), { recursive: true });
    }
    Deno.copyFileSync(Deno.execPath(), join(home, "deno"));
    const asRoot = Deno.uid() === 0;
    if (asRoot) await new Deno.Command("chown", { args: ["-R", "65534:65534", home] }).output();
    const nobody = asRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];
    const { success, stdout, stderr } = await new Deno.Command(findProgram("prlimit")!, {
      args: ["--nofile=1024", ...nobody, "./deno", "run", "-A", "tests/fabric/as_user.ts"],
      cwd: home,
      clearEnv: true,
      env: { HOME: home, PATH: "/usr/local/bin:/usr/bin:/bin" },
    }).output();
    assert.ok(success, new TextDecoder().decode(stderr));
    const { arrived, delay, farthest, xdp, unsupported } = JSON.parse(new TextDecoder().decode(stdout));
    assertBetween(arrived, 55, 145);
    assert.ok(delay >= 7.99 * ms);
    assert.equal(farthest, 1);
    assert.match(xdp, /^network.driver is "xdp".*Run as root/);
    assert.deepEqual(unsupported, []);
  } finally {
    Deno.removeSync(home, { recursive: true });
  }
});
