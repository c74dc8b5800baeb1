/** Boots the guest once, and waits for it to end. */
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { WeftError } from "../../runtime/errors.ts";
import { MiB } from "../../runtime/units.ts";

export interface Machine {
  image: string;
  initramfs: string;
  /** Where QEMU keeps its logs. */
  scratch: string;
  /** The folder that the guest may write. */
  cwd: string;
  memory: number;
  signal: AbortSignal;
  onStdout(text: string): void;
  onStderr(text: string): void;
}

type Accelerator = "kvm" | "tcg";

/** A working KVM reaches init in under a second. A nested one may open, and then never run the guest. */
const kvmPatience = 5000;

/** x86-64-v2. With all that QEMU can emulate, such as AVX2, a run takes half as long again. */
const emulatedCpu = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt";

const kernelOptions = [
  "console=ttyS0 quiet panic=-1 oops=panic",
  // QEMU keeps translated code by its address. Without random addresses, each Deno reuses the work of the first.
  "norandmaps",
  // Reading any other clock is a system call.
  "tsc=reliable",
  "mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check audit=0",
];

function accelerators(): Accelerator[] {
  const chosen = Deno.env.get("WEFT_VM_KVM");
  const looksUsable = existsSync("/dev/kvm") && /\b(vmx|svm)\b/.test(Deno.readTextFileSync("/proc/cpuinfo"));
  return (chosen ? chosen !== "0" : looksUsable) ? ["kvm", "tcg"] : ["tcg"];
}

function qemuArguments({ image, initramfs, scratch, cwd, memory }: Machine, accelerator: Accelerator): string[] {
  const escape = (path: string) => path.replaceAll(",", ",,");
  const file = (id: string, path: string) => ["-chardev", `file,id=${id},path=${escape(path)}`];
  const port = (nr: number, id: string, path: string) => [
    ...file(id, path),
    ...["-device", `virtserialport,nr=${nr},chardev=${id}`],
  ];
  const share = (options: string) => ["-virtfs", `local,security_model=none,multidevs=remap,${options}`];
  return [
    ["-accel", accelerator, "-cpu", accelerator === "kvm" ? "host" : emulatedCpu],
    ["-smp", `${Math.min(Math.max(availableParallelism(), 2), 8)}`, "-m", `${Math.ceil(memory / MiB)}`],
    ["-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot"],
    ["-kernel", image, "-initrd", initramfs, "-append", kernelOptions.join(" ")],
    [...file("console", join(scratch, "console")), "-serial", "chardev:console"],
    ["-device", "virtio-serial-pci,max_ports=4"],
    port(1, "stdout", "/dev/stdout"),
    port(2, "stderr", "/dev/stderr"),
    port(3, "status", join(scratch, "status")),
    share("mount_tag=host,path=/,readonly=on"),
    share(`mount_tag=work,path=${escape(cwd)}`),
  ].flat();
}

function spawnQemu(args: string[]): Deno.ChildProcess {
  // The shell covers a parent that died before setpriv could ask for the signal.
  const dieWithParent = ["--pdeathsig", "KILL", "sh", "-c", 'test "$PPID" = "$0" && exec "$@"', `${Deno.pid}`];
  return new Deno.Command("setpriv", {
    args: [...dieWithParent, "qemu-system-x86_64", ...args],
    // Ctrl-C is for this process, which then ends QEMU quietly.
    detached: true,
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
}

async function forward(stream: ReadableStream<BufferSource>, receive: (text: string) => void): Promise<void> {
  for await (const text of stream.pipeThrough(new TextDecoderStream())) receive(text);
}

/** Returns the command's exit status. Throws the signal's reason if that ends the guest. */
export async function boot(machine: Machine): Promise<number> {
  const { scratch, signal } = machine;
  const log = (name: string) => existsSync(join(scratch, name)) ? Deno.readTextFileSync(join(scratch, name)) : "";
  const hasBooted = () => log("status").includes("booted");
  let early = "";
  for (const accelerator of accelerators()) {
    signal.throwIfAborted();
    early = "";
    const qemu = spawnQemu(qemuArguments(machine, accelerator));
    const kill = () => {
      try {
        qemu.kill("SIGKILL");
      } catch {
        // It has ended already.
      }
    };
    signal.addEventListener("abort", kill);
    const watchdog = accelerator === "kvm" ? setTimeout(() => hasBooted() || kill(), kvmPatience) : undefined;
    try {
      await Promise.all([
        forward(qemu.stdout, machine.onStdout),
        // Until the guest has booted, this is QEMU's own text, which matters only if nothing boots.
        forward(qemu.stderr, (text) => hasBooted() ? machine.onStderr(text) : early += text),
      ]);
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", kill);
      kill();
      await qemu.status;
    }
    if (hasBooted()) break;
  }
  const exit = log("status").match(/exit (\d+)/);
  if (exit) return Number(exit[1]);
  signal.throwIfAborted();
  const lastWords = (early + log("console")).trim().split(/\r?\n/).slice(-60).join("\n");
  throw new WeftError(`The guest ${hasBooted() ? "stopped before its command ended" : "did not boot"}:\n${lastWords}`);
}
