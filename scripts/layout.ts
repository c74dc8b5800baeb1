/** Writes native/layout.h from ffi/layout.ts. */
import { constants, enumerations, layouts } from "../ffi/layout.ts";

const snake = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const upper = (...names: string[]): string => ["wf", ...names.map(snake)].join("_").toUpperCase();

export function layoutHeader(): string {
  return [
    "// Made from ffi/layout.ts by `deno task layout`. Do not edit.\n// clang-format off\n#pragma once",
    `enum {\n${Object.entries(constants).map(([name, value]) => `  ${upper(name)} = ${value},\n`).join("")}};`,
    ...Object.entries(enumerations).map(([name, members]) =>
      `typedef enum {\n${members.map((member) => `  ${upper(name, member)},\n`).join("")}  ${upper(name, "count")}\n` +
      `} wf_${snake(name)};`
    ),
    ...layouts.map(({ name, fields }) =>
      `typedef struct {\n${
        Object.entries(fields).map(([field, note]) => `  double ${snake(field)};${note && ` // ${note}`}\n`).join("")
      }} wf_${name};`
    ),
  ].join("\n\n") + "\n";
}

export const layoutHeaderUrl: URL = new URL("../native/layout.h", import.meta.url);

if (import.meta.main) await Deno.writeTextFile(layoutHeaderUrl, layoutHeader());
