/** Tells what kind of data an object is, or that it cannot travel. */
import { type Kind, Refusal, type Trail } from "./entry.ts";
import { isLibrary, nameOf } from "./names.ts";

const TypedArray = Object.getPrototypeOf(Uint8Array);

const EXACT = new Map<unknown, Kind>([
  [null, "record"],
  [Object.prototype, "record"],
  [Array.prototype, "array"],
  [Set.prototype, "set"],
  [Map.prototype, "map"],
  [DataView.prototype, "view"],
  [ArrayBuffer.prototype, "buffer"],
  [Date.prototype, "date"],
  [RegExp.prototype, "regexp"],
]);
/** The built-in classes whose subclasses can be copied. */
const EXTENSIBLE = new Map<unknown, Kind>([[Object, "instance"], [Array, "array"], [Set, "set"], [Map, "map"]]);

/** `type` is the class, unless it is the standard one for the kind. */
export function classify(value: object, trail: Trail): { kind: Kind; type?: object } {
  const prototype = Object.getPrototypeOf(value);
  if (EXACT.has(prototype)) return { kind: EXACT.get(prototype)! };
  if (Object.getPrototypeOf(prototype) === TypedArray.prototype) return { kind: "view" };

  const type = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  if (typeof type === "function" && type.prototype === prototype) {
    let base = type;
    while (base !== Function.prototype && !nameOf(base)) base = Object.getPrototypeOf(base);
    const kind = base === Function.prototype || isLibrary(base) ? "instance" : EXTENSIBLE.get(base);
    if (kind) return { kind, type };
  }
  throw cannotTravel(value, trail);
}

export function cannotTravel(value: object, { name, site }: Trail): Refusal {
  const type = Reflect.get(value, Symbol.toStringTag) ?? value.constructor?.name;
  let what = type && type !== "Object" ? `an instance of ${type}` : "an object made with Object.create()";
  let advice = "Ranks run in other processes, so give the policy plain data, and report with this.trace(name, value).";
  if (typeof value === "function") {
    const bound = value.name.startsWith("bound ");
    what = bound ? "a bound function" : "a native function";
    advice = bound
      ? "Write an arrow function instead, like (x) => this.method(x)."
      : "Only functions with a source can. Call it before the run, and give the policy the result.";
  } else if (value instanceof Promise) advice = "Await it before the run, and give the policy the result.";
  else if (value instanceof WeakMap || value instanceof WeakSet) advice = "Use a Map or a Set.";
  return new Refusal(`uses ${name}, ${what}, which cannot be copied to a rank`, site, advice);
}
