/** The guest's part of Weft's cache, shared safely between processes. */
import { join, resolve } from "node:path";
import { cacheFolder } from "../../ffi/build.ts";
import { WeftError } from "../../runtime/errors.ts";

export function vmFolder(): string {
  return resolve(cacheFolder(), "vm");
}

/** Waits for the lock of this name. Closing the file frees it, as does the end of the process. */
export async function lock(name: string): Promise<Disposable> {
  let file: Deno.FsFile;
  try {
    await Deno.mkdir(vmFolder(), { recursive: true, mode: 0o700 });
    file = await Deno.open(join(vmFolder(), `${name}.lock`), { create: true, write: true });
  } catch (cause) {
    throw new WeftError(`Cannot write to ${vmFolder()}. Set WEFT_CACHE to a folder you can write.`, { cause });
  }
  await file.lock(true);
  return file;
}

/** A killed process cannot remove its scratch folder, but it does lose its lock on it. */
async function removeAbandoned(parent: string): Promise<void> {
  for (const { name } of [...Deno.readDirSync(parent)]) {
    using folder = await Deno.open(join(parent, name));
    if (await folder.tryLock(true)) await Deno.remove(join(parent, name), { recursive: true });
  }
}

export async function scratchFolder(): Promise<{ path: string } & AsyncDisposable> {
  using _making = await lock("scratch");
  const parent = join(vmFolder(), "scratch");
  await Deno.mkdir(parent, { recursive: true });
  await removeAbandoned(parent);
  const path = await Deno.makeTempDir({ dir: parent });
  const claim = await Deno.open(path);
  await claim.lock(true);
  return {
    path,
    async [Symbol.asyncDispose]() {
      using _removing = await lock("scratch");
      using _claim = claim;
      await Deno.remove(path, { recursive: true });
    },
  };
}
