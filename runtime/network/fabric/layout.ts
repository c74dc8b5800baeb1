/**
 * Lays a graph out as veth pairs. Each node is a namespace, and a plain link is one pair. Two more namespaces, made
 * only when needed, splice into links:
 *
 *     host ═ [nics: outer ⇄ port] ═ [line: entry ⇄ exit] ═ switch
 *
 * AF_XDP bypasses its host's queue and filters, so for such a host they move to a port in `nics`.
 */
import type { Graph } from "../../topology/graph.ts";
import type { Lane } from "./lanes.ts";

/** A node's number, or a namespace that is no node. */
export type Place = number | "nics" | "line";

export interface Device {
  place: Place;
  name: string;
  /** Unique in the fabric. The kernel is up to a second late in starting a veth whose peer has the same index. */
  index: number;
}

/** A lane with its devices. */
export interface Wired extends Lane {
  /** The devices of its two nodes. */
  source: Device;
  target: Device;
  /** Where its queue is, and where its loss is drawn. */
  egress: Device;
  ingress: Device;
  /** The device that hands its packets to `target`. */
  last: Device;
  line?: { entry: Device; exit: Device };
}

export interface Layout {
  places: Place[];
  cables: [Device, Device][];
  /** Devices that pass all that they receive to each other. */
  splices: [Device, Device][];
  lanes: Wired[];
}

export const hostInterface = "eth0";

export function macOf(device: Device): string {
  return `02:77:00:00:${device.index.toString(16).padStart(4, "0").replace(/../, "$&:")}`;
}

export function layOut(graph: Graph, lanes: Lane[], xdp: boolean): Layout {
  const layout: Layout = { places: [], cables: [], splices: [], lanes: [] };
  let index = 100;
  const device = (place: Place, name = `port${index}`): Device => ({ place, name, index: index++ });

  for (let i = 0; i < lanes.length; i += 2) {
    const [up, down] = [lanes[i], lanes[i + 1]];
    const endOf = (out: Lane, back: Lane) => {
      const isHost = out.from < graph.hosts;
      const own = device(out.from, isHost ? hostInterface : undefined);
      if (!(xdp && isHost && (out.queued || back.lossy))) return { own, port: own };
      const [outer, port] = [device("nics"), device("nics")];
      layout.cables.push([own, outer]);
      layout.splices.push([outer, port]);
      return { own, port, outer };
    };
    const ends = [endOf(up, down), endOf(down, up)];
    const taps = up.relayed ? [device("line"), device("line")] : undefined;
    if (taps) layout.cables.push([ends[0].port, taps[0]], [ends[1].port, taps[1]]);
    else layout.cables.push([ends[0].port, ends[1].port]);

    [up, down].forEach((lane, side) => {
      const [near, far] = [ends[side], ends[1 - side]];
      const line = taps && { entry: taps[side], exit: taps[1 - side] };
      const last = far.outer ?? line?.exit ?? near.port;
      layout.lanes.push({
        ...lane,
        source: near.own,
        target: far.own,
        egress: near.port,
        ingress: far.port,
        last,
        line,
      });
    });
  }
  const nodes = Array.from({ length: graph.hosts + graph.switches.length }, (_, node) => node);
  layout.places = [...new Set([...nodes, ...layout.cables.flat().map(({ place }) => place)])];
  return layout;
}
