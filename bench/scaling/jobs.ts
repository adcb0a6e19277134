import { compareSystems } from '../../lib/metrics/compare-systems';
import {
  evaluate,
  filterPairs,
  type Pair,
  pretrain,
  readPairs,
  reportData,
  reportEvaluation,
  score,
  splitPairs,
  train,
} from '../../lib/index';
import { PhraseTable } from '../../lib/evaluation/phrase-table-baseline';
import { tokenizeWithMecab } from '../../lib/tokenizers/mecab';
import { trainSentencePiece } from '../../lib/tokenizers/sentencepiece/train-tokenizer';
import type { FileFormat, JobInputs, InputSize } from './inputs';

/** One operation of buntai whose scaling is measured. */
export interface ScalingJob {
  readonly sizes: readonly InputSize[];
  readonly needsModel?: boolean;
  /** Prepares the inputs, untimed, and returns the API call to time. */
  readonly prepareApiCall: (inputs: JobInputs) => (() => unknown) | Promise<() => unknown>;
  /** Returns the arguments of the equivalent CLI command, if there is one. */
  readonly getCliArgs?: (inputs: JobInputs) => Promise<string[]>;
  /** Times the CLI at the first size only, because larger sizes would repeat the API's result. */
  readonly timesCliOnce?: boolean;
}

const createSizes = (...lineCounts: number[]): InputSize[] =>
  lineCounts.map((lines) => ({ lines }));
const LONG_TEXT = { lines: 100, characters: 10_000 };
// About the maximum sentence length that a model accepts.
const LONG_SENTENCES = { lines: 20, characters: 1000 };
const TEXT_SIZES = [...createSizes(100, 10_000, 1_000_000), LONG_TEXT];
const MODEL_SIZES = [...createSizes(100, 10_000), LONG_SENTENCES];

const VOCABULARY_SIZE = 8000;
const TRAINING_STEPS = 20;
const CYCLE_PAIRS_SIZE = { lines: 100 };

function createReadJob(format: FileFormat): ScalingJob {
  return {
    sizes: TEXT_SIZES,
    async prepareApiCall(inputs) {
      const path = await inputs.getFile(format);
      return () => readPairs(path);
    },
    getCliArgs: async (inputs) => ['data', await inputs.getFile(format)],
    timesCliOnce: format !== 'tsv',
  };
}

/** Creates a job that calls `operation` on the pairs and needs no model. */
function createPairsJob(
  operation: (pairs: Pair[], inputs: JobInputs) => unknown,
  getCliFlags?: (inputs: JobInputs) => string[],
): ScalingJob {
  return {
    sizes: TEXT_SIZES,
    prepareApiCall(inputs) {
      const pairs = inputs.getPairs();
      return () => operation(pairs, inputs);
    },
    getCliArgs:
      getCliFlags &&
      (async (inputs) => ['data', await inputs.getFile('tsv'), ...getCliFlags(inputs)]),
  };
}

function createSourcesJob(
  sizes: InputSize[],
  operation: (texts: string[], inputs: JobInputs) => unknown,
): ScalingJob {
  return {
    sizes,
    prepareApiCall(inputs) {
      const texts = inputs.getTexts('source');
      return () => operation(texts, inputs);
    },
  };
}

/** Returns the flags that the `train` and `pretrain` jobs share. */
function getTrainingFlags(inputs: JobInputs, steps: number): string[] {
  return [
    '--out',
    inputs.createOutputPath(),
    '--max-steps',
    String(steps),
    ...inputs.getThreadFlags(),
  ];
}

function createPretrainJob(maxSteps: number, sizes: InputSize[]): ScalingJob {
  return {
    timesCliOnce: true,
    sizes,
    async prepareApiCall(inputs) {
      const files = await inputs.getFile('sources');
      const { threads } = inputs.config;
      return () => pretrain({ files, out: inputs.createOutputPath(), maxSteps, threads });
    },
    getCliArgs: async (inputs) => [
      'pretrain',
      await inputs.getFile('sources'),
      ...getTrainingFlags(inputs, maxSteps),
    ],
  };
}

function createRewriteJob(beams: number, sizes: InputSize[]): ScalingJob {
  return {
    sizes,
    needsModel: true,
    async prepareApiCall(inputs) {
      const [rewriter, texts] = [await inputs.loadRewriter(), inputs.getTexts('source')];
      return () => rewriter.rewrite(texts, { beams });
    },
    getCliArgs: async (inputs) => [
      ...['rewrite', inputs.config.model, await inputs.getFile('sources')],
      ...['--beams', String(beams), ...inputs.getThreadFlags()],
    ],
  };
}

function createEvaluateJob(withReport: boolean): ScalingJob {
  return {
    sizes: withReport ? createSizes(100, 1000) : MODEL_SIZES,
    needsModel: true,
    async prepareApiCall(inputs) {
      const [rewriter, pairs] = [await inputs.loadRewriter(), inputs.getPairs()];
      if (!withReport) return () => evaluate(rewriter, pairs);
      return () => reportEvaluation(rewriter, pairs, { out: inputs.createOutputPath('.html') });
    },
    getCliArgs: async (inputs) => [
      ...['evaluate', inputs.config.model, await inputs.getFile('tsv'), ...inputs.getThreadFlags()],
      ...(withReport ? ['--report', inputs.createOutputPath('.html')] : []),
    ],
  };
}

