/** A policy's one serial form. It is plain JSON, and every copy of the policy comes from it. */

export interface SerialPolicy {
  /** The name of the policy's class. */
  name: string;
  /** The policy, and then everything that it reaches. `{ ref: n }` stands for `items[n]`. */
  items: Item[];
}

/** What JSON holds exactly stands for itself. The rest is tagged. */
export type Value =
  | null
  | boolean
  | number
  | string
  | { is: "undefined" | "NaN" | "Infinity" | "-Infinity" | "-0" }
  | { bigint: string }
  /** `Symbol.for(name)`. */
  | { symbol: string }
  /** Like `"Math.min"`. */
  | { global: string }
  /** A key of `library`. */
  | { library: string }
  | { ref: number };

export type Item = Content & Properties & {
  /** One frozen value serves all copies: code, and whatever code has captured. Other items are made for each copy. */
  shared?: true;
};

export type Content =
  /** A record, or an instance. `class` is null for a record without a prototype. */
  | { kind: "object"; class?: Value }
  | { kind: "array"; class?: Value; values: Value[]; holes?: number[] }
  | { kind: "set"; class?: Value; values: Value[] }
  | { kind: "map"; class?: Value; entries: [Value, Value][] }
  /** A typed array that is alone in its buffer. `values` stops where the final zeros start. */
  | { kind: "numbers"; type: string; length: number; values: Value[] }
  /** Any other typed array, or a DataView. */
  | { kind: "view"; type: string; buffer: Value; offset: number; length: number }
  | { kind: "buffer"; bytes: number[] }
  | { kind: "date"; time: Value }
  | { kind: "regexp"; source: string; flags: string }
  | { kind: "symbol"; description?: string }
  /** A method used as a value, as in `this.phase = this.slowStart`. */
  | { kind: "method"; class: Value; key: Value; static?: true }
  | SerialFunction
  | SerialClass;

export interface Properties {
  /** Of a class, these are the static fields. */
  fields?: Record<string, Value>;
  /** Properties that are accessors, are not enumerable or have a symbol for a key. */
  unusual?: Property[];
  /** `class` declares the field, since a base class may have another with the same name. */
  privates?: { class: Value; name: string; value: Value }[];
}

export interface Property {
  key: Value;
  enumerable: boolean;
  value?: Value;
  get?: Value;
  set?: Value;
}

/** Offsets into `source`, with the end excluded. */
export type Span = [start: number, end: number];

export interface SerialCode {
  name: string;
  /** JavaScript: the user's source without its types. */
  source: string;
  /** The value of each free name in `source`. A name that is missing here is a global. */
  captures: Record<string, Value>;
  /** The user's file. For code without one this is like `<Aimd>`, and lines count from the start of the code. */
  file: string;
  /** Like `"0:12 31:14"`: from each offset on, `source` comes from that line of `file`. */
  lines: string;
  /** Places that `revive` rewrites, found here so that a rank needs no parser. */
  spans?: Spans;
}

export interface Spans {
  /** The expression after `extends`. It is not evaluated again: `base` holds its value. */
  base?: Span[];
  /** The computed keys of methods. Nor are these: `keys` holds their values. */
  keys?: Span[];
  /** The constructor's parameters, and then its body. */
  construct?: Span[];
  initializers?: Span[];
  /** The object in each write to a private field. */
  privateWrites?: Span[];
  /** What is thrown, where that may not be an Error. */
  throws?: Span[];
}

export interface SerialFunction extends SerialCode {
  kind: "function";
  /** The source is like `name() {}`, and is not an expression. */
  method?: true;
  /** What `this` means in an arrow function. */
  this?: Value;
  /** The class in which it was written, if it uses that class's `this`, `super` or private names. */
  within?: Value;
}

/**
 * The source has only the members that can run on a rank. Static initialisers never can. The constructor and the
 * initialisers of fields are there only if other code in the form can call `new` on the class.
 */
export interface SerialClass extends SerialCode {
  kind: "class";
  base?: Value;
  keys?: Value[];
  /** What was put on the prototype after the class was defined. */
  added?: Property[];
}
