import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { REVERSE_DIRECTORY } from '../huggingface/checkpoint/model-files';
import { writeCheckpoint } from '../huggingface/checkpoint/write-checkpoint';
import { callOptionsShape, checkPath, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { createFileError } from '../io/file-errors';
import { exportTokenizerFiles } from '../tokenizers/sentencepiece/export-files';
import { checkDestination, writeModelDirectory } from './directory';
import { readStoredModel, type StoredT5 } from './load';
import { isT5 } from './types';

/** The options of {@link exportModel}. */
export interface ExportOptions extends CallOptions {
  /** The output directory, which must be new or empty. */
  readonly out: string;
}

const optionsSchema = z.strictObject({ out: z.string().min(1), ...callOptionsShape });

/**
 * Writes a T5 as a checkpoint that transformers 4 and 5 can load and CTranslate2 can convert. A
 * reverse model is written to the subdirectory `reverse`, and a task prefix to `config.json`. It does
 * not load LibTorch.
 * @param model A model directory or a Hugging Face name.
 * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` for a model that is not a T5, `OUTPUT_EXISTS`,
 *   `FILE_UNWRITABLE`, or any error of `Rewriter.load`.
 * @example
 * await exportModel('polite', { out: 'polite-hf' });
 */
export async function exportModel(model: string, options: ExportOptions): Promise<void> {
  checkPath('model', model);
  const { out, ...callOptions } = parseOptions('exportModel', optionsSchema, options);
  await checkDestination({ directory: out });
  const stored = await readStoredModel(model, callOptions);
  const [forward, reverse] = [stored, stored.reverse].map((direction) => {
    if (!direction || isT5(direction)) return direction;
    const message = `only a T5 can be exported, but the model family is '${direction.architecture.family}'. Train with \`--base\` to get a T5.`;
    throw createFileError('UNSUPPORTED_FORMAT', { path: model }, message);
  });
  await writeModelDirectory({ directory: out }, async (directory) => {
    await exportDirection(forward!, directory, callOptions.signal);
    if (reverse)
      await exportDirection(reverse, join(directory, REVERSE_DIRECTORY), callOptions.signal);
  });
}

async function exportDirection(
  stored: StoredT5,
  directory: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const tokenizerFiles = Object.entries(await exportTokenizerFiles(stored.tokenizerFiles));
  await mkdir(directory, { recursive: true });
  await writeCheckpoint(
    directory,
    { ...stored, prefix: stored.tokenizerFiles.settings.prefix },
    signal,
  );
  for (const [name, data] of tokenizerFiles) await writeFile(join(directory, name), data);
}
