/** `deno task vm`: runs a script, or any command, where there are RDMA devices. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { WeftError } from "../../runtime/errors.ts";
import { MiB } from "../../runtime/units.ts";
import { ensurePackages } from "../packages.ts";
import { checkPlatform, type GuestOptions, guestPackages, runInGuest } from "./guest.ts";

const usage = `Usage: deno task vm [OPTIONS] SCRIPT [ARGS…]
       deno task vm [OPTIONS] --exec COMMAND…

Runs a Weft script, or any command, in a QEMU guest with two Soft-RoCE devices, rxe0 and rxe1.
The guest sees this machine's files, can change only the working folder, and has no outside network.

  --mtu BYTES        of the link between the devices (default 9000)
  --memory MIB       the guest's memory (default 4096)
  --timeout SECONDS  end the guest then, with status 124 (default none)
  --env NAME=VALUE   set a variable in the guest; may be repeated
  --help             show this

The exit status is the script's, or 125 if the guest could not run it. See docs/vm.md.`;

// `deno task` moves to the project's folder, and says here where the user was.
const cwd = Deno.env.get("INIT_CWD") ?? Deno.cwd();

function scriptCommand(script: string, args: string[]): string[] {
  const path = resolve(cwd, script);
  if (!existsSync(path) || Deno.statSync(path).isDirectory) {
    throw new WeftError(`There is no script ${path}. To run a program, use: deno task vm --exec COMMAND…`);
  }
  return [Deno.execPath(), "run", "--allow-all", "--no-check", "--cached-only", path, ...args];
}

function parse(args: string[]): { command: string[]; options: GuestOptions } {
  const options: GuestOptions = { cwd, timeout: Infinity };
  for (;;) {
    const word = args.shift();
    const number = () => {
      if (!/^\d+(\.\d+)?$/.test(args[0] ?? "")) throw new WeftError(`${word} needs a number. See: deno task vm --help`);
      return Number(args.shift());
    };
    if (word === undefined || (word === "--exec" && !args.length)) throw new WeftError(`Nothing to run.\n\n${usage}`);
    if (word === "--exec") return { command: args, options };
    if (!word.startsWith("-")) return { command: scriptCommand(word, args), options };
    if (word === "--mtu") options.mtu = number();
    else if (word === "--memory") options.memory = number() * MiB;
    else if (word === "--timeout") options.timeout = number();
    else if (word === "--env") {
      const [, name, value] = args.shift()?.match(/^(\w+)=(.*)$/s) ?? [];
      if (!name) throw new WeftError("--env needs NAME=VALUE.");
      options.env = { ...options.env, [name]: value };
    } else if (word === "--help" || word === "-h") {
      console.log(usage);
      Deno.exit(0);
    } else throw new WeftError(`There is no option ${word}. See: deno task vm --help`);
  }
}

function writer(stream: { writeSync(bytes: Uint8Array): number }): (text: string) => void {
  return (text) => {
    const bytes = new TextEncoder().encode(text);
    for (let written = 0; written < bytes.length;) written += stream.writeSync(bytes.subarray(written));
  };
}

const interruption = new AbortController();
try {
  const { command, options } = parse([...Deno.args]);
  checkPlatform();
  await ensurePackages(guestPackages, "the Soft-RoCE guest");
  // The reason is the status that a shell gives for the signal.
  Deno.addSignalListener("SIGINT", () => interruption.abort(130));
  Deno.addSignalListener("SIGTERM", () => interruption.abort(143));
  const { code } = await runInGuest(command, {
    ...options,
    // Deno writes colours even to a pipe, unless told not to.
    env: { ...Deno.stdout.isTerminal() ? {} : { NO_COLOR: "1" }, ...options.env },
    signal: interruption.signal,
    onOutput: writer(Deno.stdout),
    onStderr: writer(Deno.stderr),
  });
  Deno.exit(code);
} catch (error) {
  if (interruption.signal.aborted) Deno.exit(interruption.signal.reason);
  if (error instanceof Deno.errors.BrokenPipe) Deno.exit(141);
  console.error(error instanceof WeftError ? error.message : error);
  Deno.exit(125);
}
