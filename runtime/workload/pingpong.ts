import { rank } from "./expression.ts";
import { input, output, type Program } from "./program.ts";
import { type Parts, type Pingpong, stagingLimit } from "./workload.ts";

/** One message goes there, and its bytes come back. An iteration is the whole round trip. */
export function pingpongParts(program: Program, { size, src, dst }: Pingpong): Parts {
  const plays = rank.is(src).plus(rank.is(dst));
  const other = { peer: rank.is(src).choose(dst, src) };
  const staged = Number(size <= stagingLimit);
  const ball = { buffer: output, size };

  return {
    buffers: { input: rank.is(src).times(size), output: plays.times(size), staging: staged * 4 * size },
    memory: { total: 3 * size, most: 2 * size },
    bytes: 2 * size,
    connect: () => program.when(plays, () => (program.connect(other), program.accept(other))),
    run: () =>
      program.when(plays, () => {
        program.when(rank.is(src), () => program.send({ buffer: input, size }, other, { staged }));
        program.receive(ball, other);
        program.waitReceives();
        program.when(rank.is(dst), () => program.send(ball, other, { staged }));
        program.waitSends();
      }),
    check: () => program.when(plays, () => program.expect(ball, { from: src })),
  };
}
