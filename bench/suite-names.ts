/**
 * The suite names in execution order. This module has no imports, so the CLI can load it cheaply.
 */
export const SUITE_NAMES = [
  'japanese-t5',
  'flan-t5-small',
  'flan-t5-base',
  'translation',
  'default',
  'train-yasuno',
  'train-t5',
  'train-default',
  'race',
  'metrics',
] as const;

/** One of {@link SUITE_NAMES}. */
export type SuiteName = (typeof SUITE_NAMES)[number];
