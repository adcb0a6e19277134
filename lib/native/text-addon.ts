import type { Addon, Job } from './job';
import type { CycleBatch, EncodedPairs, Sequences } from './sequences';

/** A word-level model family, which also determines the tokenizer. */
export type WordModelFamily = 'edit' | 'free' | 'transformer';

/** The contents of `vocabulary.json`: the tokenizer's entry lists, keyed by table name. */
export type SerializedVocabulary = Record<string, string[]>;

/** The sizes of a model's input and output vocabularies. */
export interface VocabularySizes {
  readonly sourceVocabularySize: number;
  readonly targetVocabularySize: number;
}

/** Detokenized outputs with their edit spans. Each edit can be applied independently. */
export interface EditedTexts {
  readonly texts: string[];
  /**
   * One row per edit, with 7 columns: start and end in the source; start and end in the output text;
   * start and end in the output tokens, including EOS; and 1 if it deletes an out-of-vocabulary word.
   */
  readonly editSpans: Sequences;
}

/** Encodes text as the inputs of one model family, and decodes its outputs to text. */
export interface NativeTokenizer {
  /** Extends the vocabulary, which changes the ids: encode only after the last call. */
  addTrainingPairs(sources: readonly string[], targets: readonly string[]): Job<void>;
  /** Like `addTrainingPairs`, for unpaired sentences in `style`. */
  addUnpairedText(style: 'source' | 'target', texts: readonly string[]): Job<void>;
  /** Must be called after the last `add…` call, and before encoding or serializing. */
  fitProposer(): Job<void>;
  serializeVocabulary(): Job<SerializedVocabulary>;
  getVocabularySizes(): Job<VocabularySizes>;
  encodeSources(sources: readonly string[]): Job<Sequences>;
  /** The edit family omits the proposals of a fraction `proposalDropout` of the pairs. Default: 0. */
  encodePairs(
    sources: readonly string[],
    targets: readonly string[],
    proposalDropout?: number,
  ): Job<EncodedPairs>;
  /** `outputs` exclude EOS. */
  decode(sources: readonly string[], outputs: Sequences): Job<string[]>;
  /** The texts of `decode`, with their edit spans. */
  decodeWithEdits(sources: readonly string[], outputs: Sequences): Job<EditedTexts>;
  dispose(): Job<void>;
}

/** The inference-time calibration of an edit model's proposal logits. */
export interface EditCalibration {
  /** Added to the logit of each proposal. */
  readonly proposalBias: number;
  /** Whether the network may also make token-level edits that are not proposed. */
  readonly allowTokenEdits: boolean;
  /** The weight of the network's contribution to the proposal logits. */
  readonly networkWeight: number;
}

/** The edit family's tokenizer, which also proposes phrase-level edits. */
export interface NativeEditProcessor extends NativeTokenizer {
  /** Adds pairs to the proposer's corpus, effective after `fitProposer`. It changes no token id. */
  addProposerPairs(sources: readonly string[], targets: readonly string[]): Job<void>;
  /** Frees the training pairs and unpaired text. Call it after the last `fitProposer`. */
  releaseCorpus(): Job<void>;
  setCalibration(calibration: EditCalibration): Job<void>;
  /** The contents of `phrases.bin`: the trained state that `serializeVocabulary` omits. */
  serializeCounts(): Job<Uint8Array>;
  /** `outputs` exclude EOS. `proposalDropout` applies to the pairs that `reverse` reads. */
  encodeCycle(
    sources: readonly string[],
    outputs: Sequences,
    reverse: NativeEditProcessor,
    proposalDropout: number,
  ): Job<CycleBatch>;
}

/** MeCab with an open dictionary. */
export interface NativeMecab {
  getInfo(): { version: string; entries: number };
  /** Returns the words of each text separated by single spaces, like `mecab -Owakati`. */
  tokenize(texts: readonly string[]): Job<string[]>;
  createWordTokenizer(
    serializedVocabulary: SerializedVocabulary,
    placeholderCount: number,
    threads: number,
  ): Job<NativeTokenizer>;
  createEditProcessor(
    serializedVocabulary: SerializedVocabulary,
    serializedCounts: Uint8Array,
    threads: number,
  ): Job<NativeEditProcessor>;
}

/** The replacement tables of NEologd's text normalization. */
export interface NeologdTables {
  /** Keys have one character, or two for a half-width kana with its voicing mark. */
  readonly characters: Record<string, string>;
  /** A run of characters that map to the same value is collapsed to one occurrence of it. */
  readonly runs: Record<string, string>;
}

/** The options of `openSentencePiece`. */
export interface NativeSentencePieceOptions {
  /** The contents of `spiece.model`. */
  readonly model: Uint8Array;
  /**
   * A model with the same normalizer, only byte pieces and no dummy prefix. SentencePiece reports
   * offsets per piece, so this model maps each normalized character to its source offset.
   */
  readonly offsetModel: Uint8Array;
  readonly prefix: string;
  readonly neologd: NeologdTables | undefined;
  readonly sentinelIds: Int32Array;
  readonly hasDummyPrefix: boolean;
  readonly cleanUpSpaces: boolean;
}

/** An open SentencePiece model. */
export interface NativeSentencePiece {
  /** Encodes without the task prefix and without EOS. */
  encodeTexts(texts: readonly string[]): Job<Sequences>;
  /** Encodes the task prefix, the text and EOS. */
  encodeSources(sources: readonly string[]): Job<Sequences>;
  encodePairs(sources: readonly string[], targets: readonly string[]): Job<EncodedPairs>;
  /** For each text, the normalized characters that are encoded as `<unk>`. */
  findUnknownCharacters(texts: readonly string[]): Job<string[]>;
  /**
   * `outputs` exclude EOS. With `raw`, each text equals transformers' output with
   * `skip_special_tokens`. Otherwise the source's characters are restored, and an output that is not
   * valid text is decoded as ''.
   */
  decode(sources: readonly string[], outputs: Sequences, raw: boolean): Job<string[]>;
  /** The texts of `decode`, with their edit spans. */
  decodeWithEdits(sources: readonly string[], outputs: Sequences, raw: boolean): Job<EditedTexts>;
  dispose(): Job<void>;
}

/** The exports of `native/binding/text_addon.cc`. */
export interface TextAddon extends Addon {
  /** Until `untrackChild`, the child process `pid` is reaped even if this thread is terminated. */
  trackChild(pid: number): void;
  untrackChild(pid: number): void;
  openMecab(directory: string): Job<NativeMecab>;
  openSentencePiece(options: NativeSentencePieceOptions): Job<NativeSentencePiece>;
  /** Returns a `spiece.model`. It cannot be cancelled, and some corpora abort the process. */
  trainSentencePiece(sentences: readonly string[], flags: Record<string, string>): Job<Uint8Array>;
}
