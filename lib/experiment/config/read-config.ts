import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { parseOptions } from '../../core/options';
import { PACKAGE_ROOT } from '../../core/package';
import { createFileError } from '../../io/file-errors';
import { hasLossFilter } from '../../data/filters/filter-options';
import { readLines } from '../../data/read-lines';
import { checkTrainOptions } from '../../training/train';
import { getTrainOptions } from './cells';
import { experimentSchema, type ExperimentConfig } from './schema';

/** The names of the experiments in the package's `experiments/` directory. */
export const BUILT_IN_EXPERIMENTS = ['yasuno', 'kyogoku', 'ablation'];

/** A validated experiment, and the directory against which its relative paths resolve. */
export interface LoadedConfig {
  readonly config: ExperimentConfig;
  readonly configDirectory: string;
}

/**
 * Reads an experiment from a built-in name, a file path or an object. Every recipe is validated
 * here, so that no cell fails on its options after training has started.
 * @throws {@link BuntaiError} `INVALID_OPTION`, or any error of `readLines`.
 */
export async function readConfig(
  experiment: string | object,
  quick: boolean,
): Promise<LoadedConfig> {
  if (typeof experiment !== 'string')
    return { config: parseConfig('experiment', experiment, quick), configDirectory: resolve() };
  const path = BUILT_IN_EXPERIMENTS.includes(experiment)
    ? join(PACKAGE_ROOT, 'experiments', `${experiment}.json`)
    : experiment;
  if (!existsSync(path)) {
    throw createFileError(
      'FILE_NOT_FOUND',
      { path },
      `the experiment file does not exist. Pass the path of a JSON file, or one of ${BUILT_IN_EXPERIMENTS.join(', ')}.`,
    );
  }
  const text = (await readLines(path)).join('\n');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    const reason = getErrorMessage(cause).replace(/\s+/g, ' ');
    throw createFileError(
      'INVALID_OPTION',
      { path, cause },
      `the file is not valid JSON (${reason}).`,
    );
  }
  return { config: parseConfig(experiment, value, quick), configDirectory: dirname(resolve(path)) };
}

function parseConfig(name: string, value: unknown, quick: boolean): ExperimentConfig {
  const fullConfig = parseOptions(name, experimentSchema, value);
  const throwInvalidOption = (reason: string): never => {
    throw new BuntaiError('INVALID_OPTION', `${name}: ${reason}.`);
  };
  if (quick && !fullConfig.quick)
    throwInvalidOption(
      'the option `quick` is set, but the experiment has no `quick` key. Add the key, or omit the option',
    );
  const selectedConfig = quick
    ? parseOptions(name, experimentSchema, { ...fullConfig, ...fullConfig.quick })
    : fullConfig;
  const config = { ...selectedConfig, $schema: undefined, quick: undefined };
  const reason = findConfigErrors(config, name).next().value;
  return reason ? throwInvalidOption(reason) : config;
}

function* findConfigErrors(config: ExperimentConfig, name: string): Generator<string, undefined> {
  const { recipes, filters, translators } = config;
  if (Object.hasOwn(filters, 'none'))
    yield 'the filter name `none` is reserved for no filter. Choose another name';
  for (const [key, filter] of Object.entries(filters)) {
    if (hasLossFilter(filter) !== (filter.lossModel !== undefined)) {
      yield `the filter ${key} must set both \`lossModel\` and a loss threshold, or neither`;
    }
  }
  for (const [key, recipe] of Object.entries(recipes)) {
    if (recipe.baseline !== undefined && !Object.hasOwn(recipes, recipe.baseline)) {
      yield `the baseline of ${key}, ${recipe.baseline}, is not in \`recipes\``;
    }
    const text = { sourceText: [], targetText: [] };
    const pairs = [{ source: '', target: '' }];
    checkTrainOptions(`${name}: the recipe ${key}`, {
      ...getTrainOptions(recipe, text, 'base'),
      pairs,
    });
  }
  if (config.machineTranslate && !translators) yield '`machineTranslate` requires `translators`';
  for (const grid of config.grids) {
    if (grid.augment.includes(true) && !translators) yield '`augment` requires `translators`';
    for (const key of grid.filters) {
      if (key !== 'none' && !Object.hasOwn(filters, key)) yield `${key} is not in \`filters\``;
    }
    for (const key of grid.recipes) {
      if (!Object.hasOwn(recipes, key)) yield `${key} is not in \`recipes\``;
      const { text, preset } = recipes[key]!;
      if (text && !grid.extra) yield `${key} sets \`text\`, so its grid requires \`extra\``;
      if (grid.pairs.includes(0) && !(text && preset === 'yasuno')) {
        yield `${key} requires \`pairs\` above 0. Only the \`yasuno\` preset with \`text\` accepts 0`;
      }
    }
  }
}
