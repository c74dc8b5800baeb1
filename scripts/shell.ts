/** Running other programs, for the project's own scripts and tests. */

/** Returns what the command printed, and throws with its errors if it fails. */
export async function capture([program, ...args]: string[], options: Deno.CommandOptions = {}): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, ...options }).output();
  const [printed, errors] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  if (!success) throw new Error(`${program} ${args.join(" ")} failed:\n${printed.slice(-8000)}${errors}`);
  return printed;
}

/** Runs a command on this terminal, and ends this script if it fails. */
export async function mustRun([program, ...args]: string[], env: Record<string, string> = {}): Promise<void> {
  const { success, code } = await new Deno.Command(program, { args, env }).spawn().status;
  if (!success) Deno.exit(code);
}
