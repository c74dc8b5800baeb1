/** Writes an item's properties into a copy. */
import type { Property, Value } from "./form.ts";
import { decode, refOf } from "./values.ts";

/** `data` has a constant for each field, or else the field's index in `made`. */
type Assign = (target: object, data: unknown[], made: unknown[]) => void;
const assigners = new Map<string, Assign>();

/**
 * Returns a function that gives an object like `sample` these fields. It is generated because a loop over the keys is
 * several times slower, and leaves a large object as a dictionary, which would slow each hook.
 */
export function fieldWriter(fields: Record<string, Value>, sample: object, made: unknown[]): (target: object) => void {
  const entries = Object.entries(fields);
  const data = entries.map(([, value]) => refOf(value) ?? decode(value, made));
  const body = entries.map(([name, value], i) => {
    const key = JSON.stringify(name);
    const read = refOf(value) === undefined ? `data[${i}]` : `made[data[${i}]]`;
    if (isAssignable(sample, name)) return `target[${key}] = ${read};`;
    const descriptor = `{ value: ${read}, writable: true, enumerable: true, configurable: true }`;
    return `Object.defineProperty(target, ${key}, ${descriptor});`;
  }).join("\n");
  const assign = assigners.get(body) ?? new Function("target", "data", "made", body) as Assign;
  assigners.set(body, assign);
  return (target) => assign(target, data, made);
}

/** A field may hide a setter, which must not run, or something read-only. */
function isAssignable(sample: object, key: string): boolean {
  for (let at = sample; at; at = Object.getPrototypeOf(at)) {
    const found = Object.getOwnPropertyDescriptor(at, key);
    if (found) return at === sample && found.writable === true;
  }
  return true;
}

export function defineProperties(target: object, properties: Property[], made: unknown[]): void {
  for (const { key, enumerable, value, get, set } of properties) {
    const content = value === undefined
      ? { get: decode(get, made), set: decode(set, made) }
      : { value: decode(value, made), writable: true };
    const descriptor = { ...content, enumerable, configurable: true } as PropertyDescriptor;
    Object.defineProperty(target, decode(key, made) as PropertyKey, descriptor);
  }
}
