/** Tagged values: the parts of a serial form that have no identity of their own. */
import { WeftError } from "../../errors.ts";
import { library } from "../library.ts";
import type { Value } from "./form.ts";

const SPECIAL = { undefined: undefined, NaN: NaN, Infinity: Infinity, "-Infinity": -Infinity, "-0": -0 };

/** Encodes anything but an object, a function or a symbol. */
export function encodePrimitive(value: unknown): Value {
  if (typeof value === "bigint") return { bigint: String(value) };
  if (Object.is(value, -0)) return { is: "-0" };
  const special = value === undefined || typeof value === "number" && !Number.isFinite(value);
  return special ? { is: String(value) as keyof typeof SPECIAL } : value as Value;
}

export function refOf(value: Value | undefined): number | undefined {
  return typeof value === "object" && value !== null && "ref" in value ? value.ref : undefined;
}

/** `made` holds the items that exist so far. */
export function decode(value: Value | undefined, made: readonly unknown[]): unknown {
  if (typeof value !== "object" || value === null) return value;
  if ("ref" in value) return made[value.ref];
  if ("is" in value) return SPECIAL[value.is];
  if ("bigint" in value) return BigInt(value.bigint);
  if ("symbol" in value) return Symbol.for(value.symbol);
  if ("global" in value) return value.global.split(".").reduce<object>((at, key) => Reflect.get(at, key), globalThis);
  if (!Object.hasOwn(library, value.library)) {
    throw new WeftError(`The policy uses ${value.library}, which this version of Weft does not have.`);
  }
  return library[value.library as keyof typeof library];
}
