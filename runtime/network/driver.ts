/** Drivers as validated data, and what each is like. */
import { constants } from "../../ffi/layout.ts";
import { KiB, us } from "../units.ts";

export type Family = "ipv4" | "ipv6";

/** One value for all ranks, or one for each. */
export type PerRank<T> = T | T[];

export function forRank<T>(value: PerRank<T>, rank: number): T {
  return Array.isArray(value) ? value[rank] : value;
}

export type Driver =
  & { family: Family; mtu: PerRank<number> }
  & (
    | { kind: "udp"; address?: string; buffer: number; offload?: boolean }
    | { kind: "xdp"; zeroCopy?: boolean }
  );

/** The fields of `wf_driver` that decide how an engine uses it. */
export interface Traits {
  overhead: number;
  packetSize: number;
  burstSize: number;
  capacity: number;
  ackDelay: number;
}

/** A datagram holds 65,507 bytes in 64 packets, and an acknowledgement may follow the data in it. */
const largestBurst = 65507 - 512;
const burstPackets = 63;

/** Without a driver, these are the simulator's ideal NIC's. */
export function traitsOf(driver: Driver | undefined, mtu: number): Traits {
  const overhead = driver?.family === "ipv6" ? 48 : 28;
  const packetSize = Math.min(mtu - overhead, largestBurst);
  if (!driver) return { overhead, packetSize, burstSize: 32 * KiB, capacity: 2 ** 32 - 1, ackDelay: 0 };
  const burstSize = Math.min(largestBurst, burstPackets * packetSize);
  return {
    overhead,
    packetSize,
    burstSize,
    capacity: driver.kind === "udp" ? driver.buffer : 4096 * KiB,
    ackDelay: 50 * us,
  };
}

/** Payload bytes in a full packet. */
export function strideOf({ packetSize }: Traits): number {
  return Math.floor((packetSize - constants.headerSize) / constants.grain) * constants.grain;
}

/** The most whole packets that one cheap send takes. */
export function fullBurst(traits: Traits): number {
  const stride = strideOf(traits);
  return Math.max(1, Math.floor(traits.burstSize / (stride + constants.headerSize))) * stride;
}
