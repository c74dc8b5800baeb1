import { type Ack, allreduce, CongestionControl, KiB, local, type Loss, run, us } from "../mod.ts";

class Aimd extends CongestionControl {
  override window = 256 * KiB;
  override onAck(ack: Ack) {
    this.window += ack.rtt > 100 * us ? -ack.bytes / 2 : ack.bytes * 4 * KiB / this.window;
  }
  override onLoss(loss: Loss) {
    if (loss.first) this.window /= 2;
  }
}

const network = local({ ranks: 2 });
const transport = { paths: 64, cc: new Aimd() };
console.log(await run({ network, transport, workload: allreduce({ size: "16MiB" }) }));
