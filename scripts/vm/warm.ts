/** Does on the host what would take minutes under emulation: compiling C, TypeScript and JavaScript. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build, filesUnder, type Target } from "../../ffi/build.ts";
import { coreTarget } from "../../ffi/core.ts";
import { WeftError } from "../../runtime/errors.ts";
import { capture } from "../shell.ts";

const project = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export async function buildLibraries(): Promise<void> {
  const rdma = new URL("../../ffi/rdma/rdma.ts", import.meta.url);
  const rdmaTargets: Record<string, Target> | Target[] = existsSync(rdma) ? (await import(rdma.href)).rdmaTargets : [];
  await Promise.all([coreTarget, ...Object.values(rdmaTargets ?? [])].map((target) => build(target)));
}

/**
 * Makes a cache for Deno that shares only downloads with the user's. That one's SQLite files could change under the
 * guest, which cannot take the host's locks.
 */
export async function makeDenoCache(folder: string): Promise<void> {
  const { denoDir } = JSON.parse(await capture([Deno.execPath(), "info", "--json", "--no-config"]));
  await Deno.mkdir(folder);
  for (const name of ["npm", "remote"]) {
    await Deno.mkdir(join(denoDir, name), { recursive: true });
    await Deno.symlink(await Deno.realPath(join(denoDir, name)), join(folder, name));
  }
}

/** The modules that a Deno command names, as files or, for `deno test`, as folders. */
export function modulesIn(args: string[], cwd: string): string[] {
  const paths = args.map((arg) => resolve(cwd, arg)).filter(existsSync);
  const files = args[0] === "test" ? paths.flatMap((path) => filesUnder(path, "_test.ts")) : paths;
  return files.filter((file) => /\.m?[jt]sx?$/.test(file)).slice(0, args[0] === "run" ? 1 : undefined);
}

/** Fills the cache with Weft's own modules and `modules`, which are not run. */
export async function warmDenoCache(folder: string, modules: string[], cwd: string): Promise<void> {
  const deno = (...args: string[]) =>
    new Deno.Command(Deno.execPath(), { args, cwd, env: { DENO_DIR: folder }, stdin: "null" }).output();
  const rank = project("runtime/network/rank/main.ts");
  const { success, stderr } = await deno("cache", "--quiet", "--no-check", "--allow-import", rank, ...modules);
  if (!success) throw new WeftError(new TextDecoder().decode(stderr).trim());
  // V8's code is cached only by running it. A rank exits when it finds that it has no orders.
  const run = ["run", "--allow-all", "--quiet", "--no-config", "--no-lock"];
  await Promise.all([deno(...run, project("mod.ts")), deno(...run, "--no-npm", rank)]);
}
