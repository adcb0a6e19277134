import { z } from 'zod';
import { GENERATION_LIMITS } from '../huggingface/checkpoint/types';

/** The schemas of the search settings that a T5's manifest stores and a rewrite call can override. */
export const generationConfigShape = {
  maxTokens: z.int().min(1).max(GENERATION_LIMITS.maxTokens).optional(),
  beams: z.int().min(1).max(GENERATION_LIMITS.beams).optional(),
  lengthPenalty: z
    .number()
    .min(-GENERATION_LIMITS.lengthPenalty)
    .max(GENERATION_LIMITS.lengthPenalty)
    .optional(),
};
