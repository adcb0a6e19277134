/** Measures the elapsed time of a run, and divides what remains of `maxMinutes` among its stages. */
export class TimeBudget {
  /** The stages that have not started yet. */
  remainingStageCount = 1;
  private startMs = performance.now();

  constructor(private readonly maxMinutes = Infinity) {}

  getElapsedMs(): number {
    return performance.now() - this.startMs;
  }

  /** Adds the time that a resumed run had used before its checkpoint. */
  addElapsed(durationMs: number): void {
    this.startMs -= durationMs;
  }

  /** Gives the next stage an equal fraction of the remaining time. Returns its deadline, in elapsed ms. */
  allocateStageDeadline(): number {
    const elapsedMs = this.getElapsedMs();
    const remainingMs = this.maxMinutes * 60_000 - elapsedMs;
    return elapsedMs + remainingMs / Math.max(1, this.remainingStageCount--);
  }
}
