/** Turns the sources of a serial form back into classes and functions. */
import { noteThrow, register } from "./errors.ts";
import type { SerialClass, SerialCode, SerialFunction, Span } from "./form.ts";
import { writable } from "./freeze.ts";
import { type Edit, splice } from "./splice.ts";

export type Class = new () => object;
/** Evaluates code in some scope. */
export type Scope = (code: string) => unknown;
/** Gives code the values of its captures, in their order. This is a second step because captures may form cycles. */
export type Bind = (values: unknown[]) => void;

export const globalScope: Scope = (code) => (0, eval)(code);

/** What rewritten code knows as `$weft`. */
const runtime = { blank: false, noteThrow, writable };

/** An instance with its private fields in place, made without running the user's constructor or initialisers. */
export function blank(type: Class): object {
  runtime.blank = true;
  try {
    return new type();
  } finally {
    runtime.blank = false;
  }
}

/** `guard` is for forms in which a captured object has private fields. `inside` sees the class's private names. */
export function defineClass(
  item: SerialClass,
  { base, keys, guard }: { base: unknown; keys: unknown[]; guard: boolean },
): { type: Class; bind: Bind; inside: Scope } {
  const { spans = {}, source } = item;
  const edits: Edit[] = [
    ...(spans.base ?? []).map((span): Edit => [...span, " $weftBase"]),
    ...(spans.keys ?? []).map((span, i): Edit => [...span, `$weftKeys[${i}]`]),
    ...wrap(spans.initializers, "$weft.blank ? void 0 : ("),
  ];
  if (spans.construct) {
    // The constructor becomes an arrow function inside a new one, so that not even its default arguments run.
    const [[start, middle], [, end]] = spans.construct;
    const skip = `if ($weft.blank) { ${spans.base ? "super();" : ""} return; }`;
    edits.push([start, start, `(...$weftArgs) { ${skip} return (`], [middle, middle, " =>"]);
    edits.push([end, end, ")(...$weftArgs); }"]);
  }
  const last = source.length - 1;
  if (source.includes("#")) edits.push([last, last, ";static { $weftInside = ($weftCode) => eval($weftCode); }"]);

  const code = generate(item, edits, guard, "$weftBase, $weftKeys, $weftInside", named(item));
  const [type, bind, inside] = (globalScope(code) as Maker).make(runtime, base, keys, globalScope);
  return { type: type as Class, bind, inside };
}

/** Returns a maker of closures. `parent` is where `super` looks. */
export function defineFunction(
  item: SerialFunction,
  { scope, parent, guard }: { scope: Scope; parent?: object; guard: boolean },
): (self: unknown) => [unknown, Bind, ...unknown[]] {
  const maker = scope(generate(item, [], guard, "$weftInside", item.method ? ["{", "}"] : named(item))) as Maker;
  if (parent) Object.setPrototypeOf(maker, parent);
  const { make } = maker;
  if (!item.method) return (self) => make.call(self, runtime);
  return () => {
    const [holder, bind] = make(runtime);
    const { value, get, set } = Object.getOwnPropertyDescriptor(holder, Reflect.ownKeys(holder as object)[0])!;
    return [value ?? get ?? set, bind];
  };
}

interface Maker {
  make(...args: unknown[]): [unknown, Bind, Scope];
}

/** An anonymous function or class takes the name of the property that it is written in. */
function named({ name }: SerialCode): [string, string] {
  const key = `[${JSON.stringify(name)}]`;
  return [`{ ${key}: `, `}${key}`];
}

function wrap(spans: Span[] = [], opening: string): Edit[] {
  return spans.flatMap(([start, end]): Edit[] => [[start, start, opening], [end, end, ")"]]);
}

function generate(item: SerialCode, edits: Edit[], guard: boolean, parameters: string, around: [string, string]) {
  const { text, move } = splice(item.source, [
    ...edits,
    ...wrap(item.spans?.throws, " $weft.noteThrow("),
    ...wrap(guard ? item.spans?.privateWrites : [], "$weft.writable("),
  ]);
  const names = Object.keys(item.captures);
  const declarations = names.map((name) => `let ${name}; `).join("");
  const bind = `($weftValues) => { ${names.map((name, i) => `${name} = $weftValues[${i}]; `).join("")}}`;
  const head = `"use strict"; ({ make($weft, ${parameters}) { ${declarations}return [${around[0]}`;
  return register({
    code: `${head}${text}${around[1]}, ${bind}, $weftInside]; } })`,
    file: item.file,
    marks: item.lines.split(" ").map((mark) => {
      const [offset, line] = mark.split(":").map(Number);
      return [head.length + move(offset), line];
    }),
  });
}
