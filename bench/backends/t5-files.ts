import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { createFileError } from '../../lib/io/file-errors';
import { findModel } from '../../lib/huggingface/hub/find-model';
import { exportModel } from '../../lib/model/export';
import { isT5 } from '../../lib/model/types';
import { readStoredModel, type StoredT5 } from '../../lib/model/load';
import type { BenchWorkspace } from '../workspace';

/** A T5 and its conversions to the peers' formats. Each conversion is created on first use. */
export class T5Files {
  private constructor(
    readonly stored: StoredT5,
    private readonly cacheKey: string,
    private readonly workspace: BenchWorkspace,
  ) {}

  /** Finds a T5 by its directory or its Hugging Face name. */
  static async find(model: string, workspace: BenchWorkspace): Promise<T5Files> {
    const stored = await readStoredModel(await findModel(model), {});
    if (!isT5(stored)) {
      const message = 'the model is not a T5. Train one with `--base`.';
      throw createFileError('UNSUPPORTED_FORMAT', { path: model }, message);
    }
    // The key includes the modification time, so that retraining into the same directory
    // invalidates the cached conversions.
    const weightsPath = resolve(stored.tensors[0]!.path);
    const hash = createHash('sha256').update(`${weightsPath} ${(await stat(weightsPath)).mtimeMs}`);
    return new T5Files(stored, `${basename(model)}-${hash.digest('hex').slice(0, 8)}`, workspace);
  }

  /** Returns the directory of the checkpoint that `transformers` loads, exporting it if needed. */
  getCheckpointDirectory(): Promise<string> {
    return this.getOrCreateArtifact('transformers', (out) =>
      exportModel(this.stored.directory, { out }),
    );
  }

  /**
   * Returns the path of the artifact `name` of these weights, calling `create` if it is not cached.
   */
  getOrCreateArtifact(name: string, create: (path: string) => Promise<unknown>): Promise<string> {
    return this.workspace.getOrCreate(`${this.cacheKey}.${name}`, create);
  }
}
