/** The less delayed of two random paths (Mitzenmacher, "The Power of Two Choices", 2001). Units: seconds. */
import { type Ack, LoadBalancer, type Loss } from "../policy.ts";

export class PowerOfTwo extends LoadBalancer {
  /** What a path's delay shrinks to each time it is passed over, so that it gets another try in the end. */
  forgiveness = 0.9;
  /** The last round trip of each path. An untried path has 0, and so goes first. */
  rtts: Float32Array = new Float32Array(0);

  override onStart(): void {
    this.rtts = new Float32Array(this.connection.paths);
  }

  override pick(): number {
    const { rtts } = this;
    const a = Math.floor(this.random() * rtts.length);
    const b = Math.floor(this.random() * rtts.length);
    const better = rtts[a] <= rtts[b] ? a : b;
    rtts[a + b - better] *= this.forgiveness;
    return better;
  }

  override onAck(ack: Ack): void {
    this.rtts[ack.path] = ack.rtt;
  }

  override onLoss(loss: Loss): void {
    this.rtts[loss.path] = 2 * Math.max(this.rtts[loss.path], this.connection.baseRtt);
  }
}
