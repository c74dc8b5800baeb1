/** One line of `weft doctor`: something that this machine can or cannot do. */
export interface Support {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}
