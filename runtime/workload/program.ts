/** Writes a schedule: one compact program, of loops over steps, that every rank runs. */
import { constants, type Enumerated, numberOf } from "../../ffi/layout.ts";
import { code, Expression, of, type Value } from "./expression.ts";

export const input: number = numberOf("buffer", "input");
export const output: number = numberOf("buffer", "output");
export const scratch: number = numberOf("buffer", "scratch");
export const staging: number = numberOf("buffer", "staging");

/** A place in one of a rank's buffers. */
export interface Place {
  buffer: Value;
  /** @default 0 */
  offset?: Value;
}

export interface Range extends Place {
  size: Value;
  /** 1 if what is copied or received here will not be read soon, and so should bypass the cache. */
  cold?: Value;
}

export interface Route {
  peer: Value;
  /** Tells apart the connections between two ranks. @default 0 */
  channel?: Value;
}

export interface SendOptions {
  /** Sends a copy, so that the range is free at once and `waitSends` does not wait for it. */
  staged?: Value;
  /** Records the message as a flow, under this number. */
  flow?: Value;
}

const words = ({ buffer, offset = 0, size }: Range): Value[] => [buffer, offset, size];

export class Program {
  readonly #code: number[] = [];
  #variables = 0;

  finish(): Float64Array<ArrayBuffer> {
    return new Float64Array(this.#code);
  }

  /** Writes a part that can be run on its own, and returns where it begins. */
  section(body: () => void): number {
    const entry = this.#code.length;
    this.#scope(body);
    this.#step("end");
    return entry;
  }

  /** Stores whole numbers in the program, and returns the way to look one up. Use it outside any section. */
  table(values: Iterable<number>): (index: Value) => Expression {
    const base = this.#code.length;
    for (const value of values) this.#code.push(value);
    return (index) => {
      const { words, depth } = of(index).plus(base);
      return new Expression([...words, code("table")], depth);
    };
  }

  /** Evaluates once, for use until the enclosing block ends. */
  let(value: Value): Expression {
    const variable = this.#variables++;
    if (variable >= constants.variables) {
      throw new RangeError(`A schedule has at most ${constants.variables} variables.`);
    }
    this.#store(variable, value);
    return new Expression([code("load"), variable]);
  }

  when(condition: Value, body: () => void): void {
    this.#step("jumpIfZero", condition);
    const target = this.#code.push(0) - 1;
    this.#scope(body);
    this.#code[target] = this.#code.length;
  }

  /** Runs the body for each index from `from` up to, but without, `until`. */
  loop(from: Value, until: Value, body: (index: Expression) => void): void {
    this.#scope(() => {
      const variable = this.#variables;
      const index = this.let(from);
      const top = this.#code.length;
      this.when(index.below(until), () => {
        body(index);
        this.#store(variable, index.plus(1));
        this.#code.push(code("jump"), top);
      });
    });
  }

  allocate(buffer: number, size: Value): void {
    this.#step("allocate", buffer, size);
  }

  connect({ peer, channel = 0 }: Route): void {
    this.#step("connect", peer, channel);
  }

  accept({ peer, channel = 0 }: Route): void {
    this.#step("accept", peer, channel);
  }

  waitConnected(): void {
    this.#step("waitConnected");
  }

  send(range: Range, { peer, channel = 0 }: Route, { staged = 0, flow = -1 }: SendOptions = {}): void {
    this.#step("send", ...words(range), peer, channel, staged, flow);
  }

  /**
   * With `reduceWith`, the range gets the reduction of that place and the message, piece by piece. If the two are one
   * place, a placing driver writes the message to the scratch buffer first, at the offset `via`.
   */
  receive(range: Range, { peer, channel = 0 }: Route, reduceWith: Place & { via?: Value } = { buffer: -1 }): void {
    const { buffer, offset = 0, via = 0 } = reduceWith;
    this.#step("receive", ...words(range), peer, channel, buffer, offset, range.cold ?? 0, via);
  }

  /** Waits for all but the newest `remaining`. */
  waitSends(remaining: Value = 0): void {
    this.#step("waitSends", remaining);
  }

  /** Waits for every send, the staged ones too. */
  drain(): void {
    this.#step("waitSends", -1);
  }

  /** Waits for all but the newest `remaining`. */
  waitReceives(remaining: Value = 0): void {
    this.#step("waitReceives", remaining);
  }

  copy(to: Range, from: Place): void {
    this.#step("copy", ...words(to), from.buffer, from.offset ?? 0, to.cold ?? 0);
  }

  reduce(into: Range, from: Place): void {
    this.#step("reduce", ...words(into), from.buffer, from.offset ?? 0);
  }

  /** Waits, while messages move on. */
  compute(picoseconds: Value): void {
    this.#step("compute", picoseconds);
  }

  /** Waits until that long after the timed part began. */
  until(picoseconds: Value): void {
    this.#step("until", picoseconds);
  }

  timed(body: () => void): void {
    this.#step("start");
    this.#scope(body);
    this.#step("stop");
  }

  /** Writes this rank's input for this iteration. */
  fill(range: Range): void {
    this.#step("fill", ...words(range));
  }

  poison(range: Range): void {
    this.#step("poison", ...words(range));
  }

  /** Counts the elements that are not the reduction of `ranks` inputs, from rank `from` on, at `offset` in those. */
  expect(range: Range, { from, ranks = 1, offset = 0 }: { from: Value; ranks?: Value; offset?: Value }): void {
    this.#step("expect", ...words(range), from, ranks, offset);
  }

  #store(variable: number, value: Value): void {
    this.#step("store", value);
    this.#code.push(variable);
  }

  #scope(body: () => void): void {
    const outer = this.#variables;
    body();
    this.#variables = outer;
  }

  #step(name: Enumerated<"code">, ...operands: Value[]): void {
    operands.map(of).forEach(({ words, depth }, below) => {
      if (below + depth > constants.stackDepth) {
        throw new RangeError("An expression in a schedule is nested too deeply.");
      }
      this.#code.push(...words);
    });
    this.#code.push(code(name));
  }
}
