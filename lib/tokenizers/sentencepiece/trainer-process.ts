// The child process of `trainSentencePiece`. It receives chunks of sentences and then a
// `TrainerRequest`, and sends one `TrainerResponse`.
import { BuntaiError, getErrorCode, type ErrorCode, getErrorMessage } from '../../core/errors';
import { awaitJob } from '../../native/job';
import { loadTextAddon } from '../../native/load';
import { prepareTrainingCorpus } from './training-corpus';

/** The training options, sent after the last chunk of sentences. */
export interface TrainerRequest {
  readonly pieceCount: number;
  readonly threadCount: number;
}

/** The contents of a `spiece.model`, or an error. */
export type TrainerResponse =
  { readonly model: Uint8Array } | { readonly code: ErrorCode; readonly message: string };

// <pad>, </s>, <unk> and the bytes.
const RESERVED_PIECE_COUNT = 3 + 256;

async function trainModel(
  sentences: string[],
  { pieceCount, threadCount }: TrainerRequest,
): Promise<Uint8Array> {
  const corpus = prepareTrainingCorpus(sentences, pieceCount - RESERVED_PIECE_COUNT);
  if (corpus.length === 0) {
    throw new BuntaiError(
      'EMPTY_INPUT',
      'The text contains only spaces and control characters, so no vocabulary can be trained ' +
        'on it. Provide plain text with one sentence or paragraph per line.',
    );
  }
  const flags = {
    model_type: 'unigram',
    vocab_size: String(pieceCount),
    hard_vocab_limit: 'false',
    character_coverage: '1',
    byte_fallback: 'true',
    normalization_rule_name: 'identity',
    remove_extra_whitespaces: 'false',
    // Japanese has no spaces between words, so a dummy prefix would only add a token.
    add_dummy_prefix: 'false',
    pad_id: '0',
    eos_id: '1',
    unk_id: '2',
    bos_id: '-1',
    num_threads: String(threadCount),
  };
  return awaitJob((await loadTextAddon()).trainSentencePiece(corpus, flags));
}

const receivedSentences: string[] = [];
const sendResponse = (message: TrainerResponse): void => void process.send!(message);

process.on('message', (message: string[] | TrainerRequest) => {
  if (Array.isArray(message)) return void receivedSentences.push(...message);
  trainModel(receivedSentences.splice(0), message).then(
    (model) => sendResponse({ model }),
    (error) =>
      sendResponse({
        code: (getErrorCode(error) ?? 'INTERNAL') as ErrorCode,
        message: getErrorMessage(error),
      }),
  );
});
// The parent has exited. SIGKILL is needed because a normal exit would wait for the trainer.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
