/** Writes entries down as the items of a serial form. */
import type { Entry } from "./entry.ts";
import type { Content, Item, Properties, Property, Value } from "./form.ts";
import { nameOf } from "./names.ts";
import { keptSource } from "./source.ts";
import { encodePrimitive } from "./values.ts";

export function encode(entries: Map<unknown, Entry>, shared: Set<Entry>): Item[] {
  const all = [...entries.values()];
  const refs = new Map<unknown, number>(all.map(({ value }, ref) => [value, ref]));
  const views = Map.groupBy(all.filter(({ kind }) => kind === "view"), ({ value }) => (value as DataView).buffer);
  /** Buffers that are reached only through their views. */
  const buffers: Item[] = [];

  function value(given: unknown): Value {
    if (refs.has(given)) return { ref: refs.get(given)! };
    return Object(given) === given || typeof given === "symbol" ? nameOf(given as object)! : encodePrimitive(given);
  }

  function property([key, { enumerable = false, ...parts }]: [PropertyKey, PropertyDescriptor]): Property {
    const content = "value" in parts ? { value: value(parts.value) } : { get: value(parts.get), set: value(parts.set) };
    return { key: value(key), enumerable, ...content };
  }

  function properties(entry: Entry): Properties {
    // Code may have asked for a record's properties in any order.
    const keys = entry.properties.size > 0
      ? Reflect.ownKeys(entry.value).filter((key) => entry.properties.has(key))
      : [];
    const list = keys.map((key) => property([key, entry.properties.get(key)!]));
    const isField = ({ key, enumerable, value }: Property) =>
      typeof key === "string" && enumerable && value !== undefined;
    const fields = list.filter(isField).map(({ key, value }) => [key, value]);
    const unusual = list.filter((one) => !isField(one));
    const privates = entry.privates.map((one) => ({
      class: value(one.owner.value),
      name: one.name,
      value: value(one.value),
    }));
    return {
      ...fields.length > 0 && { fields: Object.fromEntries(fields) },
      ...unusual.length > 0 && { unusual },
      ...privates.length > 0 && { privates },
    };
  }

  function view(entry: Entry): Content {
    const array = entry.value as Uint8Array;
    const { buffer, byteOffset: offset, length = array.byteLength, [Symbol.toStringTag]: type } = array;
    if (!refs.has(buffer)) {
      if (views.get(buffer)!.length === 1 && !(entry.value instanceof DataView)) {
        const end = array.findLastIndex((element: unknown) => !Object.is(element, 0) && element !== 0n) + 1;
        return { kind: "numbers", type, length, values: Array.from(array.subarray(0, end), encodePrimitive) };
      }
      refs.set(buffer, all.length + buffers.length);
      buffers.push({ kind: "buffer", bytes: [...new Uint8Array(buffer)], ...shared.has(entry) && { shared: true } });
    }
    return { kind: "view", type, buffer: value(buffer), offset, length };
  }

  function code(entry: Entry): Content {
    const { keys, ...source } = keptSource(entry);
    const captures = Object.fromEntries([...entry.captures].map(([name, captured]) => [name, value(captured)]));
    if (entry.kind === "class") {
      return {
        kind: "class",
        ...source,
        captures,
        ...entry.type && { base: value(entry.type) },
        ...keys.length > 0 && { keys: keys.map(value) },
        ...entry.added.size > 0 && { added: [...entry.added].map(property) },
      };
    }
    return {
      kind: "function",
      ...source,
      captures,
      ...entry.code!.syntax.kind === "method" && { method: true },
      ...entry.self && { this: value(entry.self.value) },
      ...entry.within && { within: value(entry.within.value) },
    };
  }

  function content(entry: Entry): Content {
    const { kind, elements, value: given } = entry;
    const type = entry.type && { class: value(entry.type) };
    switch (kind) {
      case "record":
      case "instance":
        return { kind: "object", ...Object.getPrototypeOf(given) === null ? { class: null } : type };
      case "array": {
        const holes = [...elements.keys()].filter((i) => !(i in given));
        return { kind, ...type, values: elements.map(value), ...holes.length > 0 && { holes } };
      }
      case "set":
        return { kind, ...type, values: elements.map(value) };
      case "map": {
        const pair = (_: unknown, i: number): [Value, Value] => [value(elements[2 * i]), value(elements[2 * i + 1])];
        return { kind, ...type, entries: Array.from({ length: elements.length / 2 }, pair) };
      }
      case "view":
        return view(entry);
      case "buffer":
        return { kind, bytes: [...new Uint8Array(given as ArrayBuffer)] };
      case "date":
        return { kind, time: value((given as Date).getTime()) };
      case "regexp":
        return { kind, source: (given as RegExp).source, flags: (given as RegExp).flags };
      case "symbol": {
        const { description } = given as unknown as symbol;
        return { kind, ...description !== undefined && { description } };
      }
      case "method":
        return {
          kind,
          class: value(entry.type),
          key: value(entry.method!.key),
          ...entry.method!.static && { static: true },
        };
      case "function":
      case "class":
        return code(entry);
    }
  }

  const items = all.map((entry): Item => ({
    ...content(entry),
    ...properties(entry),
    ...shared.has(entry) && { shared: true },
  }));
  return [...items, ...buffers];
}
