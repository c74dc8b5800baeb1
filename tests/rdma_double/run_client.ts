/** Runs one scenario of client/ against the stand-in. */
import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { build } from "../../ffi/build.ts";
import type { RdmaDouble } from "./double.ts";

export interface ClientResult extends Deno.CommandStatus {
  stdout: string;
  stderr: string;
}

let client: Promise<string> | undefined;

function buildClient(): Promise<string> {
  const header = createHash("sha256").update(Deno.readFileSync(new URL("client/client.h", import.meta.url)));
  const sources = [fileURLToPath(new URL("client", import.meta.url))];
  const flags = [`-DHEADER=${header.digest("hex")}`, "-O0", "-lefa", "-libverbs"];
  return build({ name: "double-client", sources, flags, packages: { "infiniband/efadv.h": "libibverbs-dev" } });
}

export async function runClient(nic: RdmaDouble, scenario: string): Promise<ClientResult> {
  const child = new Deno.Command("sh", {
    args: ["-c", 'ulimit -c 0; exec "$@"', "sh", await (client ??= buildClient()), scenario],
    // A scenario leaves its objects to the end of the process.
    env: { ...nic.env, ASAN_OPTIONS: "detect_leaks=0" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const stderr = new Response(child.stderr).text();
  const input = child.stdin.getWriter();
  let stdout = "";
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    stdout += text;
    if (stdout !== "release\n") continue;
    stdout = "";
    nic.release();
    await input.write(Uint8Array.of(10));
  }
  await input.close();
  return { ...await child.status, stdout: stdout.trim(), stderr: await stderr };
}
