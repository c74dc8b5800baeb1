/** AF_XDP sends whole Ethernet frames, so it must ask the kernel which MAC address each peer lies behind. */
import { WeftError } from "../runtime/errors.ts";
import { findProgram } from "./build.ts";

interface Route {
  type?: string;
  gateway?: string;
  /** A gateway of the other IP version. */
  via?: { host: string };
}

interface Neighbour {
  lladdr?: string;
}

/** Runs iproute2's `ip`, and returns the rows that it prints. */
export async function ip<Row>(...args: string[]): Promise<Row[]> {
  const program = findProgram("ip");
  if (!program) throw new WeftError("xdp() finds its peers with `ip`. Run: apt-get install iproute2");
  const { success, stdout, stderr } = await new Deno.Command(program, { args: ["-json", ...args] }).output();
  const text = new TextDecoder().decode(success ? stdout : stderr).trim();
  if (!success) throw new WeftError(`\`ip ${args.join(" ")}\` failed: ${text}`);
  return JSON.parse(text || "[]");
}

/** The kernel sends three requests, a second apart, before it gives up on a neighbour. */
const patience = 4000;

/** Returns a function from a peer's IP address to a MAC address. `solicit` makes the kernel use ARP or ND. */
export function nextHopFinder(
  { address, interface: name }: { address: string; interface: string },
  solicit: (neighbour: string) => void,
): (peer: string) => Promise<string> {
  const known = new Map<string, string>();

  async function macOf(neighbour: string, peer: string): Promise<string> {
    const deadline = performance.now() + patience;
    for (let pause = 0; performance.now() < deadline; pause = Math.min(2 * pause + 1, 200)) {
      const [entry] = await ip<Neighbour>("neighbour", "show", "to", neighbour, "dev", name, "nud", "all");
      if (entry?.lladdr) return entry.lladdr;
      solicit(neighbour);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    throw new WeftError(
      `xdp() cannot reach ${peer}: ${neighbour === peer ? "it" : `the gateway ${neighbour}`} does not answer ` +
        `${neighbour.includes(":") ? "neighbour discovery" : "ARP"} on ${name}. Check the link, and \`ip route\`.`,
    );
  }

  async function find(peer: string): Promise<string> {
    const [route] = await ip<Route>("route", "get", peer, "from", address, "oif", name).catch((cause) => {
      throw new WeftError(`xdp() has no route to ${peer} through ${name}. ${cause.message}`, { cause });
    });
    if (route.type === "local") {
      throw new WeftError(`xdp() cannot reach ${peer}, which is on this host. Use emulate(), or udp().`);
    }
    const neighbour = route.gateway ?? route.via?.host ?? peer;
    if (!known.has(neighbour)) known.set(neighbour, await macOf(neighbour, peer));
    return known.get(neighbour)!;
  }

  // One at a time, so that asking for a thousand peers at once does not start a thousand processes.
  let last: Promise<unknown> = Promise.resolve();
  return (peer) => {
    const mac = last.then(() => find(peer));
    last = mac.catch(() => {});
    return mac;
  };
}
