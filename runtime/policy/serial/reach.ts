/** Finds all that a policy can reach on a rank: its whole state, and of the rest only what its code mentions. */
import { library } from "../library.ts";
import { cannotTravel, classify } from "./classify.ts";
import { Entry, lineage, Refusal, type Site, type Trail, usesIn } from "./entry.ts";
import { isMutator, KEEP_STATE_IN_FIELDS } from "./freeze.ts";
import { isUsersGlobal, nameOf } from "./names.ts";
import type { Code, Reader } from "./reader.ts";
import type { Member } from "./syntax.ts";
import type { Use } from "./uses.ts";

/** Properties that a function or class has by itself. */
const INTRINSIC: PropertyKey[] = ["length", "name", "prototype", "arguments", "caller"];

export class Reach {
  readonly entries = new Map<unknown, Entry>();
  /** Changes that are plain in the source. Whether each is allowed depends on who else holds its target. */
  readonly changes: { target: Entry; text: string; site: Site }[] = [];
  /** A queue, so that a long chain of objects cannot overflow the stack. */
  readonly #jobs: (() => unknown)[] = [];
  /** Uses of `x.constructor`. They apply to the subclasses of `of`, or else to any class. */
  readonly #classUses: { use: Use; code: Code; of?: Entry }[] = [];
  readonly #followed = new Map<Entry, Map<Use, Set<number>>>();
  readonly #methods = new Map<unknown, { type: object; key: PropertyKey; member?: Member }>();

  constructor(private readonly reader: () => Promise<Reader>) {}

  /** Takes a value with all its contents. */
  async take(value: unknown, trail: Trail): Promise<void> {
    this.#takeLater(value, trail);
    await this.settle();
  }

