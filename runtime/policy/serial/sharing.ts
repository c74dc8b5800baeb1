/** Decides which entries belong to each copy of the policy, and which are captured: one frozen value for all copies. */
import { type Entry, Refusal } from "./entry.ts";
import { KEEP_STATE_IN_FIELDS } from "./freeze.ts";
import type { Reach } from "./reach.ts";

/** Returns the shared entries. Refuses a policy whose source plainly changes one. */
export function findShared({ entries, changes }: Reach, root: Entry): Set<Entry> {
  const all = [...entries.values()];
  const among = (values: unknown[]) => values.flatMap((value) => entries.get(value) ?? []);
  const captured = (entry: Entry) => among([...entry.captures.values()]);
  const views = Map.groupBy(all.filter(({ kind }) => kind === "view"), ({ value }) => (value as DataView).buffer);
  const held = (entry: Entry) => {
    const properties = [...entry.properties.values(), ...entry.added.values(), ...entry.privates];
    const parts = properties.flatMap(({ value, get, set }: PropertyDescriptor) => [value, get, set]);
    // Whoever has some of a buffer's memory has all its views.
    const buffer = entry.kind === "view" ? (entry.value as DataView).buffer : entry.value as ArrayBuffer;
    return [...among([...parts, ...entry.elements, entry.self?.value, buffer]), ...views.get(buffer) ?? []];
  };

  const shared = new Set<Entry>();
  const share = (from: Entry[]) => {
    const fresh = new Set(from);
    for (const entry of fresh) {
      if (shared.has(entry)) continue;
      shared.add(entry);
      for (const next of [...held(entry), ...captured(entry)]) {
        if (next === root) throw capturesItself(entry, root);
        fresh.add(next);
      }
    }
  };
  share(all.filter(({ kind }) => kind === "class" || kind === "method" || kind === "symbol"));

  // A function in a field may have captured a part of the state, as with `const self = this`. That stays state.
  const state = new Set([root]);
  for (const entry of state) {
    if (shared.has(entry)) continue;
    for (const next of [...held(entry), ...captured(entry).filter(({ kind }) => kind === "function")]) state.add(next);
  }
  share(all.filter((entry) => !state.has(entry)));

  // Functions that lead to no state need not be made again for each copy.
  const pure = new Set(all.filter((entry) => entry.kind === "function" && !entry.self && !entry.properties.size));
  for (let size = -1; size !== pure.size;) {
    size = pure.size;
    for (const entry of pure) {
      if (captured(entry).some((next) => !shared.has(next) && !pure.has(next))) pure.delete(entry);
    }
  }
  share([...pure]);

  for (const { target, text, site } of changes) {
    if (!shared.has(target)) continue;
    const what = target.kind === "class" ? "a static field" : `the captured ${target.trail.name}`;
    throw new Refusal(`changes ${what}, in ${text}`, site, KEEP_STATE_IN_FIELDS);
  }
  const buffer = all.find((entry) => entry.kind === "buffer" && shared.has(entry));
  if (buffer) {
    const { name, site } = buffer.trail;
    throw new Refusal(
      `captures ${name}, an ArrayBuffer, which cannot be made read-only`,
      site,
      "Capture a typed array.",
    );
  }
  return shared;
}

function capturesItself(holder: Entry, root: Entry): Refusal {
  const name = [...holder.captures].find(([, value]) => value === root.value)?.[0];
  const use = holder.code?.syntax.uses.find(({ root }) => root === name);
  return new Refusal(
    `reaches its own first instance through ${name ?? holder.trail.name}`,
    use ? { code: holder.code!, offset: use.start } : holder.trail.site,
    "Each connection has a copy of its own: use `this`.",
  );
}
