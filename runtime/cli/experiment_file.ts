/** The script that `weft run` runs for a JSON file: an experiment, or a result, whose experiment it repeats. */
import { WeftError } from "../errors.ts";

function read(path: string): unknown {
  try {
    // A TextDecoder drops the byte-order mark that Windows editors write.
    const document = JSON.parse(new TextDecoder().decode(Deno.readFileSync(path)));
    return document?.experiment ?? document;
  } catch (error) {
    throw new WeftError(`Cannot read ${path} as UTF-8 JSON: ${(error as Error).message}`);
  }
}

export default read(Deno.args[0]);
