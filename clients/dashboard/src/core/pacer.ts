const minRestMs = 150;

/**
 * Runs a task at once, whenever it is poked, and at least once in each interval. Runs never overlap, and it rests
 * for twice as long as a run took, so a storm of events cannot make a page flood a busy server.
 */
export class Pacer {
  private timer: ReturnType<typeof setTimeout> | undefined;
  private running = false;
  private poked = false;
  private stopped = false;
  private restedAt = 0;

  constructor(
    private readonly task: () => Promise<void>,
    private readonly intervalMs: number,
  ) {
    void this.run();
  }

  poke(): void {
    if (this.poked) return;
    this.poked = true;
    if (!this.running) this.schedule();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private async run(): Promise<void> {
    this.running = true;
    this.poked = false;
    const began = performance.now();
    await this.task();
    const ended = performance.now();
    this.restedAt = ended + Math.min(Math.max(minRestMs, 2 * (ended - began)), this.intervalMs);
    this.running = false;
    this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (!this.stopped) this.timer = setTimeout(() => void this.run(), this.poked ? this.restedAt - performance.now() : this.intervalMs);
  }
}
