/** Helpers for options that a user may or may not have given. */
import { OptionError } from "../errors.ts";

/** Throws if the option was given. */
export function refuse(path: string, value: unknown, advice: string): void {
  if (value !== undefined) throw new OptionError(path, value, advice);
}

/** Leaves out what is undefined, so that it does not hide a default. */
export function given<Options extends object>(options: Options): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
}
