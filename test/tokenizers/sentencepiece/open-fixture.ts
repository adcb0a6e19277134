import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { awaitJob } from '../../../lib/native/job';
import { splitSequences } from '../../../lib/native/sequences';
import type {
  SentencePieceFiles,
  SentencePieceConfig,
} from '../../../lib/tokenizers/sentencepiece/files';
import {
  openSentencePiece,
  type SentencePieceTokenizer,
} from '../../../lib/tokenizers/sentencepiece/open-tokenizer';

export type FixtureName = 'normalizing' | 'lossless';

export function readFixtureFiles(
  name: FixtureName,
  settings: Partial<SentencePieceConfig> = {},
): SentencePieceFiles {
  return {
    model: readFileSync(join(__dirname, 'fixtures', `${name}.model`)),
    settings: { prefix: '', sentinels: 100, normalization: 'none', ...settings },
  };
}

export const openFixture = (name: FixtureName, settings = {}) =>
  openSentencePiece(readFixtureFiles(name, settings));

export async function encodeToIds(
  tokenizer: SentencePieceTokenizer,
  texts: string[],
): Promise<number[][]> {
  return splitSequences(await awaitJob(tokenizer.encodeTexts(texts)));
}
