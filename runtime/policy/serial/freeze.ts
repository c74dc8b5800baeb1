/** Makes captured values read-only, including those that `Object.freeze` leaves open. */

const ARRAY = ["copyWithin", "fill", "reverse", "sort"];

/** Whether `key` is a built-in method that changes `value`. */
export function isMutator(value: object, key: PropertyKey): boolean {
  if (typeof key !== "string") return false;
  if (Array.isArray(value)) return [...ARRAY, "pop", "push", "shift", "splice", "unshift"].includes(key);
  if (value instanceof Map) return ["set", "delete", "clear", "getOrInsert", "getOrInsertComputed"].includes(key);
  if (value instanceof Set) return ["add", "delete", "clear"].includes(key);
  if (ArrayBuffer.isView(value)) return key.startsWith("set") || ARRAY.includes(key);
  return value instanceof Date && key.startsWith("set");
}

export const KEEP_STATE_IN_FIELDS = "Simulated ranks would share it and real ones would not. " +
  "Keep state in a field of the policy, and report values with this.trace(name, value).";

function refuse(value: object): never {
  throw new TypeError(`Cannot change a captured ${value.constructor.name}. ${KEEP_STATE_IN_FIELDS}`);
}

const frozen = new WeakSet<object>();

export function freeze(value: object): void {
  // A match writes to `lastIndex`, and a view has its own guard.
  if (value instanceof RegExp || views.has(value)) return;
  const builtin = [Map, Set, Date].find((type) => value instanceof type);
  for (const key of builtin ? Object.getOwnPropertyNames(builtin.prototype) : []) {
    if (isMutator(value, key)) Object.defineProperty(value, key, { value: () => refuse(value) });
  }
  frozen.add(Object.freeze(value));
}

/** Guards a write to a private field, which freezing does not stop. */
export function writable(value: object): object {
  return frozen.has(value) ? refuse(value) : value;
}

const views = new WeakSet<object>();

/** A typed array cannot be frozen, so a proxy stands in for it. */
export function readOnlyView<T extends ArrayBufferView>(view: T): T {
  const proxy = new Proxy(view, {
    get(_, key) {
      const found = view[key as keyof T];
      if (key === "buffer") return view.buffer.slice(0);
      if (typeof found !== "function" || key === "constructor") return found;
      if (isMutator(view, key)) return () => refuse(view);
      if (key === "subarray") return (...range: unknown[]) => readOnlyView(found.apply(view, range));
      return found.bind(view);
    },
    set: () => refuse(view),
    defineProperty: () => refuse(view),
  });
  views.add(proxy);
  return proxy;
}
