import type { Command, Keeper } from "./keeper.ts";
import type { Wired } from "./layout.ts";
import type { Locate } from "./timeline.ts";
import type { Fabric, FabricCounters, LinkCounters } from "./types.ts";

async function readTotals(keeper: Keeper, lanes: Wired[], locate: Locate): Promise<FabricCounters> {
  const questions = lanes.map((lane): Command[] => [
    // A queue counts a GSO packet as its segments, and a device counts it as one.
    [lane.queued ? "queue-counts" : "device-counts", ...locate(lane.egress)],
    // A device drops when the kernel's backlog, or its peer's XDP ring, is full. The delay line counts its own.
    ...[...new Set([lane.egress, lane.last])]
      .filter((device) => device.place !== "line")
      .map((device) => ["device-counts", ...locate(device)]),
  ]);
  const lossy = lanes.filter((lane) => lane.lossy).map((lane) => ["loss-counts", ...locate(lane.ingress)]);
  const [answers, losses, line] = await Promise.all([
    keeper.call(questions.flat()),
    keeper.call(lossy),
    keeper.call(lanes.some((lane) => lane.line) ? [["line-drops"]] : []),
  ]);

  const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
  const dropsOf = (counts: number[][]) => sum(counts.map(([, , drops]) => drops));
  const counted = lanes.map((lane, i): LinkCounters => {
    const [[bytes, packets, overflows], ...devices] = answers.splice(0, questions[i].length);
    return { bytes, packets, drops: (lane.queued ? overflows : 0) + dropsOf(devices) };
  });
  return {
    drops: sum(counted.map(({ drops }) => drops)) + sum(line.flat()),
    faultDrops: dropsOf(losses),
    links: lanes.flatMap(({ link }, i) => i % 2 ? [] : [{ name: link.name, up: counted[i], down: counted[i + 1] }]),
  };
}

function minus(now: LinkCounters, then: LinkCounters): LinkCounters {
  return { bytes: now.bytes - then.bytes, packets: now.packets - then.packets, drops: now.drops - then.drops };
}

/** Gives a function that counts from now, which leaves out what IPv6 sent and lost while the links came up. */
export async function startCounters(keeper: Keeper, lanes: Wired[], locate: Locate): Promise<Fabric["counters"]> {
  const start = await readTotals(keeper, lanes, locate);
  return async () => {
    const { drops, faultDrops, links } = await readTotals(keeper, lanes, locate);
    return {
      drops: drops - start.drops,
      faultDrops: faultDrops - start.faultDrops,
      links: links.map(({ name, up, down }, i) => ({
        name,
        up: minus(up, start.links[i].up),
        down: minus(down, start.links[i].down),
      })),
    };
  };
}
