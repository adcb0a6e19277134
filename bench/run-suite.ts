import { getErrorCode, getErrorMessage } from '../lib/core/errors';
import type { BenchContext } from './bench-context';
import type { Comparison, Suite } from './results';
import type { SuiteName } from './suite-names';
import { benchDefaultRewriting } from './suites/default-rewriting';
import { benchDefaultTraining } from './suites/default-training';
import { benchMetrics } from './suites/metrics';
import { benchTimeToQuality } from './suites/time-to-quality';
import { benchGrammar, benchJapaneseT5, benchTranslation } from './suites/t5-rewriting';
import { benchT5Steps } from './suites/t5-training';
import { benchYasunoSteps } from './suites/yasuno-training';

type SuiteDefinition = { readonly title: string } & (
  { readonly run: (context: BenchContext) => Promise<Comparison[]> } | { readonly missing: string }
);

const JAPANESE_T5_HINT =
  'Pass one with --japanese-t5. To train one, run `buntai pretrain TEXT --out ja-t5`, then ' +
  '`buntai train snow-t15/train.tsv --base ja-t5 --out ja-t15`.';

function defineSuites({
  japaneseT5,
  t5,
  corpus,
}: BenchContext): Record<SuiteName, SuiteDefinition> {
  const defineGrammarSuite = (model: string, sequentialCount: number): SuiteDefinition => ({
    title: `${model} corrects grammar`,
    run: (context) => benchGrammar(model, sequentialCount, context),
  });
  return {
    'japanese-t5': {
      title: `a Japanese T5 rewrites ${corpus.name}`,
      ...(japaneseT5 === undefined
        ? { missing: JAPANESE_T5_HINT }
        : { run: (context) => benchJapaneseT5(japaneseT5, context) }),
    },
    'flan-t5-small': defineGrammarSuite('google/flan-t5-small', 40),
    'flan-t5-base': defineGrammarSuite('google/flan-t5-base', 20),
    translation: { title: `${t5} translates English to German`, run: benchTranslation },
    default: { title: `the default model rewrites ${corpus.name}`, run: benchDefaultRewriting },
    'train-yasuno': { title: 'training the yasuno model', run: benchYasunoSteps },
    'train-t5': { title: `fine-tuning ${t5}`, run: benchT5Steps },
    'train-default': { title: 'training the default model', run: benchDefaultTraining },
    race: { title: "training the default model, against Yasuno's recipe", run: benchTimeToQuality },
    metrics: { title: 'scoring Japanese', run: benchMetrics },
  };
}

/**
 * Runs the suite `name`. If its model is unavailable, the suite is reported as `missing` and the
 * run continues.
 */
export async function runSuite(name: SuiteName, context: BenchContext): Promise<Suite> {
  const definition = defineSuites(context)[name];
  const suite = { name, title: definition.title, comparisons: [] };
  if ('missing' in definition) return { ...suite, missing: definition.missing };
  context.onStage(`Timing ${name}.`);
  try {
    return { ...suite, comparisons: await definition.run(context) };
  } catch (error) {
    if (getErrorCode(error) !== 'DOWNLOAD_FAILED') throw error;
    return { ...suite, missing: getErrorMessage(error) };
  }
}
