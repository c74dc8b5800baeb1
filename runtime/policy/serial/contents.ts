/** Copies what an object holds into its entry. No getter, and no method of the user's, runs. */
import type { Entry } from "./entry.ts";
import type { Reader } from "./reader.ts";

/** Properties that a function or class has by itself. */
const INTRINSIC: PropertyKey[] = ["length", "name", "prototype", "arguments", "caller"];

export function elementsOf({ kind, value }: Entry): unknown[] {
  if (kind === "array") return Array.from({ length: (value as []).length }, (_, i) => (value as [])[i]);
  if (kind === "set") return [...Set.prototype.values.call(value)];
  return kind === "map" ? [...Map.prototype.entries.call(value)].flat() : [];
}

export function keysOf({ kind, value }: Entry): PropertyKey[] {
  return kind === "view" ? [] : Reflect.ownKeys(value);
}

/** Notes that a property travels, and returns it, unless it comes with the entry's kind or source anyway. */
export function noteProperty(entry: Entry, key: PropertyKey): PropertyDescriptor | undefined {
  const descriptor = entry.properties.get(key) ?? Object.getOwnPropertyDescriptor(entry.value, key);
  if (!descriptor || entry.kind === "view" || entry.kind === "regexp") return undefined;
  if (entry.code && !descriptor.enumerable && [...INTRINSIC, ...entry.keys.values()].includes(key)) return undefined;
  const isElement = entry.kind === "array" && typeof key === "string" && /^(length|0|[1-9]\d*)$/.test(key);
  if (!isElement) entry.properties.set(key, descriptor);
  return descriptor;
}

/** Notes the private fields of an instance of `classes`, or the static ones of a class: all of them, or `only` one. */
export async function notePrivates(entry: Entry, classes: Entry[], reader: () => Promise<Reader>, only?: string) {
  const isStatic = entry.kind === "class";
  const wanted = (isStatic ? [entry] : classes).flatMap((owner) =>
    owner.code!.syntax.members
      .filter((member) => member.kind === "field" && member.static === isStatic && member.key?.[0] === "#")
      .map(({ key }) => ({ owner, name: key! }))
  ).filter(({ name }) => name === (only ?? name) && !entry.privates.some((field) => field.name === name));
  if (wanted.length === 0) return;

  const fields = await (await reader()).privateFields(entry.value);
  for (const { owner, name } of wanted) {
    // Where classes declare the same name, the last field belongs to the most derived one.
    const index = fields.findLastIndex((field) => field.name === name);
    if (index >= 0) entry.privates.push({ owner, ...fields.splice(index, 1)[0] });
  }
}
