import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { BuntaiError, type ErrorCode, getErrorCode, getErrorMessage } from '../../core/errors';
import { createFileError } from '../../io/file-errors';
import {
  checkDestination,
  findCheckpointDirectory,
  recoverDestination,
} from '../../model/directory';
import { readManifest } from '../../model/manifest';
import type { OptionResolver } from '../config/option-defaults';
import type { RunSettings } from '../config/options';
import { CheckpointDirectory } from './directory';
import { describeDifference, type RunFingerprint } from './fingerprint';
import type { Checkpoint } from './format';

/** A checkpoint to resume, `undefined` to start at step 0, or `'finished'` if `out` has the run's model. */
export type ResumePoint = Checkpoint | undefined | 'finished';

/** The run to resume has finished, but this rank cannot load the model because `out` is on another host. */
export class ModelOnRankZeroError extends BuntaiError {
  constructor(out: string) {
    super(
      'OUTPUT_EXISTS',
      `${out}: the run has finished, and its model is on the disk of rank 0.`,
      { path: out },
    );
  }
}

// After these errors, a run can resume with unchanged settings.
const RESUMABLE_ERROR_CODES: readonly ErrorCode[] = [
  'ABORTED',
  'CALLBACK_FAILED',
  'FILE_UNWRITABLE',
  'OUTPUT_EXISTS',
  'OUT_OF_MEMORY',
  'RANK_LOST',
];

/** The output directory of a run with its locked checkpoint directory. Only rank 0 has one. */
export class OutputDirectory {
  private constructor(
    readonly checkpointDirectory: CheckpointDirectory,
    private readonly settings: RunSettings,
    /** With `settings.resume`: the fingerprint of the model in `out`, if there is one. */
    private readonly modelFingerprint: RunFingerprint | undefined,
  ) {}

  /**
   * Checks that the run may write both directories, and locks out other runs.
   * @param checkpointPath Default: a sibling of `out`, or a subdirectory if `out` is a mount point.
   * @throws {@link BuntaiError} `OUTPUT_EXISTS`, `OUTPUT_BUSY` or `FILE_UNWRITABLE`.
   */
  static async acquire(settings: RunSettings, checkpointPath?: string): Promise<OutputDirectory> {
    const { out, overwrite, resume } = settings;
    let modelFingerprint: RunFingerprint | undefined;
    if (out !== undefined) {
      await recoverDestination({ directory: out });
      if (resume)
        modelFingerprint = (await readManifest(out).catch(() => undefined))?.training?.inputs;
      await checkDestination({
        directory: out,
        overwrite: overwrite || modelFingerprint !== undefined,
      });
    }
    const path = resolve(
      checkpointPath ??
        (await findCheckpointDirectory(await realpath(out!).catch(() => resolve(out!)))),
    );
    const checkpointDirectory = await CheckpointDirectory.acquire(path, out ?? path);
    if (resume || overwrite || !checkpointDirectory.hasCheckpoint())
      return new OutputDirectory(checkpointDirectory, settings, modelFingerprint);
    await checkpointDirectory.close();
    throw createFileError(
      'OUTPUT_EXISTS',
      { path },
      'the directory contains the checkpoint of an unfinished run. Continue it with `--resume` ' +
        '(`resume: true`), or restart with `--overwrite`.',
    );
  }

  /**
   * Determines where the run starts, and deletes a checkpoint that it does not resume.
   * @throws {@link BuntaiError} `RUN_MISMATCH` if the checkpoint or the model has another fingerprint.
   */
  async findResumePoint(
    fingerprint: RunFingerprint,
    getResolver: () => Promise<OptionResolver>,
  ): Promise<ResumePoint> {
    const { checkpointDirectory, modelFingerprint } = this;
    const { out, overwrite, resume, signal } = this.settings;
    const throwMismatch = (path: string, difference: string, hint: string): never => {
      const message = `cannot resume a different run: ${difference}. Use the same options and data, or ${hint}.`;
      throw createFileError('RUN_MISMATCH', { path }, message);
    };
    const compareWith = (savedFingerprint: RunFingerprint): Promise<string | undefined> =>
      describeDifference(
        [savedFingerprint, 'in the saved run'],
        [fingerprint, 'in this run'],
        getResolver,
      );
    const checkpoint = resume ? await checkpointDirectory.read(signal) : undefined;
    const checkpointDifference = checkpoint && (await compareWith(checkpoint.fingerprint));
    if (checkpointDifference)
      throwMismatch(
        checkpointDirectory.path,
        checkpointDifference,
        'delete that directory to restart',
      );
    if (modelFingerprint && !(checkpoint && overwrite)) {
      const modelDifference = await compareWith(modelFingerprint);
      if (modelDifference === undefined) return checkpointDirectory.clear().then(() => 'finished');
      if (!overwrite)
        throwMismatch(out!, modelDifference, 'add `--overwrite` to replace that model');
    }
    if (!checkpoint) await checkpointDirectory.clear();
    return checkpoint;
  }

  /** If the run can resume after `error`, returns a copy of it whose message names the checkpoint. */
  addResumeHint(error: unknown): unknown {
    const code = getErrorCode(error) as ErrorCode;
    const canResume =
      RESUMABLE_ERROR_CODES.includes(code) &&
      this.settings.out !== undefined &&
      this.checkpointDirectory.hasCheckpoint();
    if (!canResume) return error;
    const { path } = this.checkpointDirectory;
    const message = `${getErrorMessage(error)} \`--resume\` continues from the checkpoint in ${path}.`;
    return new BuntaiError(code, message, { path, cause: (error as Error).cause });
  }
}
