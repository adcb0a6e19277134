/** Linear warm-up, a constant rate, and optionally inverse square root decay. */
export interface LearningRateSchedule {
  /** The peak rate, at the end of the warm-up. */
  readonly learningRate: number;
  /** The steps over which the rate increases linearly from 0. */
  readonly warmupSteps: number;
  /** If set, the rate is proportional to 1 / sqrt(step) from this step on. */
  readonly decayFromStep?: number;
}

/** The learning rate at `step`, which counts from 1. */
export function getLearningRate(
  { learningRate, warmupSteps, decayFromStep }: LearningRateSchedule,
  step: number,
): number {
  const decay = Math.sqrt(Math.min(1, (decayFromStep ?? step) / step));
  return learningRate * Math.min(1, step / warmupSteps) * decay;
}

/** The learning rates of the `stepCount` steps that follow `completedSteps`. */
export function getLearningRates(
  schedule: LearningRateSchedule,
  completedSteps: number,
  stepCount: number,
): number[] {
  return Array.from({ length: stepCount }, (_, index) =>
    getLearningRate(schedule, completedSteps + index + 1),
  );
}
