/** Whole-number expressions that a rank evaluates as it runs its schedule. */
import { type Enumerated, numberOf } from "../../ffi/layout.ts";

export type Value = Expression | number;

export const code = (name: Enumerated<"code">): number => numberOf("code", name);

export class Expression {
  /** `words` leave the value on the stack, and need `depth` entries of it meanwhile. */
  constructor(readonly words: number[], readonly depth: number = 1) {}

  #with(operator: Enumerated<"code">, other: Value): Expression {
    const { words, depth } = of(other);
    return new Expression([...this.words, ...words, code(operator)], Math.max(this.depth, 1 + depth));
  }

  plus = (other: Value): Expression => this.#with("add", other);
  minus = (other: Value): Expression => this.#with("sub", other);
  times = (other: Value): Expression => this.#with("mul", other);
  /** Rounds down. */
  over = (other: Value): Expression => this.#with("div", other);
  /** Never negative. */
  mod = (other: Value): Expression => this.#with("mod", other);
  min = (other: Value): Expression => this.#with("min", other);
  max = (other: Value): Expression => this.#with("max", other);
  xor = (other: Value): Expression => this.#with("xor", other);
  /** 1 or 0. */
  below = (other: Value): Expression => this.#with("less", other);
  is = (other: Value): Expression => this.#with("equal", other);
  /** For a condition, which is 1 or 0. */
  choose = (yes: Value, no: Value): Expression => of(yes).minus(no).times(this).plus(no);
}

export function of(value: Value): Expression {
  return typeof value === "number" ? new Expression([code("constant"), value]) : value;
}

export const rank: Expression = new Expression([code("rank")]);
