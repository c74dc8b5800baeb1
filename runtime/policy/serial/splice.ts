/** Replaces the text from `start` up to `end`. */
export type Edit = [start: number, end: number, text: string];

export interface Spliced {
  text: string;
  /** Where an offset of the old text is in the new one. */
  move(offset: number): number;
}

/** Applies edits that do not overlap. Those at one offset keep their order. */
export function splice(source: string, edits: readonly Edit[]): Spliced {
  const sorted = edits.toSorted((a, b) => a[0] - b[0]);
  let text = "";
  let done = 0;
  for (const [start, end, replacement] of sorted) {
    text += source.slice(done, start) + replacement;
    done = end;
  }
  return {
    text: text + source.slice(done),
    move(offset) {
      let moved = offset;
      for (const [start, end, replacement] of sorted) {
        if (start >= offset) break;
        moved += replacement.length - (Math.min(end, offset) - start);
      }
      return moved;
    },
  };
}