  async settle(): Promise<void> {
    do {
      for (const job of this.#jobs) await job();
      this.#jobs.length = 0;
      for (const { use, code, of } of this.#classUses) {
        for (const entry of this.entries.values()) {
          if (entry.kind !== "class" || of && !lineage(entry, this.entries).includes(of)) continue;
          this.follow(entry, use, code, of ? 1 : 0);
        }
      }
    } while (this.#jobs.length > 0);
  }

  /** Takes what `use` needs of `entry`, which is its root followed by `depth` keys. */
  follow(entry: Entry, use: Use, code: Code, depth = 0): void {
    const uses = this.#followed.get(entry) ?? new Map<Use, Set<number>>();
    if (uses.get(use)?.has(depth)) return;
    this.#followed.set(entry, uses.set(use, (uses.get(use) ?? new Set<number>()).add(depth)));
    this.#jobs.push(() => this.#step(entry, use, code, depth));
  }

  #takeLater(value: unknown, trail: Trail): void {
    if (!hasIdentity(value)) return;
    this.#jobs.push(async () => {
      const entry = await this.#touch(value, trail);
      if (entry) await this.#takeWhole(entry);
    });
  }

  /** Takes the least that a value can travel with. A primitive, or a value that has a name, needs no entry. */
  async #touch(value: unknown, trail: Trail): Promise<Entry | undefined> {
    if (!hasIdentity(value)) return undefined;
    if (this.entries.has(value) || nameOf(value)) return this.entries.get(value);
    if (typeof value === "function") return await this.#touchCode(value, trail);

    const { kind, type } = typeof value === "symbol"
      ? { kind: "symbol", type: undefined } as const
      : classify(value, trail);
    const entry = new Entry(value, kind, trail);
    this.entries.set(value, entry);
    entry.type = type;
    if (type && !nameOf(type)) {
      const code = this.entries.get(type)?.code ?? await this.#read(type, trail);
      if (code?.syntax.kind !== "class") throw cannotTravel(value, trail);
      await this.#touch(type, trail);
    }
    if (kind === "array") entry.elements = Array.from({ length: (value as []).length }, (_, i) => (value as [])[i]);
    else if (kind === "set") entry.elements = [...Set.prototype.values.call(value)];
    else if (kind === "map") entry.elements = [...Map.prototype.entries.call(value)].flat();

    if (kind === "array" && !type) {
      for (const [i, element] of entry.elements.entries()) {
        if (hasIdentity(element)) this.#jobs.push(() => this.#touch(element, this.#trailTo(entry, i)));
      }
    } else if (kind !== "record" && kind !== "symbol") await this.#takeWhole(entry);
    return entry;
  }

  async #read(closure: object, { name, site }: Trail): Promise<Code | undefined> {
    try {
      return await (await this.reader()).code(closure as () => void);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      throw new Refusal(
        `uses ${name}, which does not parse on its own`,
        site,
        `Rewrite it to avoid: ${error.message}.`,
      );
    }
  }

  async #touchCode(value: object, trail: Trail): Promise<Entry> {
    const method = this.#methods.get(value) ?? libraryMethod(value) ?? this.#privateMethod(value, trail);
    if (method) {
      const entry = new Entry(value, "method", trail);
      this.entries.set(value, entry);
      entry.type = method.type;
      entry.method = { key: method.key, static: method.member?.static ?? false };
      if (method.member) this.#keep(this.entries.get(method.type)!, method.member);
      return entry;
    }

    const code = await this.#read(value, trail);
    if (!code) throw cannotTravel(value, trail);
    const entry = new Entry(value, code.syntax.kind === "class" ? "class" : "function", trail);
    this.entries.set(value, entry);
    entry.code = code;
    if (entry.kind === "class") await this.#touchClass(entry, code);
    else if (Reflect.ownKeys((value as () => void).prototype ?? {}).length > 1) {
      const problem = `uses ${trail.name}, a function with methods on its prototype`;
      throw new Refusal(problem, { code, offset: 0 }, "Write it as a class.");
    } else this.#keep(entry);
    return entry;
  }

  /** Only its text tells that a function is a private method. */
  #privateMethod(value: object, { holder }: Trail) {
    const text = Function.prototype.toString.call(value);
    for (; holder; holder = holder.trail.holder) {
      for (const { value: type, code } of lineage(holder, this.entries)) {
        const member = code!.syntax.members.find((member) => member.key?.[0] === "#" && isTextOf(member, code!, text));
        if (member) return { type, key: member.key!, member };
      }
    }
  }

  async #touchClass(entry: Entry, code: Code): Promise<void> {
    const type = entry.value as new () => object;
    const { members, base } = code.syntax;
    const site = { code, offset: 0 };
    if (base) {
      // The name after `extends` may be gone from the scopes, or may be a call.
      entry.type = Object.getPrototypeOf(type);
      const name = `the base class ${code.syntax.text.slice(...base)}`;
      if ((await this.#touch(entry.type, { name, site }))?.kind === "function") {
        throw new Refusal(`uses ${name}, which is a function`, site, "Write it as a class.");
      }
    }

    for (const holder of [type.prototype, type]) {
      for (const key of Reflect.ownKeys(holder)) {
        const descriptor = Object.getOwnPropertyDescriptor(holder, key)!;
        if (descriptor.value === type && holder !== type) continue;
        const parts = [descriptor.value, descriptor.get, descriptor.set].filter((part) => part !== undefined);
        const found = parts.map((part) => {
          const text = typeof part === "function" && Function.prototype.toString.call(part);
          const fits = (member: Member) => member.static === (holder === type) && (member.key ?? key) === key;
          return text ? members.find((member) => fits(member) && isTextOf(member, code, text)) : undefined;
        });
        for (const member of found) if (member) entry.keys.set(member, key);
        if (found[0] && descriptor.value) this.#methods.set(descriptor.value, { type, key, member: found[0] });
        if (holder !== type && !(found.length > 0 && found.every(Boolean))) {
          entry.added.set(key, descriptor);
          for (const part of [key, ...parts]) {
            this.#takeLater(part, { name: `${type.name}.prototype.${String(key)}`, site });
          }
        }
      }
    }
    for (const member of members) {
      const key = entry.keys.get(member) ?? (member.key?.[0] === "#" ? member.key : undefined);
      // The language itself calls static methods such as [Symbol.hasInstance].
      const wanted = !member.static || typeof key === "symbol";
      if (member.kind === "method" && key !== undefined && wanted) this.#keep(entry, member);
    }
  }

  /** Takes the source of a function, or of one member of a class, with what its free names need. */
  #keep(entry: Entry, member?: Member): void {
    if (member && entry.kept.has(member)) return;
    const code = entry.code!;
    if (member) {
      entry.kept.add(member);
      this.#takeLater(entry.keys.get(member), entry.trail);
    }
    const [start, end] = member?.span ?? [0, Infinity];
    const offset = code.syntax.imports.find((at) => at >= start && at < end);
    if (offset !== undefined) {
      throw new Refusal(
        "uses import() or import.meta",
        { code, offset },
        "Use it outside, and keep the result in a constant.",
      );
    }

    for (const use of usesIn(code, member)) {
      const site = { code, offset: use.start };
      if (use.root === ".constructor") this.#classUses.push({ use, code });
      else if (use.root === "this") {
        if (member && use.path[0] === "constructor") this.#classUses.push({ use, code, of: entry });
      } else if (use.action === "write" && use.path.length === 0) {
        throw new Refusal(`assigns to the captured variable ${use.root}`, site, KEEP_STATE_IN_FIELDS);
      } else {
        const found = use.root === code.syntax.ownName ? entry : lookUp(use.root, site);
        if (!found) continue;
        if (found !== entry) entry.captures.set(use.root, found.value);
        this.#followLater(found.value, { name: use.root, site, holder: entry }, use, code, 0);
      }
    }
  }

  #followLater(value: unknown, trail: Trail, use: Use, code: Code, depth: number): void {
    if (!hasIdentity(value)) return;
    this.#jobs.push(async () => {
      const entry = await this.#touch(value, trail);
      if (entry) this.follow(entry, use, code, depth);
    });
  }

  async #step(entry: Entry, use: Use, code: Code, depth: number): Promise<void> {
    const { path, action } = use;
    if (entry.kind === "symbol" || entry.kind === "method") return;
    if (depth === path.length) {
      if (action === "escape") await this.#takeWhole(entry);
      else if (action === "new") this.#allowNew(entry);
      return;
    }

    const key = path[depth];
    const site = { code, offset: use.start };
    const called = action === "call" && depth === path.length - 1;
    const written = action === "write" && (depth === path.length - 1 || entry.code && key === "prototype");
    if (written || called && key !== null && isMutator(entry.value, key)) {
      this.changes.push({ target: entry, text: code.syntax.text.slice(use.start, use.end), site });
      if (written) return;
    }

    // Methods and getters work on this value too, as their `this`.
    const classes = lineage(entry, this.entries);
    for (const type of classes) {
      for (const member of type.code!.syntax.members) {
        if (member.kind !== "method" || member.static !== (entry.kind === "class")) continue;
        const actual = type.keys.get(member) ?? member.key;
        if (key === null ? !member.static || actual === null : actual !== key) continue;
        this.#keep(type, member);
        for (const inner of usesIn(type.code!, member)) {
          if (inner.root === "this") this.follow(entry, inner, type.code!);
        }
      }
    }

    for (const holder of entry.kind === "class" ? classes : [entry]) {
      if (key?.[0] === "#" && holder.kind === "class") await this.#takePrivates(holder, key);
      for (const { name, value } of holder.privates) {
        if (name === key) this.#followLater(value, this.#trailTo(holder, name, site), use, code, depth + 1);
      }
      const keys = key === null && holder.kind !== "view" ? Reflect.ownKeys(holder.value) : [key ?? ""];
      for (const own of keys) {
        const descriptor = this.#takeProperty(holder, own);
        if (!descriptor) continue;
        const trail = this.#trailTo(holder, own, site);
        this.#followLater(descriptor.value, trail, use, code, depth + 1);
        for (const part of [called ? descriptor.value : undefined, descriptor.get, descriptor.set]) {
          const callee = await this.#touch(part, trail);
          if (callee?.kind === "method") await this.#takeWhole(entry);
          if (callee?.kind !== "function" || callee.code!.syntax.kind === "arrow") continue;
          for (const inner of usesIn(callee.code!)) if (inner.root === "this") this.follow(entry, inner, callee.code!);
        }
      }
    }
    // A built-in method, such as `map` or `hasOwnProperty`, may look at anything.
    const inherited = key !== null && !Object.hasOwn(entry.value, key) && key in entry.value;
    if (inherited && entry.kind !== "class") await this.#takeWhole(entry);
  }

  /** Notes that a property travels, and returns it. Its value is the caller's to take. */
  #takeProperty(entry: Entry, key: PropertyKey): PropertyDescriptor | undefined {
    const descriptor = entry.properties.get(key) ?? Object.getOwnPropertyDescriptor(entry.value, key);
    if (!descriptor || entry.kind === "view" || entry.kind === "regexp") return undefined;
    if (entry.code && !descriptor.enumerable && (INTRINSIC.includes(key) || [...entry.keys.values()].includes(key))) {
      return undefined;
    }
    const isElement = entry.kind === "array" && typeof key === "string" && /^(length|0|[1-9]\d*)$/.test(key);
    if (!isElement) entry.properties.set(key, descriptor);
    if (typeof key === "symbol") this.#takeLater(key, entry.trail);
    return descriptor;
  }

  async #takeWhole(entry: Entry): Promise<void> {
    if (entry.whole || entry.kind === "symbol" || entry.kind === "method") return;
    entry.whole = true;
    entry.elements.forEach((value, i) => hasIdentity(value) && this.#takeLater(value, this.#trailTo(entry, i)));
    for (const key of entry.kind === "view" ? [] : Reflect.ownKeys(entry.value)) {
      const { value, get, set } = this.#takeProperty(entry, key) ?? {};
      for (const part of [value, get, set]) if (hasIdentity(part)) this.#takeLater(part, this.#trailTo(entry, key));
    }
    await this.#takePrivates(entry);
    for (const { name, value } of entry.privates) this.#takeLater(value, this.#trailTo(entry, name));

    if (entry.kind !== "class") return;
    this.#allowNew(entry);
    this.#takeLater(entry.type, entry.trail);
    for (const member of entry.code!.syntax.members) {
      if (member.kind !== "method" || !member.static || !entry.keys.has(member) && member.key?.[0] !== "#") continue;
      this.#keep(entry, member);
      for (const use of usesIn(entry.code!, member)) if (use.root === "this") this.follow(entry, use, entry.code!);
    }
  }

  /** Notes the private fields of an instance or the static ones of a class: all of them, or `only` one. */
  async #takePrivates(entry: Entry, only?: string): Promise<void> {
    const isStatic = entry.kind === "class";
    const wanted = (isStatic ? [entry] : lineage(entry, this.entries)).flatMap((owner) =>
      owner.code!.syntax.members
        .filter(({ kind, key, static: s }) => kind === "field" && s === isStatic && key?.[0] === "#")
        .map(({ key }) => ({ owner, name: key! }))
    ).filter(({ name }) => name === (only ?? name) && !entry.privates.some((field) => field.name === name));
    if (wanted.length === 0) return;
    // Where classes declare the same name, the last field belongs to the most derived one.
    const fields = await (await this.reader()).privateFields(entry.value);
    for (const { owner, name } of wanted) {
      const index = fields.findLastIndex((field) => field.name === name);
      if (index >= 0) entry.privates.push({ owner, ...fields.splice(index, 1)[0] });
    }
  }

  #allowNew(entry: Entry): void {
    for (const type of lineage(entry, this.entries)) {
      for (const member of type.code!.syntax.members) {
        if (member.static || member.kind === "method") continue;
        if (member.key === null) {
          const site = { code: type.code!, offset: member.span[0] };
          throw new Refusal("makes objects with a computed field name", site, "Set that field in the constructor.");
        }
        this.#keep(type, member);
      }
    }
  }

  /** Without a `site`, a field is placed at its declaration, or else at its class. */
  #trailTo(holder: Entry, key: PropertyKey, site?: Site): Trail {
    const classes = site ? [] : lineage(holder, this.entries);
    for (const { code } of classes) {
      const member = code!.syntax.members.find((member) => member.key === key);
      if (member) site ??= { code: code!, offset: member.span[0] };
    }
    site ??= holder.trail.site ?? (classes[0] && { code: classes[0].code!, offset: 0 });
    const step = typeof key === "string" && /^[#$_a-z]/i.test(key) ? `.${key}` : `[${String(key)}]`;
    const name = holder.kind === "class" ? (holder.value as () => void).name : holder.trail.name;
    return { name: name.length > 200 ? name : name + step, site, holder };
  }
}

