import { type Expression, rank } from "./expression.ts";
import { input, output, type Program } from "./program.ts";
import type { Flows, Parts, Setting } from "./workload.ts";

/** Flows start at different places in their sender's input, so that one cannot pass for another. */
const sourceOffsets = 1024;

/** Each flow is one message, on a connection of its own, whose channel is the flow's index. */
export function flowsParts(program: Program, { flows }: Flows, { ranks }: Setting): Parts {
  const inputSizes = new Float64Array(ranks);
  const outputSizes = new Float64Array(ranks);
  const offsets = flows.map(({ src, dst, size }, index) => {
    inputSizes[src] = Math.max(inputSizes[src], size + index % sourceOffsets * 8);
    return (outputSizes[dst] += size) - size;
  });
  const column = (read: (flow: Flows["flows"][number]) => number) => program.table(flows.map(read));
  const [src, dst, size] = [column((flow) => flow.src), column((flow) => flow.dst), column((flow) => flow.size)];
  const start = column((flow) => Math.round(flow.start * 1e12));
  const offset = program.table(offsets);
  const sourceOf = (flow: Expression) => flow.mod(sourceOffsets).times(8);
  const placeOf = (flow: Expression) => ({ buffer: output, offset: offset(flow), size: size(flow) });

  /** Returns a loop over the flows that have this rank at `end`, in order of their start. */
  function flowsAt(end: "src" | "dst"): (body: (flow: Expression) => void) => void {
    const order = [...flows.keys()].sort((a, b) => flows[a][end] - flows[b][end] || flows[a].start - flows[b].start);
    const bounds = new Float64Array(ranks + 1);
    for (const flow of flows) bounds[flow[end] + 1]++;
    for (let rank = 0; rank < ranks; rank++) bounds[rank + 1] += bounds[rank];
    const [flowAt, bound] = [program.table(order), program.table(bounds)];
    return (body) => program.loop(bound(rank), bound(rank.plus(1)), (index) => body(program.let(flowAt(index))));
  }
  const [eachSent, eachReceived] = [flowsAt("src"), flowsAt("dst")];
  const bytes = flows.reduce((sum, flow) => sum + flow.size, 0);

  return {
    buffers: { input: program.table(inputSizes)(rank), output: program.table(outputSizes)(rank) },
    memory: {
      total: inputSizes.reduce((sum, size) => sum + size, bytes),
      most: inputSizes.reduce((most, size, rank) => Math.max(most, size + outputSizes[rank]), 0),
    },
    bytes,
    flowCount: flows.length,
    connect(): void {
      eachSent((flow) => program.connect({ peer: dst(flow), channel: flow }));
      eachReceived((flow) => program.accept({ peer: src(flow), channel: flow }));
    },
    run(): void {
      eachReceived((flow) => program.receive(placeOf(flow), { peer: src(flow), channel: flow }));
      eachSent((flow) => {
        program.until(start(flow));
        program.send({ buffer: input, offset: sourceOf(flow), size: size(flow) }, { peer: dst(flow), channel: flow }, {
          flow,
        });
      });
      program.waitReceives();
      program.waitSends();
    },
    check: () => eachReceived((flow) => program.expect(placeOf(flow), { from: src(flow), offset: sourceOf(flow) })),
  };
}