/** The jobs by name. */
export const JOBS: Readonly<Record<string, ScalingJob>> = {
  'read-tsv': createReadJob('tsv'),
  'read-csv': createReadJob('csv'),
  'read-jsonl': createReadJob('jsonl'),
  split: createPairsJob((pairs) => splitPairs(pairs)),
  filter: createPairsJob(
    (pairs) => filterPairs(pairs, { dropDuplicates: true, keepShare: 0.9, minChrf: 10 }),
    () => ['--drop-duplicates', '--keep-share', '0.9', '--min-chrf', '10'],
  ),
  'report-data': createPairsJob(
    (pairs, inputs) => reportData(pairs, { out: inputs.createOutputPath('.html') }),
    (inputs) => ['--report', inputs.createOutputPath('.html')],
  ),
  tokenize: createSourcesJob(TEXT_SIZES, (texts) => tokenizeWithMecab(texts)),
  score: {
    sizes: TEXT_SIZES,
    prepareApiCall(inputs) {
      const [sources, targets] = [inputs.getTexts('source'), inputs.getTexts('target')];
      return () => score(sources, targets);
    },
    getCliArgs: async (inputs) => [
      'score',
      await inputs.getFile('sources'),
      await inputs.getFile('targets'),
    ],
  },
  bootstrap: {
    sizes: [...createSizes(100, 10_000, 100_000), LONG_TEXT],
    prepareApiCall(inputs) {
      const sentences = inputs.getPairs().map(({ source, target }, lineIndex) => ({
        source,
        outputs: [lineIndex % 2 === 0 ? target : source, source],
        references: [target],
      }));
      const settings = { tokenizer: 'ja-mecab', normalize: false, perSentence: false } as const;
      return () => compareSystems(sentences, settings);
    },
  },
  'phrase-table': {
    ...createPairsJob((pairs) => PhraseTable.train(pairs)),
    sizes: [...createSizes(100, 10_000, 100_000), LONG_TEXT],
  },
  sentencepiece: createSourcesJob(
    [...createSizes(100, 10_000, 100_000), LONG_TEXT],
    (texts, { config }) =>
      trainSentencePiece(texts, { pieces: VOCABULARY_SIZE, threads: config.threads ?? 2 }),
  ),
  'pretrain-start': createPretrainJob(1, createSizes(100, 10_000, 1_000_000)),
  'pretrain-steps': createPretrainJob(TRAINING_STEPS, [...createSizes(100), LONG_SENTENCES]),
  train: {
    sizes: [...createSizes(100, 10_000), { ...LONG_SENTENCES, lines: 5 }],
    timesCliOnce: true,
    prepareApiCall(inputs) {
      const options = { maxSteps: TRAINING_STEPS, threads: inputs.config.threads };
      const pairs = inputs.getPairs();
      return () => train({ pairs, out: inputs.createOutputPath(), ...options });
    },
    getCliArgs: async (inputs) => [
      'train',
      await inputs.getFile('tsv'),
      ...getTrainingFlags(inputs, TRAINING_STEPS),
    ],
  },
  cycle: {
    timesCliOnce: true,
    sizes: createSizes(100, 10_000),
    prepareApiCall(inputs) {
      const options = { maxSteps: TRAINING_STEPS, threads: inputs.config.threads };
      const pairs = inputs.resize(CYCLE_PAIRS_SIZE).getPairs();
      const text = { sourceText: inputs.getTexts('source'), targetText: inputs.getTexts('target') };
      return () =>
        train({
          pairs,
          ...text,
          techniques: ['cycle'],
          out: inputs.createOutputPath(),
          ...options,
        });
    },
    getCliArgs: async (inputs) => [
      ...['train', await inputs.resize(CYCLE_PAIRS_SIZE).getFile('tsv'), '--techniques', 'cycle'],
      ...['--source-text', await inputs.getFile('sources')],
      ...[
        '--target-text',
        await inputs.getFile('targets'),
        ...getTrainingFlags(inputs, TRAINING_STEPS),
      ],
    ],
  },
  greedy: createRewriteJob(1, MODEL_SIZES),
  beams: createRewriteJob(4, MODEL_SIZES),
  evaluate: createEvaluateJob(false),
  'report-evaluation': createEvaluateJob(true),
  save: {
    sizes: createSizes(1),
    needsModel: true,
    async prepareApiCall(inputs) {
      const rewriter = await inputs.loadRewriter();
      return () => rewriter.save(inputs.createOutputPath());
    },
  },
  load: {
    ...createRewriteJob(1, createSizes(1)),
    prepareApiCall: (inputs) => () => inputs.loadRewriter(),
  },
};
