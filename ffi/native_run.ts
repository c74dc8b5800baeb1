/** A `wf_run`: one real rank, or a whole simulation. */
import { WeftError } from "../runtime/errors.ts";
import { type Core, cString } from "./core.ts";
import {
  Counters,
  type Enumerated,
  enumerations,
  Event,
  FaultRow,
  FlowRow,
  PathTally,
  Readings,
  type Row,
  Settings,
  SimLink,
  SimSettings,
  SimSwitch,
} from "./layout.ts";
import type { OpenDriver } from "./udp.ts";

/** In the order of `wf_hooks`. Each works on `NativeRun.event`. */
export const hookNames = ["start", "pick", "ack", "loss", "reordering"] as const;
export type Hooks = Record<typeof hookNames[number], () => void>;

export interface NativeJob {
  settings: Row<typeof Settings>;
  code: Float64Array<ArrayBuffer>;
  faults: Row<typeof FaultRow>[];
}

function view(pointer: Deno.PointerValue, length: number): Float64Array {
  return new Float64Array(length ? Deno.UnsafePointerView.getArrayBuffer(pointer!, 8 * length) : new ArrayBuffer(0));
}

/** Nothing of it, the views included, may be used once it is disposed of. */
export class NativeRun implements Disposable {
  readonly event: Float64Array;
  readonly readings: Float64Array;
  readonly #core: Core;
  readonly #run: Deno.PointerValue;
  readonly #callbacks: Deno.UnsafeCallback<{ parameters: []; result: "void" }>[];
  readonly #paths: number;

  constructor(core: Core, { settings, code, faults }: NativeJob, hooks: Hooks) {
    // C passes the event's address too. Leaving it undeclared saves making a pointer object for each call.
    this.#callbacks = hookNames.map((name) => new Deno.UnsafeCallback({ parameters: [], result: "void" }, hooks[name]));
    const table = BigUint64Array.from(this.#callbacks, ({ pointer }) => Deno.UnsafePointer.value(pointer));
    this.#core = core;
    this.#paths = settings.paths;
    this.#run = core.wf_run_open(
      Settings.pack([settings]),
      table,
      code,
      code.length,
      FaultRow.pack(faults),
      faults.length,
    );
    this.event = view(core.wf_run_event(this.#run), Event.length);
    this.readings = view(core.wf_run_readings(this.#run), Readings.length);
  }

  simulate(settings: Row<typeof SimSettings>, switches: Row<typeof SimSwitch>[], links: Row<typeof SimLink>[]): void {
    this.#core.wf_sim_attach(this.#run, SimSettings.pack([settings]), SimSwitch.pack(switches), SimLink.pack(links));
  }

  /** The run takes the driver, and closes it. */
  drive(driver: OpenDriver, rank: number): void {
    this.#core.wf_host_attach(this.#run, driver.pointer, rank);
  }

  addPeer(rank: number, address: string): void {
    if (!this.#core.wf_host_add_peer(this.#run, rank, cString(address))) throw this.failure();
  }

  begin(entry: number, iteration: number): void {
    this.#core.wf_run_begin(this.#run, entry, iteration);
  }

  advance(seconds: number): Enumerated<"status"> {
    return enumerations.status[this.#core.wf_run_advance(this.#run, seconds)];
  }

  failure(): WeftError {
    return new WeftError(Deno.UnsafePointerView.getCString(this.#core.wf_run_failure(this.#run)!));
  }

  /** Makes this moment time 0 for faults. */
  startClock(): void {
    this.#core.wf_run_start_clock(this.#run);
  }

  now(): number {
    return this.#core.wf_run_now(this.#run);
  }

  counters(): Row<typeof Counters> {
    return Counters.unpack(view(this.#core.wf_run_counters(this.#run), Counters.length));
  }

  /** Rows of `PathTally`. */
  paths(): Float64Array {
    return view(this.#core.wf_run_paths(this.#run), this.#paths * PathTally.length).slice();
  }

  /** Rows of `FlowRow`. */
  flows(): Float64Array {
    return view(this.#core.wf_run_flows(this.#run), this.readings[Readings.at.flowCount] * FlowRow.length).slice();
  }

  [Symbol.dispose](): void {
    this.#core.wf_run_close(this.#run);
    for (const callback of this.#callbacks) callback.close();
  }
}
