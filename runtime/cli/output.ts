export function printJson(document: unknown): void {
  console.log("%s", JSON.stringify(document));
}
