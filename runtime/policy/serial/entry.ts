/** What serialising knows of one object, function or symbol that the policy reaches. */
import type { Code } from "./reader.ts";
import type { Member } from "./syntax.ts";
import type { Use } from "./uses.ts";

/** A place in the user's code. */
export interface Site {
  code: Code;
  offset: number;
}

/** How the policy reaches a value, for messages. */
export interface Trail {
  /** Like `this.options.shape`. */
  name: string;
  site?: Site;
  holder?: Entry;
}

export type Kind =
  | "record"
  | "instance"
  | "array"
  | "set"
  | "map"
  | "view"
  | "buffer"
  | "date"
  | "regexp"
  | "symbol"
  | "method"
  | "function"
  | "class";

export class Entry {
  /** False while only the properties that code mentions are needed. */
  whole = false;
  /** Those that travel, as they were when they were found. */
  readonly properties = new Map<PropertyKey, PropertyDescriptor>();
  readonly privates: { owner: Entry; name: string; value: unknown }[] = [];
  /** The contents of an array or a set, or a map's keys and values in turn. */
  elements: unknown[] = [];
  /** The class of an instance or a method, or the base of a class. */
  type?: object;

  code?: Code;
  readonly captures = new Map<string, unknown>();
  /** The members of a class that travel. */
  readonly kept = new Set<Member>();
  /** The key that each method of a class turned out to have. */
  readonly keys = new Map<Member, PropertyKey>();
  /** What was put on a class's prototype later. */
  readonly added = new Map<PropertyKey, PropertyDescriptor>();
  method?: { key: PropertyKey; static: boolean };
  /** For a function: the class in which it was written, and what `this` means in it. */
  within?: Entry;
  self?: Entry;

  constructor(readonly value: object, readonly kind: Kind, readonly trail: Trail) {}
}

/** A reason why the policy cannot travel. It continues a sentence that starts with the policy's name. */
export class Refusal extends Error {
  constructor(problem: string, site: Site | undefined, advice: string) {
    super(`${problem}${site ? ` (${site.code.file}:${site.code.lines.lineAt(site.offset)})` : ""}. ${advice}`);
  }
}

export function usesIn(code: Code, member?: Member): Use[] {
  if (!member) return code.syntax.uses;
  const [start, end] = member.value ?? [0, 0];
  return code.syntax.uses.filter((use) => use.start >= start && use.end <= end);
}

/** A class or an instance's class, and then its bases, as far as they are the user's. */
export function lineage(entry: Entry, entries: Map<unknown, Entry>): Entry[] {
  const found = entry.kind === "class" ? [entry] : [];
  for (let at = entries.get(entry.type); at; at = entries.get(at.type)) found.push(at);
  return found;
}

/** Without a `site`, a field is placed at its declaration, or else at its class. */
export function trailTo(holder: Entry, key: PropertyKey, entries: Map<unknown, Entry>, site?: Site): Trail {
  const classes = site ? [] : lineage(holder, entries);
  for (const { code } of classes) {
    const member = code!.syntax.members.find((member) => member.key === key);
    if (member) site ??= { code: code!, offset: member.span[0] };
  }
  site ??= holder.trail.site ?? (classes[0] && { code: classes[0].code!, offset: 0 });
  const step = typeof key === "string" && /^[#$_a-z]/i.test(key) ? `.${key}` : `[${String(key)}]`;
  const name = holder.kind === "class" ? (holder.value as () => void).name : holder.trail.name;
  return { name: name.length > 200 ? name : name + step, site, holder };
}
