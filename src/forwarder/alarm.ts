/** One sleep at a time, which others can shorten, even before it begins. Times are `performance.now()`. */
export class Alarm {
  #ringAt = Number.POSITIVE_INFINITY;
  #ring: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  ringBy(time: number): void {
    if (time >= this.#ringAt) return;
    this.#ringAt = time;
    this.#set();
  }

  /** Always gives the event loop a turn. */
  async sleepUntil(time: number): Promise<void> {
    this.#ringAt = Math.min(this.#ringAt, time);
    await new Promise<void>((resolve) => {
      this.#ring = resolve;
      this.#set();
    });
    clearTimeout(this.#timer);
    this.#ring = undefined;
    this.#ringAt = Number.POSITIVE_INFINITY;
  }

  #set(): void {
    if (!this.#ring || this.#ringAt === Number.POSITIVE_INFINITY) return;
    clearTimeout(this.#timer);
    const waitMs = this.#ringAt - performance.now();
    // Timers may fire a fraction of a millisecond early, which would cost a second wake.
    if (waitMs > 0) this.#timer = setTimeout(this.#ring, Math.ceil(waitMs) + 1);
    else setImmediate(this.#ring);
  }
}
