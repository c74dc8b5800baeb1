/** The guest's first file system: busybox, init.sh, the modules that reach the host's files, and the job. */
import { Buffer } from "node:buffer";
import { basename, join } from "node:path";
import type { Kernel } from "./kernel.ts";

export interface Job {
  command: string[];
  env: Record<string, string>;
  /** The variables that init.sh reads. */
  settings: Record<string, string | number>;
}

const bootModules = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "veth", "crc32_generic"];

/** Each module's file comes after those it needs. One that is built into the kernel has no file. */
function inLoadOrder({ modules, release }: Kernel, names: string[]): string[] {
  const lines = Deno.readTextFileSync(join(modules, release, "modules.dep")).split("\n");
  const needs = new Map(
    lines.map((line) => line.split(/:? +|:/).filter(Boolean)).map(([file, ...rest]) => [file, rest]),
  );
  const withNeeds = (file: string): string[] => [...needs.get(file)!.flatMap(withNeeds), file];
  const files = [...needs.keys()].filter((file) => file && names.includes(basename(file, ".ko")));
  return [...new Set(files.flatMap(withNeeds))].map((file) => join(modules, release, file));
}

/** One executable file, in cpio's "newc" format. */
function cpioEntry(name: string, contents: Uint8Array | string): Uint8Array[] {
  const data = Buffer.from(contents);
  const [mode, links] = [0o100755, 1];
  const fields = [0, mode, 0, 0, links, 0, data.length, 0, 0, 0, 0, name.length + 1, 0];
  const header = Buffer.from(`070701${fields.map((field) => field.toString(16).padStart(8, "0")).join("")}${name}\0`);
  return [header, data].flatMap((part) => [part, new Uint8Array(-part.length & 3)]);
}

function quote(text: string | number): string {
  return `'${String(text).replaceAll("'", `'\\''`)}'`;
}

export function initramfs(kernel: Kernel, { command, env, settings }: Job): Uint8Array {
  const modules = inLoadOrder(kernel, [...bootModules, "rdma_rxe"]);
  const variables = { ...settings, boot_modules: modules.map((file) => basename(file)).join(" ") };
  const environment = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const job = [
    ...Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`),
    // env would take a program with "=" in its name for a variable, so a shell starts it.
    `set -- ${[...environment, "/bin/sh", "-c", 'exec "$@"', "vm", ...command].map(quote).join(" ")}`,
  ];
  return Buffer.concat([
    ...cpioEntry("init", Deno.readFileSync(new URL("init.sh", import.meta.url))),
    ...cpioEntry("job", job.join("\n")),
    ...cpioEntry("busybox", Deno.readFileSync(kernel.busybox)),
    ...modules.flatMap((file) => cpioEntry(basename(file), Deno.readFileSync(file))),
    ...cpioEntry("TRAILER!!!", ""),
  ]);
}
