/** The options that go into packet headers and RC's timers, and where they would do nothing. */
import type { Nic } from "./nics.ts";
import type { Given, QueuePairType, RankOptions } from "./options.ts";
import type { Marking } from "./settings.ts";

const timeoutUnit = 4.096e-6;
// With 7 retries Soft-RoCE never gives up.
const usual = { trafficClass: 0, serviceLevel: 0, flowLabel: 0, timeout: timeoutUnit * 2 ** 16, retries: 6 };

function whyUseless(name: keyof Marking, { port, gid }: Nic, qp: QueuePairType): string | undefined {
  if (name === "timeout" || name === "retries") {
    if (qp === "rc") return undefined;
    return `only RC has it, and these are ${qp.toUpperCase()} queue pairs. Leave it out${
      port.link === "EFA" ? "" : ', or give qp: "rc"'
    }.`;
  }
  if (port.link === "EFA") return "EFA addresses a packet by its GID alone, and ignores it. Leave it out.";
  if (!gid && name !== "serviceLevel") {
    return "it is in the global route header, which InfiniBand leaves out within a subnet. Use serviceLevel, or add gid: 0.";
  }
}

/** `inEffect` has only the options that apply. */
export function settleMarking(nic: Nic, given: Given, qp: QueuePairType): { marking: Marking; inEffect: RankOptions } {
  const inEffect: Partial<Marking> = {};
  for (const name of Object.keys(usual) as (keyof Marking)[]) {
    const useless = whyUseless(name, nic, qp);
    if (useless && given[name] !== undefined) throw given.refuse(name, useless);
    if (!useless) inEffect[name] = given[name] ?? usual[name];
  }
  // An exponent of 0 would wait for ever. The margin keeps "67ms" and 0.067108864 both at 14.
  const timeout = Math.max(1, Math.ceil(Math.log2((inEffect.timeout ?? usual.timeout) / timeoutUnit) - 1e-6));
  if (inEffect.timeout) inEffect.timeout = timeoutUnit * 2 ** timeout;
  return { marking: { ...usual, ...inEffect, timeout }, inEffect };
}
