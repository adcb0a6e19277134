import { createHash } from 'node:crypto';
import { serializeManifest, readManifest } from './manifest';
import { withTemporaryCopy } from './save';
import type { Model } from './types';

/**
 * Returns a SHA-256 of everything that determines the outputs of `rewriter`: its weights, its
 * tokenizer with any prefix, and its settings. It is independent of the path of the model.
 */
export async function computeModelFingerprint(rewriter: { getModel(): Model }): Promise<string> {
  const manifest = await withTemporaryCopy(rewriter.getModel(), readManifest);
  const hashedFields = {
    ...serializeManifest(manifest),
    training: undefined,
    hasReverse: undefined,
  };
  return createHash('sha256').update(JSON.stringify(hashedFields)).digest('hex');
}
