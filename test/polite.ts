import { join } from 'node:path';
import { readPairs, splitPairs } from '../lib/index';

export const SAMPLE_PATH = join(__dirname, '..', 'sample', 'polite.tsv');

export async function loadPoliteSplit() {
  return splitPairs(await readPairs(SAMPLE_PATH), { seed: 2 });
}

export const FEW_PAIRS = ['雨', '雪', '晴れ', '嵐', '霧', '曇り'].map((word) => ({
  source: `今日は${word}だ。`,
  target: `今日は${word}です。`,
}));