function hasIdentity(value: unknown): value is object {
  return typeof value === "object" ? value !== null : typeof value === "function" || typeof value === "symbol";
}

/** The text of a static method lacks the word `static`. */
function isTextOf(member: Member, code: Code, text: string): boolean {
  return member.kind === "method" && code.syntax.text.slice(...member.span).replace(/^static\s+(?!\()/, "") === text;
}

function libraryMethod(value: object): { type: object; key: string; member?: Member } | undefined {
  const key = (value as () => void).name;
  const owns = (type: { prototype: object }) => Object.getOwnPropertyDescriptor(type.prototype, key)?.value === value;
  const type = Object.values(library).find(owns);
  return type && { type, key };
}

/** Returns undefined for a name that stays global. */
function lookUp(name: string, site: Site): { value: unknown } | undefined {
  if (name === "arguments") throw new Refusal("uses an outer function's arguments", site, "Give the parameter a name.");
  const scope = site.code.scopes.find((scope) => Object.getOwnPropertyNames(scope).includes(name));
  if (!scope) return isUsersGlobal(name) ? { value: Reflect.get(globalThis, name) } : undefined;
  try {
    return { value: scope[name] };
  } catch {
    throw new Refusal(`uses ${name}, which has no value yet`, site, "Move its declaration above the run.");
  }
}
