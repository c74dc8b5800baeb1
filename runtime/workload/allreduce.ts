import { KiB } from "../units.ts";
import { type Expression, rank, type Value } from "./expression.ts";
import { input, output, type Program } from "./program.ts";
import { type Allreduce, coldSize, type Parts, type Setting, stagingLimit } from "./workload.ts";

type Algorithm = Pick<Parts, "connect" | "run"> & { staged: number; scratch: number; messages: number };

export function defaultAllreduce(size: number, ranks: number): Allreduce["algorithm"] {
  return size <= (ranks <= 2 ? 512 : 64) * KiB ? "recursiveDoubling" : "ring";
}

export function allreduceParts(program: Program, workload: Allreduce, setting: Setting): Parts {
  const { size, inPlace } = workload;
  const { ranks } = setting;
  const write = ranks === 1 ? alone : workload.algorithm === "ring" ? ring : recursiveDoubling;
  const { connect, run, staged, scratch, messages } = write(program, workload, setting);
  return {
    buffers: { input: inPlace ? 0 : size, output: size, scratch: setting.placing ? scratch : 0, staging: staged },
    inPlace,
    bytes: size,
    busFactor: 2 * (ranks - 1) / ranks,
    flowCount: workload.recordFlows ? messages : 0,
    connect,
    run,
    check: () => program.expect({ buffer: output, size }, { from: 0, ranks }),
  };
}

function alone(program: Program, { size, inPlace }: Allreduce): Algorithm {
  const run = () => inPlace || program.copy({ buffer: output, size }, { buffer: input });
  return { connect() {}, run, staged: 0, scratch: 0, messages: 0 };
}

/**
 * The fewest rounds: each rank swaps its whole running total with a partner twice as far away as the last. Ranks beyond
 * a power of two hand their input to another first, and get the result from it.
 */
function recursiveDoubling(program: Program, { size, inPlace, recordFlows }: Allreduce, { ranks }: Setting): Algorithm {
  const rounds = Math.floor(Math.log2(ranks));
  const core = 2 ** rounds;
  const partners = Array.from({ length: rounds }, (_, round) => ({ peer: rank.xor(2 ** round) }));
  const twin = { peer: rank.xor(core) };
  const [inCore, hasTwin] = [rank.below(core), twin.peer.below(ranks)];
  const first = inPlace ? output : input;
  const total = { buffer: output, size };
  const small = size <= stagingLimit;
  const flow = recordFlows ? 0 : -1;

  function connect(): void {
    const link = (route: { peer: Value }) => (program.connect(route), program.accept(route));
    program.when(hasTwin, () => link(twin));
    program.when(inCore, () => partners.forEach(link));
  }

  function run(): void {
    program.when(inCore.is(0), () => {
      // The result cannot come back before all of the input has arrived, so it may overwrite it.
      program.send({ buffer: first, size }, twin, { staged: Number(small), flow });
      program.receive(total, twin);
    });
    program.when(inCore, () => {
      program.when(hasTwin, () => program.receive(total, twin, { buffer: first }));
      partners.forEach((partner, round) => {
        const buffer = program.let(round ? output : hasTwin.choose(output, first));
        program.waitReceives();
        // The total changes while it is being sent, so it goes as a copy.
        program.send({ buffer, size }, partner, { staged: small ? 1 : buffer.is(output), flow });
        program.receive(total, partner, { buffer });
      });
      program.waitReceives();
      program.when(hasTwin, () => program.send(total, twin, { staged: Number(small), flow }));
    });
    program.waitReceives();
    program.waitSends();
  }

  const staged = small ? 4 * (rounds + 1) * size : ranks === 2 && !inPlace ? 0 : 2 * size + 1;
  return {
    connect,
    run,
    staged,
    scratch: ranks === 2 && !inPlace ? 0 : size,
    messages: core * rounds + 2 * (ranks - core),
  };
}

const ringPiece = 256 * KiB;

/**
 * Pieces in flight from each rank. A deep pipeline keeps links busy while one piece waits for a retransmission. A shallow
 * one stays in the cache, which matters more where no link is slower than memory.
 */
const ringDepth = { links: 32, memory: 8 };

/**
 * The fewest bytes: each piece goes round once to be reduced, and once more to be shared. A few blocks, of one piece for
 * each rank, go all the way before the next ones start, so a piece is still in the cache when it is sent on.
 */
function ring(
  program: Program,
  { size, inPlace, recordFlows }: Allreduce,
  { ranks, chunk, limit, placing }: Setting,
): Algorithm {
  const share = size / ranks;
  const wanted = Math.max(
    1,
    Math.min(ringDepth[limit], Math.floor(share / (2 * chunk))),
    Math.round(share / ringPiece),
  );
  const groups = Math.ceil(wanted / ringDepth[limit]);
  const depth = Math.ceil(wanted / groups);
  const pieces = groups * depth * ranks;
  // Where there are several blocks, pieces are whole chunks, as a short chunk costs almost as much as a full one.
  const unit = wanted > 1 && size >= pieces * chunk ? chunk : 64;
  const units = Math.ceil(size / unit);
  const steps = 2 * (ranks - 1);
  const messages = groups * steps * depth;
  const lookahead = Math.min(messages, (placing && inPlace ? 2 : 4) * depth);
  // In place, each message that is under way lands in a slot of its own.
  const [slots, slot] = [Math.min(messages, lookahead + depth), Math.ceil(units / pieces) * unit];
  const [next, previous] = [{ peer: rank.plus(1).mod(ranks) }, { peer: rank.minus(1).mod(ranks) }];
  const first = inPlace ? output : input;
  const isLarge = Number(size >= coldSize && !inPlace);
  const small = share <= stagingLimit;

  /** The step of a message, and its range, as the rank `behind` places back sends it. */
  function locate(message: Expression, behind: number): { step: Expression; offset: Value; size: Value } {
    const step = program.let(message.over(depth).mod(steps));
    const block = message.over(depth * steps).times(depth).plus(message.mod(depth));
    const piece = program.let(block.times(ranks).plus(rank.minus(behind).minus(step).mod(ranks)));
    const edge = (piece: Expression) => piece.times(units).over(pieces).times(unit).min(size);
    const offset = program.let(edge(piece));
    return { step, offset, size: edge(piece.plus(1)).minus(offset) };
  }

  function receive(message: Expression): void {
    const { step, offset, size } = locate(message, 1);
    program.receive({ buffer: output, offset, size, cold: step.is(steps - 1).times(isLarge) }, previous, {
      buffer: step.below(ranks - 1).choose(first, -1),
      offset,
      via: message.mod(slots).times(slot),
    });
  }

  function run(): void {
    program.loop(0, lookahead, receive);
    program.loop(0, messages, (message) => {
      // Each message passes on what came `depth` messages earlier.
      program.waitReceives(message.plus(lookahead).min(messages).minus(message).plus(depth - 1));
      const { step, offset, size } = locate(message, 0);
      const range = { buffer: step.is(0).choose(first, output), offset, size };
      program.send(range, next, { staged: Number(small), flow: recordFlows ? 0 : -1 });
      program.when(message.below(messages - lookahead), () => receive(message.plus(lookahead)));
    });
    program.waitReceives();
    program.waitSends();
  }

  const connect = () => (program.connect(next), program.accept(previous));
  return {
    connect,
    run,
    staged: small ? 8 * (size + unit * ranks) : 0,
    scratch: inPlace ? slots * slot : 0,
    messages: messages * ranks,
  };
}
