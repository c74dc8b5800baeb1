/**
 * A delay-based window for sprayed traffic. Units: bytes and seconds.
 *
 * The cut is Swift's (Kumar et al., SIGCOMM 2020), but it looks at the least delayed chunk of each round. One slow path
 * is the load balancer's business; only when every path has a queue is the window too large.
 */
import { type Ack, CongestionControl, type Loss } from "../policy.ts";

export class DelayWindow extends CongestionControl {
  /** The queueing delay to allow, in base round trips, plus the time that `targetChunks` take at line rate. */
  targetRtts = 0.5;
  targetChunks = 4;
  /** How much of the excess delay one cut removes, and the largest cut. */
  beta = 0.8;
  maxCut = 0.5;

  target = 0;
  roundEnd = 0;
  least = Infinity;
  most = 0;
  filled = false;

  override onStart(): void {
    const { baseRtt, lineRate, chunk } = this.connection;
    this.target = baseRtt * (1 + this.targetRtts) + this.targetChunks * chunk / lineRate;
    this.window = this.target * lineRate;
  }

  override onAck(ack: Ack): void {
    const { chunk } = this.connection;
    this.least = Math.min(this.least, ack.rtt);
    this.most = Math.max(this.most, ack.rtt);
    this.filled ||= ack.inflight + ack.bytes + chunk > this.window;
    // A round ends when a chunk that was sent under the present window comes back.
    if (ack.now - ack.rtt - ack.hostDelay < this.roundEnd) return;

    if (this.least > this.target) {
      this.window *= 1 - Math.min(this.maxCut, this.beta * (this.least - this.target) / this.least);
    } else if (this.filled) {
      this.window += this.most < this.target ? this.window / 2 : Math.min(chunk, this.window / 2);
    }
    this.#paceSmallWindow(this.least);
    this.roundEnd = ack.now;
    this.least = Infinity;
    this.most = 0;
    this.filled = false;
  }

  /** Giving up twice what was lost costs little under random loss, and much when a queue overflows. */
  override onLoss(loss: Loss): void {
    if (loss.cause === "timeout") return;
    this.window = Math.max(this.window - 2 * loss.bytes, this.window * (1 - this.maxCut));
    this.#paceSmallWindow(this.target);
  }

  /** In a large incast, even one chunk for each round trip is too much. */
  #paceSmallWindow(rtt: number): void {
    const { chunk } = this.connection;
    this.window = Math.max(this.window, chunk / 256);
    this.rate = this.window < chunk ? this.window / rtt : Infinity;
  }
}
