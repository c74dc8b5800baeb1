/** Runs before the script of `weft run`: records its results, and runs the experiment that it may export. */
import { PolicyError, WeftError } from "../errors.ts";

export type Recorded = { result: { wrong: number | null } } | { error: string };

const name = Deno.env.get("WEFT_RECORD")!;
const prints = !!Deno.env.get("WEFT_PRINTS");
const record = Deno.openSync(name, { append: true });
Deno.removeSync(name);

function note(entry: Recorded): void {
  const bytes = new TextEncoder().encode(`${JSON.stringify(entry)}\n`);
  for (let written = 0; written < bytes.length;) written += record.writeSync(bytes.subarray(written));
}

// The name is spelled out, so that a script with its own copy of Weft does not load this one too.
addEventListener("weft:result", (event) => {
  const result = (event as CustomEvent).detail;
  note({ result: prints ? { wrong: result.wrong } : result });
});

function fail(event: Event, error: unknown): void {
  note({ error: error instanceof Error ? error.message : String(error) });
  if (!(error instanceof WeftError)) return;
  event.preventDefault();
  console.error("%s", error instanceof PolicyError ? error.stack : `error: ${error.message}`);
  Deno.exit(1);
}
addEventListener("error", (event) => fail(event, event.error));
addEventListener("unhandledrejection", (event) => fail(event, event.reason));

// A policy that never returns, or a parent that is killed, must not leave this process behind.
import("../../ffi/core.ts").then(
  async ({ buildCore, loadCore }) => loadCore(await buildCore()).wf_die_with_parent(),
  () => {},
);

addEventListener("beforeunload", async (event) => {
  event.preventDefault();
  const { default: experiment } = await import(Deno.mainModule);
  if (experiment === undefined || experiment?.experiment) return; // It exports nothing, or a result.
  const result = await (await import("../experiment/run.ts")).run(experiment);
  if (prints) console.log(result);
}, { once: true });
