/** Prints Markdown, ready for docs/performance.md. */
export function printTable(title: string, header: string[], rows: string[][]): void {
  const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${title}\n\n${lines.join("\n")}`);
}

export const times = (ratio: number): string => `${ratio.toFixed(2)}x`;
export const percent = (fraction: number): string => `${(100 * fraction).toFixed(0)}%`;
