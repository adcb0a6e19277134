import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { parseOptions } from '../../core/options';
import { iterateTextChunks } from '../../core/iteration';
import { PACKAGE_ROOT } from '../../core/package';
import { throwIfAborted } from '../../core/progress';
import { loadFork } from '../../native/load-fork';
import { DEFAULT_SENTINEL_COUNT, type SentencePieceFiles } from './files';
import type { TrainerResponse, TrainerRequest } from './trainer-process';

/** The minimum vocabulary size: the special tokens, the 256 bytes and a few characters. */
export const MIN_PIECE_COUNT = 300;

// SentencePiece's limit on `num_threads`.
const MAX_THREADS = 128;

const TRAINER_SCRIPT = join(
  PACKAGE_ROOT,
  'dist',
  'lib',
  'tokenizers',
  'sentencepiece',
  'trainer-process.js',
);

/** The options of {@link trainSentencePiece}. */
export interface SentencePieceTrainerOptions {
  /**
   * The maximum piece count, at least {@link MIN_PIECE_COUNT}. A small corpus gives fewer pieces.
   */
  readonly pieces: number;
  readonly threads: number;
}

const optionsSchema = z.strictObject({
  pieces: z.int().min(MIN_PIECE_COUNT).max(1_000_000),
  threads: z.int().min(1),
});

async function sendRequest(
  child: ChildProcess,
  sentences: readonly string[],
  request: TrainerRequest,
): Promise<void> {
  for (const message of [...iterateTextChunks(sentences, ({ length }) => length), request]) {
    // A send error means that `child` has exited, which `waitForResponse` reports.
    if (await new Promise((resolve) => child.send(message, resolve))) return;
    await setImmediate();
  }
}

function waitForResponse(child: ChildProcess): Promise<TrainerResponse> {
  return new Promise((resolve) => {
    const resolveWithError = (code: 'INTERNAL' | 'OUT_OF_MEMORY', reason: string): void =>
      resolve({ code, message: `SentencePiece's trainer ${reason}.` });
    child.on('message', resolve);
    child.on('error', (error) =>
      resolveWithError('INTERNAL', `did not start (${getErrorMessage(error)})`),
    );
    child.on('exit', (status, signal) =>
      signal === 'SIGKILL'
        ? resolveWithError(
            'OUT_OF_MEMORY',
            'was killed by SIGKILL, probably because memory ran out. Use less text',
          )
        : resolveWithError('INTERNAL', `exited with ${signal ?? `status ${status}`}`),
    );
  });
}

/**
 * Trains a lossless unigram model with byte fallback and identity normalization. The result is
 * deterministic for the same `sentences` and `options`.
 *
 * The trainer runs in a child process, because it cannot be cancelled, writes to standard error and
 * calls `exit` on errors. This also releases its memory afterwards.
 * @throws {@link BuntaiError} `EMPTY_INPUT` if `sentences` contains no trainable text.
 */
export async function trainSentencePiece(
  sentences: readonly string[],
  options: SentencePieceTrainerOptions,
  signal?: AbortSignal,
): Promise<SentencePieceFiles> {
  const { pieces, threads } = parseOptions('trainSentencePiece', optionsSchema, options);
  const fork = await loadFork();
  throwIfAborted(signal);
  const child = fork(TRAINER_SCRIPT, {
    // Ctrl-C sends SIGINT to the whole process group, and only the host process should handle it.
    detached: true,
    execArgv: [],
    killSignal: 'SIGKILL',
    serialization: 'advanced',
    signal,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  try {
    const request = { pieceCount: pieces, threadCount: Math.min(threads, MAX_THREADS) };
    child.once('spawn', () => void sendRequest(child, sentences, request));
    const response = await waitForResponse(child);
    throwIfAborted(signal);
    if ('code' in response) throw new BuntaiError(response.code, response.message);
    return {
      model: response.model,
      settings: { prefix: '', sentinels: DEFAULT_SENTINEL_COUNT, normalization: 'none' },
    };
  } finally {
    child.kill('SIGKILL');
  }
}
