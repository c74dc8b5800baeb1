/** "Did you mean" for names that are almost right. */

/** Edits between two texts, with a swap of neighbours as one. */
export function editDistance(a: string, b: string): number {
  const rows = Array.from({ length: a.length + 1 }, (_, i) => Array.from({ length: b.length + 1 }, (_, j) => i + j));
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      rows[i][j] = Math.min(
        rows[i - 1][j] + 1,
        rows[i][j - 1] + 1,
        rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]),
        swapped ? rows[i - 2][j - 2] + 1 : Infinity,
      );
    }
  }
  return rows[a.length][b.length];
}

/** Returns ` Did you mean "…"?`, or nothing if no name is near. */
export function didYouMean(wrong: unknown, names: readonly string[]): string {
  if (typeof wrong !== "string" || wrong.length > 64) return "";
  const typed = wrong.toLowerCase();
  let [best, least] = ["", Math.ceil(typed.length / 3) + 1];
  for (const name of names) {
    const known = name.toLowerCase();
    const isPart = Math.min(typed.length, known.length) > 2 && (known.includes(typed) || typed.includes(known));
    const distance = Math.min(editDistance(typed, known), isPart ? 1.5 : Infinity);
    if (distance < least) [best, least] = [name, distance];
  }
  return best && ` Did you mean "${best}"?`;
}
