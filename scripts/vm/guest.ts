/** Runs a command in a QEMU guest that has the host's files and two Soft-RoCE devices. See docs/vm.md. */
import { dirname, join } from "node:path";
import { cacheFolder, findProgram } from "../../ffi/build.ts";
import { OptionError, WeftError } from "../../runtime/errors.ts";
import { GiB, MiB } from "../../runtime/units.ts";
import { initramfs } from "./initramfs.ts";
import { ensureKernel } from "./kernel.ts";
import { boot } from "./qemu.ts";
import { warm, withoutTypeCheck } from "./warm.ts";
import { scratchFolder } from "./workspace.ts";

/** None of these, nor what they depend on, brings a kernel or a boot loader, or enables a service. */
export const guestPackages: string[] = [
  "qemu-system-x86",
  "binutils",
  "xz-utils",
  "iproute2",
  "nftables",
  "libibverbs-dev",
  "ibverbs-providers",
  "ibverbs-utils",
  "perftest",
];

export interface GuestOptions {
  /** Added to the guest's few variables. */
  env?: Record<string, string>;
  /** Seconds, from the start of the boot. Then the guest is ended, and `code` is 124. @default 600 */
  timeout?: number;
  /** Of the veth pair. 9000 gives the devices an MTU of 4096, and 1500 gives 1024. @default 9000 */
  mtu?: number;
  /** The working folder, which is the only one of the host's that the guest can change. @default Deno.cwd() */
  cwd?: string;
  /** Bytes. @default 4 * GiB */
  memory?: number;
  /** Ends the guest, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Gets the output as it comes. */
  onOutput?(text: string): void;
  /** Gets standard error, which is then no part of the output. */
  onStderr?(text: string): void;
}

export interface GuestResult {
  code: number;
  /** Standard output and standard error, in the order written. */
  output: string;
}

/** Throws if no package could make this machine run the guest. */
export function checkPlatform({ os, arch }: { os: string; arch: string } = Deno.build): void {
  if (os === "linux" && arch === "x86_64") return;
  throw new WeftError(`The guest runs the host's own programs, and needs Linux on x86_64. This is ${os} on ${arch}.`);
}

function checkPrograms(): void {
  const missing = ["qemu-system-x86_64", "setpriv", "ip", "rdma", "xz", "objcopy"].filter((name) => !findProgram(name));
  if (!missing.length) return;
  throw new WeftError(
    `The guest needs ${missing.join(", ")}. Run: apt-get install --no-install-recommends ${guestPackages.join(" ")}`,
  );
}

function withDefaults({ timeout = 600, mtu = 9000, memory = 4 * GiB, cwd = Deno.cwd(), ...rest }: GuestOptions) {
  if (!(timeout > 0)) throw new OptionError("timeout", timeout, "it must be a number of seconds above 0.");
  if (!(Number.isInteger(mtu) && mtu >= 576 && mtu <= 65535)) {
    throw new OptionError("mtu", mtu, "it must be a whole number from 576 to 65535.");
  }
  if (!(Number.isFinite(memory) && memory >= 256 * MiB)) {
    throw new OptionError("memory", memory, "it counts bytes, and the guest needs at least 256 MiB.");
  }
  let folder: string;
  try {
    folder = Deno.realPathSync(`${cwd}/`);
  } catch {
    throw new OptionError("cwd", cwd, "it must be a folder.");
  }
  if (folder === "/") throw new OptionError("cwd", cwd, "the guest could change every file. Use another folder.");
  return { timeout, mtu, memory, cwd: folder, ...rest };
}

function environment(): Record<string, string> {
  // CC, PATH and WEFT_CFLAGS decide which built libraries the guest looks for.
  const inherited = Object.entries(Deno.env.toObject()).filter(([name]) => /^(CC|CI|NO_COLOR|TZ|WEFT_.*)$/.test(name));
  return {
    ...Object.fromEntries(inherited),
    PATH: [Deno.env.get("PATH") ?? "/usr/bin:/bin", "/usr/sbin", "/sbin", dirname(Deno.execPath())].join(":"),
    HOME: "/run/weft/home",
    WEFT_CACHE: "/run/weft/cache",
    DENO_DIR: "/run/weft/deno",
    DENO_NO_UPDATE_CHECK: "1",
  };
}

/** Runs `command` as the guest's root, with no shell and no input. Throws if the guest itself fails. */
export async function runInGuest(command: string[], options: GuestOptions = {}): Promise<GuestResult> {
  if (!command.length || command.some((word) => word.includes("\0"))) {
    throw new OptionError("command", command, "it must be a program and its arguments, with no NUL character.");
  }
  const { env, timeout, mtu, cwd, memory, signal, onOutput, onStderr } = withDefaults(options);
  checkPlatform();
  checkPrograms();
  const kernel = await ensureKernel();
  await using scratch = await scratchFolder();
  const denoCache = join(scratch.path, "deno");
  await warm(command, denoCache, cwd);
  const settings = {
    cwd,
    mtu,
    errors: onStderr ? "apart" : "merged",
    modules: Deno.realPathSync(kernel.modules),
    weft_cache: Deno.realPathSync(cacheFolder()),
    deno_cache: Deno.realPathSync(denoCache),
    ip: findProgram("ip")!,
    rdma: findProgram("rdma")!,
  };
  const job = { command: withoutTypeCheck(command), env: { ...environment(), ...env }, settings };
  const archive = join(scratch.path, "initramfs");
  await Deno.writeFile(archive, initramfs(kernel, job));

  let output = "";
  const print = (text: string) => {
    output += text;
    onOutput?.(text);
  };
  const late = new AbortController();
  // A timer holds a 32-bit count of milliseconds.
  const timer = setTimeout(() => late.abort(), Math.min(timeout * 1000, 2 ** 31 - 1));
  try {
    const code = await boot({
      image: kernel.image,
      initramfs: archive,
      scratch: scratch.path,
      cwd,
      memory,
      signal: AbortSignal.any(signal ? [late.signal, signal] : [late.signal]),
      onStdout: print,
      onStderr: onStderr ?? print,
    });
    return { code, output };
  } catch (error) {
    if (!late.signal.aborted) throw error;
    (onStderr ?? print)(`The guest was ended at its timeout of ${timeout} s.\n`);
    return { code: 124, output };
  } finally {
    clearTimeout(timer);
  }
}
