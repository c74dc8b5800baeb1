/** What a copy throws is reported at the user's own line. */
import assert from "node:assert/strict";
import { CongestionControl } from "../runtime/policy/policy.ts";
import { describeThrow } from "../runtime/policy/serial/errors.ts";
import { revive } from "../runtime/policy/serial/revive.ts";
import { ACK, copy, marked, textOf } from "./fixtures/policy_serial/copy.ts";
import { Thrower } from "./fixtures/policy_serial/thrower.ts";

const THROWER = import.meta.resolve("./fixtures/policy_serial/thrower.ts");

async function failure(action: () => unknown): Promise<ReturnType<typeof describeThrow>> {
  try {
    await action();
  } catch (thrown) {
    return describeThrow(thrown);
  }
  assert.fail("nothing was thrown");
}

const MARKS = "first joined template arrow option overloaded getter initializer constructor native string";
for (const mark of MARKS.split(" ")) {
  Deno.test(`the exact line: ${mark}`, async () => {
    const made = await copy(new Thrower(mark));
    assert.equal((await failure(() => made.onAck(ACK))).location, marked(THROWER, mark));
  });
}

Deno.test("the exact line: an asynchronous arrow function", async () => {
  const made = await copy(new Thrower(""));
  assert.equal((await failure(() => made.later(1))).location, marked(THROWER, "async"));
});

Deno.test("the stack has the user's frames, in each file, and no more", async () => {
  const made = await copy(new Thrower("helper"));
  const location = marked(import.meta.resolve("./fixtures/policy_serial/helpers.ts"), "helper");
  assert.deepEqual(await failure(() => made.onAck(ACK)), {
    message: "2 is too much",
    stack: `RangeError: 2 is too much\n    at check (${location})\n    at Thrower.onAck (${marked(THROWER, "caller")})`,
    location,
  });
});

Deno.test("an error from Weft's own class is placed at the user's call", async () => {
  class Early extends CongestionControl {
    override onAck() {
      this.window = this.connection.chunk; // @early
    }
  }
  const unattached = revive(JSON.parse(await textOf(new Early())))();
  const { message, location } = await failure(() => unattached.onAck(ACK));
  assert.match(message, /^Early used this\.connection before/);
  assert.equal(location, marked(import.meta.url, "early"));
});

Deno.test("what no copy threw has no location", () => {
  const error = new Error("elsewhere");
  assert.deepEqual(describeThrow(error), { message: "elsewhere", stack: error.stack });
  assert.deepEqual(describeThrow({ code: 1 }), { message: "{ code: 1 }", stack: "{ code: 1 }" });
});
