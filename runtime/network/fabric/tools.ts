/** The programs and the privilege that a fabric needs, and how to get them. */
import { findProgram } from "../../../ffi/build.ts";
import { WeftError } from "../../errors.ts";

export const toolPackages = { ip: "iproute2", tc: "iproute2", nsenter: "util-linux" } as const;
export type Tool = keyof typeof toolPackages;

export function findTool(name: Tool): string {
  const path = findProgram(name);
  if (!path) throw new WeftError(`emulate needs the program "${name}". Run: apt-get install ${toolPackages[name]}`);
  return path;
}

/** A kernel setting, or nothing if this kernel lacks it. */
export function readSysctl(name: string): string | undefined {
  try {
    return Deno.readTextFileSync(`/proc/sys/${name.replaceAll(".", "/")}`).trim();
  } catch {
    return undefined;
  }
}

const userNamespaceBlocks = [
  { name: "kernel.apparmor_restrict_unprivileged_userns", blocks: "1", allows: "0" },
  { name: "kernel.unprivileged_userns_clone", blocks: "0", allows: "1" },
  { name: "user.max_user_namespaces", blocks: "0", allows: "10000" },
];

/** What to do when a user namespace cannot be made. */
export function privilegeFix(): string {
  const block = userNamespaceBlocks.find(({ name, blocks }) => readSysctl(name) === blocks);
  return block
    ? `Run as root, or allow user namespaces: sudo sysctl ${block.name}=${block.allows}`
    : "Run as root, outside any container or in one started with --privileged.";
}
