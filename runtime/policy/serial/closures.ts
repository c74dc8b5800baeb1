/**
 * Ties each function to the class in which it was written, and each arrow function to its `this`.
 *
 * The inspector does not show an arrow function's `this`. It has to be an instance of that class, and is taken to be
 * the one that holds the function.
 */
import { type Entry, lineage, Refusal, usesIn } from "./entry.ts";
import type { Reach } from "./reach.ts";

export async function tieClosures(reach: Reach): Promise<void> {
  const { entries } = reach;
  // Tying may find more entries, which this loop then visits too.
  for (const entry of entries.values()) {
    if (entry.kind !== "function") continue;
    const code = entry.code!;
    const { kind, outerPrivates, usesSuper } = code.syntax;
    const thisUses = usesIn(code).filter(({ root }) => root === "this");
    const site = { code, offset: thisUses[0]?.start ?? 0 };
    const refuse = (problem: string, advice: string) =>
      new Refusal(`uses ${entry.trail.name}, ${problem}`, site, advice);

    if (kind === "arrow" && thisUses.length > 0) {
      const owners = [...entries.values()].flatMap((self) => {
        const classes = self.kind === "class" ? [self] : self.kind === "method" ? [] : lineage(self, entries);
        const within = classes.find((type) => memberAround(entry, type)?.static === (self.kind === "class"));
        return within ? [{ self, within }] : [];
      });
      const owner = chooseOwner(entry, owners);
      if (!owner) {
        throw refuse(
          "an arrow function whose `this` is not one known object of the policy",
          "Pass the object itself and call its method, or copy what the function needs into constants.",
        );
      }
      Object.assign(entry, owner);
      if (owner.self.kind === "class") reach.followThis(owner.self, code);
      await reach.settle();
    } else if (usesSuper) {
      throw refuse("a method that uses `super` away from its class", "Call it on its object, or use a class mixin.");
    } else if (outerPrivates.length > 0) {
      entry.within = [...entries.values()].find((type) => type.kind === "class" && encloses(type, entry));
    }

    const declared = entry.within?.code?.syntax.members.map(({ key }) => key) ?? [];
    const missing = outerPrivates.find((name) => !declared.includes(name));
    if (missing) {
      throw refuse(`which uses ${missing} of a class that is not part of the policy`, "Make that member public.");
    }
  }

  for (const { kind, code, trail } of entries.values()) {
    const [name] = kind === "class" ? code!.syntax.outerPrivates : [];
    if (!name) continue;
    const problem = `uses ${trail.name}, which uses ${name} of the class around it`;
    throw new Refusal(problem, { code: code!, offset: 0 }, "Make that member public.");
  }
}

/** The candidate with the arrow function in a field; or else the nearest on the way to it; or else the only one. */
function chooseOwner<T extends { self: Entry }>(arrow: Entry, candidates: T[]): T | undefined {
  const holders = candidates.filter(({ self }) => holds(self, arrow));
  if (holders.length > 0) return holders.length === 1 ? holders[0] : undefined;
  for (let at = arrow.trail.holder; at; at = at.trail.holder) {
    const nearest = candidates.find(({ self }) => self === at);
    if (nearest) return nearest;
  }
  return candidates.length === 1 ? candidates[0] : undefined;
}

function holds(holder: Entry, { value }: Entry): boolean {
  return [...holder.properties.values(), ...holder.privates].some((field) => field.value === value);
}

function encloses({ code: outer }: Entry, { code: inner }: Entry): boolean {
  const row = inner!.lines.firstLine - outer!.lines.firstLine;
  return outer!.position.scriptId === inner!.position.scriptId && row >= 0 &&
    row <= outer!.lines.rowAt(Infinity) && outer!.syntax.text.includes(inner!.syntax.text);
}

function memberAround(arrow: Entry, type: Entry) {
  if (!encloses(type, arrow)) return undefined;
  const { syntax, lines } = type.code!;
  return syntax.inner.find(({ span }) =>
    syntax.text.slice(...span) === arrow.code!.syntax.text &&
    lines.firstLine + lines.rowAt(span[0]) === arrow.code!.lines.firstLine
  )?.member;
}
