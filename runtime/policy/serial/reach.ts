/** Finds all that a policy can reach on a rank: its whole state, and of the rest only what its code mentions. */
import { cannotTravel, classify } from "./classify.ts";
import { elementsOf, keysOf, notePrivates, noteProperty } from "./contents.ts";
import { Entry, lineage, Refusal, type Site, type Trail, trailTo, usesIn } from "./entry.ts";
import { isMutator, KEEP_STATE_IN_FIELDS } from "./freeze.ts";
import { matchMethods, type Method, methodKey, otherMethod } from "./methods.ts";
import { isUsersGlobal, nameOf } from "./names.ts";
import type { Code, Reader } from "./reader.ts";
import type { Member } from "./syntax.ts";
import type { Use } from "./uses.ts";

export class Reach {
  readonly entries = new Map<unknown, Entry>();
  /** Changes that are plain in the source. Whether each is allowed depends on who else holds its target. */
  readonly changes: { target: Entry; text: string; site: Site }[] = [];
  /** A queue, so that a long chain of objects cannot overflow the stack. */
  readonly #jobs: (() => unknown)[] = [];
  /** Uses of `x.constructor`. They apply to the subclasses of `of`, or else to any class. */
  readonly #classUses: { use: Use; code: Code; of?: Entry }[] = [];
  readonly #followed = new Map<Entry, Map<Use, Set<number>>>();
  readonly #methods = new Map<unknown, Method>();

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
          this.#follow(entry, use, code, of ? 1 : 0);
        }
      }
    } while (this.#jobs.length > 0);
  }

  /** Takes what a function or a member needs of `self`, as its `this`. */
  followThis(self: Entry, code: Code, member?: Member): void {
    for (const use of usesIn(code, member)) if (use.root === "this") this.#follow(self, use, code);
  }

  /** Takes what `use` needs of `entry`, which is its root followed by `depth` keys. */
  #follow(entry: Entry, use: Use, code: Code, depth = 0): void {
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
    // A site means that the reader is open already.
    if (trail.site && (await this.reader()).isProxy(value)) {
      throw new Refusal(`uses ${trail.name}, a Proxy, which cannot be copied to a rank`, trail.site, "Use its target.");
    }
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
    entry.elements = elementsOf(entry);

    if (kind === "array" && !type) {
      for (const [i, element] of entry.elements.entries()) {
        if (hasIdentity(element)) this.#jobs.push(() => this.#touch(element, trailTo(entry, i, this.entries)));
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
    const method = this.#methods.get(value) ?? otherMethod(value, trail, this.entries);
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

    matchMethods(entry, this.#methods);
    for (const [key, { value, get, set }] of entry.added) {
      const name = `${type.name}.prototype.${String(key)}`;
      for (const part of [key, value, get, set]) this.#takeLater(part, { name, site });
    }
    for (const member of members) {
      const key = methodKey(entry, member);
      // Static methods wait for a mention, but the language itself calls those like [Symbol.hasInstance].
      if (key !== undefined && (!member.static || typeof key === "symbol")) this.#keep(entry, member);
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
      if (entry) this.#follow(entry, use, code, depth);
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

    const classes = lineage(entry, this.entries);
    this.#runOn(entry, classes, (member, actual) => key === null ? member.static : actual === key);

    // A class inherits static fields.
    for (const holder of entry.kind === "class" ? classes : [entry]) {
      if (key?.[0] === "#" && holder.kind === "class") await notePrivates(holder, classes, this.reader, key);
      for (const { name, value } of holder.privates) {
        if (name === key) this.#followLater(value, trailTo(holder, name, this.entries, site), use, code, depth + 1);
      }
      for (const own of key === null ? keysOf(holder) : [key]) {
        const { value, get, set } = noteProperty(holder, own) ?? {};
        if (![own, value, get, set].some(hasIdentity)) continue;
        const trail = trailTo(holder, own, this.entries, site);
        this.#takeLater(own, trail);
        this.#followLater(value, trail, use, code, depth + 1);
        for (const part of [called ? value : undefined, get, set]) {
          const callee = await this.#touch(part, trail);
          if (callee?.kind === "method") await this.#takeWhole(entry);
          else if (callee?.kind === "function" && callee.code!.syntax.kind !== "arrow") {
            this.followThis(entry, callee.code!);
          }
        }
      }
    }
    // A built-in method, such as `map` or `hasOwnProperty`, may look at anything.
    const inherited = key !== null && !Object.hasOwn(entry.value, key) && key in entry.value;
    if (inherited && entry.kind !== "class") await this.#takeWhole(entry);
  }

  /** Takes the chosen methods and getters of `classes`, and what they need of `self` as their `this`. */
  #runOn(self: Entry, classes: Entry[], choose: (member: Member, key: PropertyKey) => boolean): void {
    for (const type of classes) {
      for (const member of type.code!.syntax.members) {
        const key = methodKey(type, member);
        if (key === undefined || member.static !== (self.kind === "class") || !choose(member, key)) continue;
        this.#keep(type, member);
        this.followThis(self, type.code!, member);
      }
    }
  }

  async #takeWhole(entry: Entry): Promise<void> {
    if (entry.whole || entry.kind === "symbol" || entry.kind === "method") return;
    entry.whole = true;
    const take = (value: unknown, key: PropertyKey) => {
      if (hasIdentity(value)) this.#takeLater(value, trailTo(entry, key, this.entries));
    };
    entry.elements.forEach(take);
    for (const key of keysOf(entry)) {
      const { value, get, set } = noteProperty(entry, key) ?? {};
      for (const part of [key, value, get, set]) take(part, key);
    }
    await notePrivates(entry, lineage(entry, this.entries), this.reader);
    for (const { name, value } of entry.privates) take(value, name);

    if (entry.kind !== "class") return;
    this.#allowNew(entry);
    this.#takeLater(entry.type, entry.trail);
    this.#runOn(entry, [entry], () => true);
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
}

function hasIdentity(value: unknown): value is object {
  return typeof value === "object" ? value !== null : typeof value === "function" || typeof value === "symbol";
}

/** Returns undefined for a name that stays global. */
function lookUp(name: string, site: Site): { value: unknown } | undefined {
  if (name === "arguments") throw new Refusal("uses an outer function's arguments", site, "Give the parameter a name.");
  const scope = site.code.scopes.find((scope) => Object.getOwnPropertyNames(scope).includes(name));
  if (!scope) return isUsersGlobal(name) ? { value: Reflect.get(globalThis, name) } : undefined;
  let value;
  try {
    value = scope[name];
  } catch {
    throw new Refusal(`uses ${name}, which has no value yet`, site, "Move its declaration above the run.");
  }
  // As after `import process from "node:process"`.
  const isGlobal = hasIdentity(value) && !isUsersGlobal(name) && value === Reflect.get(globalThis, name);
  return isGlobal ? undefined : { value };
}
