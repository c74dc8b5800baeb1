/** `stream`, `permutation` and `incast`: some ranks each send a run of equal messages to one other. */
import { Random } from "../random.ts";
import { MiB } from "../units.ts";
import { type Expression, of, rank, type Value } from "./expression.ts";
import { input, output, type Program } from "./program.ts";
import type { Parts, Setting, Streams } from "./workload.ts";

/** Beyond this much, a checked receiver reuses its buffer, and the last message in each place is checked. */
const checkedBytes = 256 * MiB;

/** For each rank, the rank that it sends to, or -1. */
function targetsOf(workload: Streams, { ranks, seed }: Setting): number[] {
  const each = (target: (rank: number) => number) => Array.from({ length: ranks }, (_, rank) => target(rank));
  if (workload.kind === "stream") return each((rank) => rank === workload.src ? workload.dst : -1);
  if (workload.kind === "incast") return each((rank) => rank >= 1 && rank <= workload.senders ? 0 : -1);
  // Sattolo's shuffle gives one cycle, so no rank draws itself.
  const random = new Random(seed);
  const targets = each((rank) => rank);
  for (let i = ranks - 1; i > 0; i--) {
    const j = Math.floor(random.next() * i);
    [targets[i], targets[j]] = [targets[j], targets[i]];
  }
  return targets;
}

export function streamsParts(program: Program, workload: Streams, setting: Setting): Parts {
  const { size, messages, inflight } = workload;
  const targets = targetsOf(workload, setting);
  const senders = targets.filter((target) => target >= 0).length;
  const fanIn = workload.kind === "incast" ? senders : 1;
  // A receiver's senders are consecutive ranks, so the first one names them all.
  const firstSources = targets.map(() => -1);
  targets.forEach((target, source) => target >= 0 && firstSources[target] < 0 && (firstSources[target] = source));
  const route = { peer: program.table(targets)(rank) };
  const firstSource = program.table(firstSources)(rank);
  const [sends, receives] = [of(-1).below(route.peer), of(-1).below(firstSource)];

  const slots = Math.min(
    messages,
    Math.max(inflight, setting.check ? Math.floor(checkedBytes / fanIn / (size || 1)) : 0),
  );
  const slotOf = (sender: Expression, message: Expression) => {
    return { buffer: output, offset: sender.times(slots).plus(message.mod(slots)).times(size), size };
  };
  // Messages start at different places in the input, so that none can pass for the one that it overwrites.
  const sourceOf = (message: Expression): Value => message.mod(2 * slots).times(8);
  const inputSize = size + 16 * slots;
  const eachSender = (body: (sender: Expression, peer: Value) => void) =>
    program.loop(0, receives.times(fanIn), (sender) => body(sender, firstSource.plus(sender)));

  return {
    buffers: { input: sends.times(inputSize), output: receives.times(fanIn * slots * size) },
    memory: { total: senders * (inputSize + slots * size), most: inputSize + fanIn * slots * size },
    bytes: fanIn * messages * size,
    flowCount: senders * messages,
    connect(): void {
      program.when(sends, () => program.connect(route));
      eachSender((_, peer) => program.accept({ peer }));
    },
    run(): void {
      eachSender((sender, peer) =>
        program.loop(0, messages, (message) => program.receive(slotOf(sender, message), { peer }))
      );
      program.loop(0, sends.times(messages), (message) => {
        program.waitSends(inflight - 1);
        program.send({ buffer: input, offset: sourceOf(message), size }, route, {
          flow: rank.times(messages).plus(message),
        });
      });
      program.waitReceives();
      program.waitSends();
    },
    check: () =>
      eachSender((sender, from) =>
        program.loop(messages - slots, messages, (message) => {
          program.expect(slotOf(sender, message), { from, offset: sourceOf(message) });
        })
      ),
  };
}
