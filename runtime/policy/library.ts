/** Weft's own classes. A serial form names these, and holds the source of any other class. */
import { CongestionControl, LoadBalancer, Policy, Recovery } from "./policy.ts";
import { DelayWindow } from "./builtin/delay_window.ts";
import { PowerOfTwo } from "./builtin/power_of_two.ts";
import { Selective } from "./builtin/selective.ts";

export const library = { Policy, CongestionControl, LoadBalancer, Recovery, DelayWindow, PowerOfTwo, Selective };

/** The base class of each slot in `transport`, and the built-ins that it takes by name. The first is the default. */
export const slots = {
  cc: { base: CongestionControl, builtins: { delay: DelayWindow } },
  lb: { base: LoadBalancer, builtins: { powerOfTwo: PowerOfTwo } },
  recovery: { base: Recovery, builtins: { selective: Selective } },
};

export type Slot = keyof typeof slots;
