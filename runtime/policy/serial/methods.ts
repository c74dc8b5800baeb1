/** Matches the functions that a class has at run time with the members in its source. */
import { library } from "../library.ts";
import { type Entry, lineage, type Trail } from "./entry.ts";
import type { Code } from "./reader.ts";
import type { Member } from "./syntax.ts";

/** A library class's method has no `member`. */
export interface Method {
  type: object;
  key: PropertyKey;
  member?: Member;
}

/** Fills in the `keys` and `added` of a class, and puts its methods into `methods`. */
export function matchMethods(entry: Entry, methods: Map<unknown, Method>): void {
  const type = entry.value as new () => object;
  const code = entry.code!;
  for (const holder of [type.prototype, type]) {
    const isStatic = holder === type;
    for (const key of Reflect.ownKeys(holder)) {
      const descriptor = Object.getOwnPropertyDescriptor(holder, key)!;
      const { value, get, set } = descriptor;
      if (value === type) continue;
      const candidates = code.syntax.members.filter((one) => one.static === isStatic && (one.key ?? key) === key);
      const parts = get || set ? [get, set].filter(Boolean) : [value];
      const found = parts.map((part) => candidates.find((member) => isSourceOf(part, member, code)));
      for (const member of found) if (member) entry.keys.set(member, key);
      if (value && found[0]) methods.set(value, { type, key, member: found[0] });
      if (!isStatic && found.includes(undefined)) entry.added.set(key, descriptor);
    }
  }
}

/** Finds the methods that `matchMethods` cannot: those of the library, and private ones of a class on the trail. */
export function otherMethod(value: object, { holder }: Trail, entries: Map<unknown, Entry>): Method | undefined {
  const key = (value as () => void).name;
  for (const type of Object.values(library)) {
    if (Object.getOwnPropertyDescriptor(type.prototype, key)?.value === value) return { type, key };
  }
  for (; holder; holder = holder.trail.holder) {
    for (const { value: type, code } of lineage(holder, entries)) {
      const member = code!.syntax.members.find((one) => one.key?.[0] === "#" && isSourceOf(value, one, code!));
      if (member) return { type, key: member.key!, member };
    }
  }
}

/** The key of a method. There is none if something else has replaced it. */
export function methodKey(type: Entry, member: Member): PropertyKey | undefined {
  if (member.kind !== "method") return undefined;
  return member.key?.[0] === "#" ? member.key : type.keys.get(member);
}

function isSourceOf(value: unknown, member: Member, { syntax }: Code): boolean {
  if (typeof value !== "function" || member.kind !== "method") return false;
  // The text of a static method lacks the word `static`.
  return syntax.text.slice(...member.span).replace(/^static\s+(?!\()/, "") === Function.prototype.toString.call(value);
}
