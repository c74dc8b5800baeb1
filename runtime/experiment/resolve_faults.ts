/** Fills in faults' defaults, and refuses those that cannot take effect. */
import { OptionError } from "../errors.ts";
import type { Fault } from "../network/fault.ts";
import { type Network, networkTraits } from "../network/network.ts";
import { didYouMean } from "../suggest.ts";
import { graphOf } from "../topology/topology.ts";
import type { Link } from "../topology/graph.ts";
import { formatRate, us } from "../units.ts";
import { given } from "./given.ts";
import type { Parsed } from "./schema.ts";

/** Either end may come first in a name. */
function findLink(path: string, name: string, links: Link[]): Link {
  const reversed = name.split("-").reverse().join("-");
  const link = links.find((link) => link.name === name || link.name === reversed);
  if (link) return link;
  const names = links.map((link) => link.name);
  const examples = [...new Set([names[0], names.at(-1)])].map((name) => `"${name}"`).join(" to ");
  throw new OptionError(
    path,
    name,
    `the topology has no such link.${didYouMean(name, names.slice(0, 5000))} It has ${examples}.`,
  );
}

export function resolveFaults(faults: Parsed["faults"] = [], network: Network, paths: number): Fault[] {
  let links: Link[] | undefined;
  return faults.map((options, index) => {
    const path = `faults[${index}]`;
    const fault = given(options);
    if (fault.until !== undefined && fault.until <= (fault.at ?? 0)) {
      throw new OptionError(
        `${path}.until`,
        fault.until,
        `it counts from the first timed iteration, and must be after ${fault.at ?? 0} s.`,
      );
    }
    if (fault.kind === "pathDown") {
      if (fault.path < paths) return fault;
      throw new OptionError(
        `${path}.path`,
        fault.path,
        `with transport.paths at ${paths}, they run from 0 to ${paths - 1}.`,
      );
    }
    if (fault.link !== undefined) {
      if (network.kind === "local") {
        const instead = "probability" in fault ? "leave link out" : "use pathDown()";
        throw new OptionError(
          `${path}.link`,
          fault.link,
          `local() has no links. Use sim() or emulate() with a topology, or ${instead}.`,
        );
      }
      const link = findLink(`${path}.link`, fault.link, links ??= graphOf(network.topology).links);
      fault.link = link.name;
      if (fault.kind === "degrade" && fault.rate > (link.rate ?? Infinity)) {
        throw new OptionError(
          `${path}.rate`,
          formatRate(fault.rate),
          `degrade only slows a link, and ${link.name} runs at ${formatRate(link.rate!)}.`,
        );
      }
    }
    if (fault.kind === "reorder" && network.kind === "local" && networkTraits(network).placing) {
      const advice = 'the NIC has placed a chunk before a fault can hold it back. Use sim(), or verbs({ qp: "ud" }).';
      throw new OptionError(path, options, advice);
    }
    // Long enough for several packets to pass.
    return fault.kind === "reorder" ? { delay: (network.kind === "sim" ? 10 : 100) * us, ...fault } : fault;
  });
}
