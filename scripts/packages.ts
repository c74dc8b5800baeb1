/** Installs the Debian packages that a script needs. List only those that, with what they depend on, enable no service. */
import { findProgram } from "../ffi/build.ts";
import { mustRun } from "./shell.ts";

async function isInstalled(name: string): Promise<boolean> {
  const { stdout } = await new Deno.Command("dpkg-query", { args: ["-W", "-f=${db:Status-Status}", name] }).output();
  return new TextDecoder().decode(stdout).startsWith("installed");
}

export async function ensurePackages(names: string[], purpose: string): Promise<void> {
  if (!findProgram("apt-get")) {
    return console.log(`For ${purpose}, this system needs its own form of: ${names.join(" ")}`);
  }
  const present = await Promise.all(names.map(isInstalled));
  const missing = names.filter((_, index) => !present[index]);
  if (!missing.length) return;
  console.log(`Installing these Debian packages for ${purpose}: ${missing.join(" ")}`);
  const sudo = Deno.uid() === 0 ? [] : ["sudo"];
  if (sudo.length && !findProgram("sudo")) {
    console.error(`That needs root. As root, run: apt-get install --no-install-recommends ${missing.join(" ")}`);
    Deno.exit(1);
  }
  const apt = [...sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"];
  await mustRun([...apt, "update"]);
  await mustRun([...apt, "install", "-y", "--no-install-recommends", ...missing]);
}
