/** A failure whose message says all that a user needs, so that commands print it without a stack. */
export class WeftError extends Error {
  override name = "WeftError";
}

/** An option that is wrong, or that cannot take effect on the chosen network. */
export class OptionError extends WeftError {
  override name = "OptionError";

  /** `path` is like `network.topology.rate`. `advice` gives the rule, and what to write instead. */
  constructor(readonly path: string, value: unknown, advice: string) {
    const shown = Deno.inspect(value, { depth: 1, breakLength: Infinity, strAbbreviateSize: 60, iterableLimit: 6 });
    super(`${path} is ${value === undefined ? "missing" : shown}: ${advice}`);
  }
}

/** What a policy threw. Its stack has the user's own lines. */
export class PolicyError extends WeftError {
  override name = "PolicyError";
}
