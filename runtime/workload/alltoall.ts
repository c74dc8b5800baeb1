import { type Expression, rank } from "./expression.ts";
import { input, output, type Program } from "./program.ts";
import { type Alltoall, coldSize, type Parts, type Setting, stagingLimit } from "./workload.ts";

/** Every block goes straight to its rank, all at once. Each rank starts with its neighbour, so none is mobbed. */
export function alltoallParts(
  program: Program,
  { size, inPlace, recordFlows }: Alltoall,
  { ranks, limit }: Setting,
): Parts {
  const block = size / ranks;
  const blockOf = (buffer: number, peer: Expression) => ({
    buffer,
    offset: peer.times(block),
    size: block,
    cold: Number(size >= coldSize),
  });
  const eachPeer = (direction: number, body: (peer: Expression) => void) =>
    program.loop(1, ranks, (step) => body(program.let(step.times(direction).plus(rank).mod(ranks))));
  // In place, a block is overwritten while it is being sent, so it goes as a copy.
  const staged = inPlace || block <= stagingLimit;

  return {
    buffers: { input: inPlace ? 0 : size, output: size, staging: staged ? size * (block <= stagingLimit ? 4 : 1) : 0 },
    inPlace,
    bytes: size,
    busFactor: (ranks - 1) / ranks,
    flowCount: recordFlows ? ranks * (ranks - 1) : 0,
    connect: () => eachPeer(1, (peer) => (program.connect({ peer }), program.accept({ peer }))),
    run(): void {
      const options = { staged: Number(staged), flow: recordFlows ? 0 : -1 };
      eachPeer(1, (peer) => program.send(blockOf(inPlace ? output : input, peer), { peer }, options));
      eachPeer(-1, (peer) => program.receive(blockOf(output, peer), { peer }));
      // Copying its own block fills a wait: for the links, or else for the last acknowledgement.
      if (limit === "memory" && !staged) program.waitReceives();
      if (!inPlace) program.copy(blockOf(output, rank), blockOf(input, rank));
      program.waitReceives();
      program.waitSends();
    },
    check: () =>
      program.loop(0, ranks, (from) => program.expect(blockOf(output, from), { from, offset: rank.times(block) })),
  };
}
