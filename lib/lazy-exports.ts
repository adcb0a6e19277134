// The exports that inference does not use. Their modules take longer to load than the rest of the
// package, so each is loaded on its first call. `require` keeps that call synchronous, and lets a
// bundler find the module.
/* eslint-disable @typescript-eslint/no-require-imports */

import { withProgressGuard } from './core/progress-guard';

type AnyFunction = (...args: never[]) => unknown;

/** Returns a function that calls the export `name` of the module from `loadModule`. */
function createLazyFunction<F extends AnyFunction>(name: string, loadModule: () => unknown): F {
  const lazyFunction = (...args: never[]): unknown =>
    (loadModule() as Record<string, F>)[name]!(...args);
  return Object.defineProperty(lazyFunction, 'name', { value: name }) as F;
}

/** {@link createLazyFunction} for an asynchronous function that accepts `onProgress`. */
function createLazyAsyncFunction<F extends (...args: never[]) => Promise<unknown>>(
  name: string,
  loadModule: () => unknown,
): F {
  return withProgressGuard(createLazyFunction<F>(name, loadModule));
}

export const augmentRoundTrip: typeof import('./augment/round-trip/augment-round-trip').augmentRoundTrip =
  createLazyAsyncFunction('augmentRoundTrip', () =>
    require('./augment/round-trip/augment-round-trip'),
  );
export const deeplTranslator: typeof import('./augment/round-trip/deepl-translator').deeplTranslator =
  createLazyFunction('deeplTranslator', () => require('./augment/round-trip/deepl-translator'));
export const evaluate: typeof import('./evaluation/evaluate').evaluate = createLazyAsyncFunction(
  'evaluate',
  () => require('./evaluation/evaluate'),
);
export const exportModel: typeof import('./model/export').exportModel = createLazyAsyncFunction(
  'exportModel',
  () => require('./model/export'),
);
export const filterPairs: typeof import('./data/filters/filter-pairs').filterPairs =
  createLazyAsyncFunction('filterPairs', () => require('./data/filters/filter-pairs'));
export const loadCorpus: typeof import('./corpora/load-corpus').loadCorpus =
  createLazyAsyncFunction('loadCorpus', () => require('./corpora/load-corpus'));
export const localTranslator: typeof import('./augment/round-trip/local-translator').localTranslator =
  createLazyAsyncFunction('localTranslator', () =>
    require('./augment/round-trip/local-translator'),
  );
export const lossOf: typeof import('./evaluation/pair-loss').lossOf = createLazyFunction(
  'lossOf',
  () => require('./evaluation/pair-loss'),
);
export const pretrain: typeof import('./training/pretrain').pretrain = createLazyAsyncFunction(
  'pretrain',
  () => require('./training/pretrain'),
);
export const reportData: typeof import('./report/report-data').reportData = createLazyAsyncFunction(
  'reportData',
  () => require('./report/report-data'),
);
export const reportEvaluation: typeof import('./report/report-evaluation').reportEvaluation =
  createLazyAsyncFunction('reportEvaluation', () => require('./report/report-evaluation'));
export const reportTraining: typeof import('./report/report-training').reportTraining =
  createLazyAsyncFunction('reportTraining', () => require('./report/report-training'));
export const runExperiment: typeof import('./experiment/run-experiment').runExperiment =
  createLazyAsyncFunction('runExperiment', () => require('./experiment/run-experiment'));
export const score: typeof import('./metrics/score').score = createLazyAsyncFunction('score', () =>
  require('./metrics/score'),
);
export const train: typeof import('./training/train').train = createLazyAsyncFunction('train', () =>
  require('./training/train'),
);
