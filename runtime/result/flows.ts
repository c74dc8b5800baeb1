/** Flows are kept as columns, and become objects only when someone asks. */
import { FlowRow } from "../../ffi/layout.ts";

export interface Flow {
  src: number;
  dst: number;
  size: number;
  /** From the start of the flow's iteration. It ends at its last acknowledgement. */
  start: number;
  end: number;
  /** What `end - start` would be with the network to itself, or null if no link has a rate. */
  ideal: number | null;
  iteration: number;
}

export type FlowColumns = Record<keyof typeof FlowRow.at, Float64Array>;

/** Joins the ranks' rows, by iteration and then in the order in which the workload lists its flows. */
export function flowColumns(parts: Float64Array[]): FlowColumns {
  const { at, length } = FlowRow;
  const rows = new Float64Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((next, part) => (rows.set(part, next), next + part.length), 0);
  const by = (field: number, a: number, b: number) => rows[a + field] - rows[b + field];
  const order = Uint32Array.from({ length: rows.length / length }, (_, row) => row * length)
    .sort((a, b) => by(at.iteration, a, b) || by(at.id, a, b) || by(at.start, a, b) || by(at.src, a, b));
  const columns = Object.entries(at).map(([name, field]) => {
    const column = new Float64Array(order.length);
    for (let row = 0; row < order.length; row++) column[row] = rows[order[row] + field];
    return [name, column];
  });
  return Object.fromEntries(columns);
}

export function flowObjects(
  { src, dst, size, start, end, iteration }: FlowColumns,
  ideal: (src: number, dst: number, size: number) => number | null,
): Flow[] {
  return Array.from(src, (_, row) => ({
    src: src[row],
    dst: dst[row],
    size: size[row],
    start: start[row],
    end: end[row],
    ideal: ideal(src[row], dst[row], size[row]),
    iteration: iteration[row],
  }));
}
