/** Refuses a misspelt hook, which would otherwise be a method that nothing calls. */
import { editDistance } from "../../suggest.ts";
import { library } from "../library.ts";
import { LoadBalancer, Policy } from "../policy.ts";
import { type Entry, lineage, Refusal } from "./entry.ts";

const HOOKS = new Set(
  Object.values(library).flatMap(({ prototype }) => Object.getOwnPropertyNames(prototype))
    .filter((name) => /^on[A-Z]/.test(name)),
).add("pick");

export function checkHooks(entries: Map<unknown, Entry>): void {
  const sources = [...entries.values()].flatMap(({ code }) => code?.syntax ?? []);
  for (const entry of sources.length > 0 ? entries.values() : []) {
    const policy = entry.value;
    if (!(policy instanceof Policy)) continue;
    const hooks = [...HOOKS].filter((hook) => hook in policy || hook === "pick" && policy instanceof LoadBalancer);

    for (const { code } of lineage(entry, entries)) {
      const { members } = code!.syntax;
      for (const { kind, key, span, static: isStatic } of members) {
        if (key === null || isStatic || HOOKS.has(key) || sources.some(({ mentions }) => mentions.has(key))) continue;
        if (kind !== "method" && typeof entry.properties.get(key)?.value !== "function") continue;
        // Beside the hook itself, a like name is an old version or a helper.
        const meant = hooks.find((hook) => isSlip(key, hook) && !members.some((member) => member.key === hook));
        if (!meant) continue;
        throw new Refusal(
          `has ${key}(), which nothing calls`,
          { code: code!, offset: span[0] },
          `Did you mean ${meant}()?`,
        );
      }
    }
  }
}

function isSlip(name: string, hook: string): boolean {
  const [a, b] = [name.toLowerCase().replaceAll("_", ""), hook.toLowerCase()];
  return a[0] === b[0] && editDistance(a, b) <= (a.startsWith("on") ? 2 : 1);
}
