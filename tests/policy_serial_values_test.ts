/** Field values survive the serial form, and copies share none of them. */
import assert from "node:assert/strict";
import * as fc from "npm:fast-check@5.0.1";
import { DelayWindow } from "../runtime/policy/builtin/delay_window.ts";
import { Policy } from "../runtime/policy/policy.ts";
import { copier, copy, textOf } from "./fixtures/policy_serial/copy.ts";

const holding = <T>(value: T) => Object.assign(new DelayWindow(), { value });

function objectsIn(value: unknown, found = new Set<unknown>()): Set<unknown> {
  if (typeof value !== "object" || value === null || found.has(value)) return found;
  found.add(value);
  const children = value instanceof Map ? [...value].flat() : value instanceof Set ? [...value] : Object.values(value);
  for (const child of children) objectsIn(child, found);
  return found;
}

const anything = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withNullPrototype: true,
  withSparseArray: true,
  withTypedArray: true,
  stringUnit: "binary",
});

Deno.test("any value survives in a public field", async () => {
  const survives = async (value: unknown) => {
    const make = await copier(holding(value));
    const [a, b] = [make().value, make().value];
    assert.deepEqual(a, value);
    assert.deepEqual(b, value);
    assert.ok(objectsIn(a).isDisjointFrom(objectsIn(b)));
  };
  await fc.assert(fc.asyncProperty(anything, survives), { seed: 1, numRuns: 500 });
});

Deno.test("any value survives in a private field", async () => {
  class Box extends Policy {
    #value;
    constructor(value: unknown) {
      super();
      this.#value = value;
    }
    get value() {
      return this.#value;
    }
  }
  const survives = async (value: unknown) => assert.deepEqual((await copy(new Box(value))).value, value);
  const examples: [unknown][] = [[-0], [NaN], [-Infinity], [undefined], [null], [2n ** 70n], [Symbol.for("a")]];
  await fc.assert(fc.asyncProperty(anything, survives), { seed: 2, numRuns: 100, examples });
});

Deno.test("any graph keeps its shape", async () => {
  const graphs = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 8 });
  const survives = async (edges: number[][]) => {
    const nodes = edges.map((): { to: unknown[] } => ({ to: [] }));
    edges.forEach((targets, i) => nodes[i].to = targets.map((target) => nodes[target % nodes.length]));
    const shape = (list: { to: unknown[] }[]) =>
      list.map(({ to }) => to.map((node) => (list as unknown[]).indexOf(node)));
    assert.deepEqual(shape((await copy(holding(nodes))).value), shape(nodes));
  };
  await fc.assert(fc.asyncProperty(graphs, survives), { seed: 3, numRuns: 100 });
});

Deno.test("a reference to the policy becomes one to the copy", async () => {
  const policy = holding(new Map<unknown, unknown>());
  policy.value.set(policy, policy.value);
  const made = await copy(policy);
  assert.equal(made.value.get(made), made.value);
});

Deno.test("views of one buffer still overlap", async () => {
  const all = new Uint8Array([1, 2, 3, 4]);
  const make = await copier(holding({ all, tail: all.subarray(2), view: new DataView(all.buffer, 1) }));
  const { value } = make();
  value.tail[0] = 9;
  assert.deepEqual([value.all[2], value.view.getUint8(1), make().value.all[2]], [9, 9, 3]);
});

Deno.test("odd keys and values", async () => {
  const value = {
    ...JSON.parse('{ "__proto__": { "ref": 0 }, "is": "NaN", "constructor": null, "a\\"]\\n": 1 }'),
    [Symbol.for("key")]: new BigInt64Array([-1n, 0n]),
    floats: new Float64Array([NaN, -0, 0]),
    pattern: /a/gi,
    lone: "\ud800",
  };
  assert.deepEqual((await copy(holding(value))).value, value);
});

Deno.test("a getter stays a getter, and does not run", async () => {
  const { value } = await copy(holding({
    n: 0,
    get next() {
      return ++this.n;
    },
  }));
  assert.deepEqual([value.next, value.next], [1, 2]);
});

Deno.test("large state", async () => {
  assert.ok((await textOf(holding(new Float64Array(1e6)))).length < 1000);
  let list: { next?: unknown } = {};
  for (let i = 0; i < 20_000; i++) list = { next: list };
  assert.equal(JSON.parse(await textOf(holding(list))).items.length, 20_002);
  let length = 0;
  for (let at = (await copy(holding(list))).value; at.next; at = at.next) length++;
  assert.equal(length, 20_000);
});
