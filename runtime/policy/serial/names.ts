/** What exists on every rank, and so travels as a name: Weft's classes and the standard globals. */
import { library } from "../library.ts";
import type { Value } from "./form.ts";

/** Standard globals are not enumerable, apart from these. What a notebook cell or a script adds is. */
const ENUMERABLE = new Set(
  ("Deno queueMicrotask atob btoa createImageBitmap clearInterval clearTimeout caches crypto fetch EventSource " +
    "performance process setImmediate clearImmediate Buffer global reportError setInterval setTimeout " +
    "structuredClone self navigator alert confirm prompt localStorage sessionStorage close postMessage").split(" "),
);

export function isUsersGlobal(name: string): boolean {
  return Object.prototype.propertyIsEnumerable.call(globalThis, name) && !ENUMERABLE.has(name);
}

const libraryNames = new Map<unknown, string>(Object.entries(library).map(([name, type]) => [type, name]));

export function isLibrary(value: unknown): boolean {
  return libraryNames.has(value);
}

const HOLDERS = "globalThis Math Number Object Array String Date JSON Reflect Symbol console performance crypto Deno";
let members: Map<unknown, string> | undefined;

/** For `const { min } = Math`, or `new Mine({ shape: Math.sqrt })`. */
function findMembers(): Map<unknown, string> {
  const found = new Map<unknown, string>([[Deno.env, "Deno.env"]]);
  for (const name of HOLDERS.split(" ")) {
    const holder = Reflect.get(globalThis, name);
    found.set(holder, name);
    if (holder === globalThis) continue;
    for (const key of Object.getOwnPropertyNames(holder)) {
      const { value } = Object.getOwnPropertyDescriptor(holder, key)!;
      if (typeof value === "function" || typeof value === "symbol") found.set(value, `${name}.${key}`);
    }
  }
  return found;
}

export function nameOf(value: object | symbol): Value | undefined {
  if (libraryNames.has(value)) return { library: libraryNames.get(value)! };
  if (typeof value === "symbol" && Symbol.keyFor(value) !== undefined) return { symbol: Symbol.keyFor(value)! };
  if (typeof value === "function") {
    const name = Object.getOwnPropertyDescriptor(value, "name")?.value;
    if (typeof name === "string" && !isUsersGlobal(name) && Reflect.get(globalThis, name) === value) {
      return { global: name };
    }
  } else if (Array.isArray(value) || ArrayBuffer.isView(value) || isLibrary(value.constructor)) {
    return undefined; // A built-in policy need not wait for the table.
  }
  const global = (members ??= findMembers()).get(value);
  return global === undefined ? undefined : { global };
}
