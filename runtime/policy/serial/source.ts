/** Cuts a function or class down to the source that travels. */
import type { Entry } from "./entry.ts";
import type { SerialCode, Span, Spans } from "./form.ts";
import { type Edit, splice } from "./splice.ts";

/** `keys` has the value of each span in `spans.keys`. */
export function keptSource(entry: Entry): Omit<SerialCode, "captures"> & { keys: PropertyKey[] } {
  const { syntax, file, lines } = entry.code!;
  const { text, members } = syntax;
  const ownName = Object.getOwnPropertyDescriptor(entry.value, "name")?.value;
  const name = typeof ownName === "string" ? ownName : syntax.ownName ?? "";
  const kept = members.filter((member) => entry.kept.has(member));

  const edits: Edit[] = [];
  // A method's key could need a name that is not captured.
  if (syntax.key && text[syntax.key[0]] === "[") edits.push([...syntax.key, JSON.stringify(name)]);
  members.forEach((member, i) => {
    if (entry.kept.has(member)) return;
    const [start, end] = member.span;
    // Private names must stay declared. Anything else goes with the comments and the space above it.
    if (member.key?.[0] === "#") {
      const paired = members.some((other, j) => other.key === member.key && (j < i || entry.kept.has(other)));
      edits.push([start, end, paired ? "" : `${member.static ? "static " : ""}${member.key};`]);
    } else edits.push([members[i - 1]?.span[1] ?? text.slice(0, start).trimEnd().length, end, ""]);
  });
  const { text: source, move } = splice(text, edits);

  const ranges: Span[] = entry.kind === "class" ? kept.map(({ span }) => span) : [[0, text.length]];
  const isKept = ([start, end]: Span) => ranges.some((range) => start >= range[0] && end <= range[1]);
  const computed = kept.filter(({ key }) => key === null);
  const { value, body } = kept.find(({ kind }) => kind === "constructor") ?? {};
  const found: Required<Spans> = {
    base: syntax.base ? [syntax.base] : [],
    keys: computed.map(({ keySpan }) => keySpan),
    construct: value && body ? [[value[0], text.lastIndexOf(")", body[0]) + 1], body] : [],
    initializers: kept.flatMap(({ kind, value }) => kind === "field" && value ? [value] : []),
    privateWrites: syntax.privateWrites.filter(isKept),
    throws: syntax.throws.filter(isKept),
  };
  const spans = Object.entries(found).filter(([, list]) => list.length > 0)
    .map(([key, list]) => [key, list.map((span) => span.map(move))]);

  const marks = [[0, lines.lineAt(0)], ...ranges.flatMap((range) => lines.marks(...range))];
  return {
    name,
    source,
    file,
    lines: marks.filter(([, line], i) => line !== marks[i - 1]?.[1]).map(([at, line]) => `${move(at)}:${line}`).join(
      " ",
    ),
    ...spans.length > 0 && { spans: Object.fromEntries(spans) },
    keys: computed.map((member) => entry.keys.get(member)!),
  };
}
