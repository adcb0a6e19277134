import { type Command, Option } from 'commander';
import { augmentRoundTrip } from '../../augment/round-trip/augment-round-trip';
import { deeplTranslator } from '../../augment/round-trip/deepl-translator';
import { type LocalOptions, localTranslator } from '../../augment/round-trip/local-translator';
import type { Translator } from '../../augment/round-trip/translator';
import { checkPairsOutput, writePairs } from '../../data/write-pairs';
import type { PlacementOptions } from '../../model/device-config';
import type { Rewriter } from '../../inference/rewriter';
import { addFilterOptions, type FilterFlags, parseFilterFlags } from '../options/filter-flags';
import { addDeviceOptions, addSearchOptions } from '../options/flags';
import { runInterruptibly } from '../interrupt';
import { loadRewriter } from '../options/load-rewriter';
import {
  addPairsOptions,
  PAIRS_FORMAT_HELP,
  type PairsFlags,
  readPairsInput,
} from '../options/pairs-input';

interface AugmentFlags
  extends
    PairsFlags,
    FilterFlags,
    PlacementOptions,
    Omit<LocalOptions, 'toEnglish' | 'toJapanese'> {
  readonly out: string;
  readonly overwrite?: boolean;
  readonly deepl?: boolean;
  readonly toEnglish?: string;
  readonly toJapanese?: string;
  readonly toEnglishPrefix?: string;
  readonly toJapanesePrefix?: string;
  readonly cache?: string | false;
  readonly filters: boolean;
}

const LOCAL_TRANSLATOR_FLAGS = [
  ...['toEnglish', 'toJapanese', 'toEnglishPrefix', 'toJapanesePrefix'],
  ...['raw', 'maxTokens', 'beams', 'lengthPenalty'],
];

/** Adds `buntai augment`. */
export function addAugmentCommand(program: Command): void {
  const command = program
    .command('augment')
    .argument('<pairs>', `Pairs to augment. ${PAIRS_FORMAT_HELP}`)
    .requiredOption(
      '--out <file>',
      'Path of the new .jsonl file, which receives the input pairs and the added pairs.',
    )
    .option(
      '--overwrite',
      'Replace the --out file if it exists. Default: an existing file is an error.',
    )
    .addOption(
      new Option(
        '--deepl',
        'Translate with the DeepL API, using the key in DEEPL_AUTH_KEY. This sends the texts ' +
          'to DeepL. Either --deepl or --to-english is required.',
      ).conflicts(LOCAL_TRANSLATOR_FLAGS),
    )
    .option(
      '--to-english <model>',
      'Local Japanese-to-English model: a directory or a Hugging Face name. Either --deepl ' +
        'or --to-english is required.',
    )
    .option(
      '--to-japanese <model>',
      'Local English-to-Japanese model: a directory or a Hugging Face name. Default: the ' +
        'reverse direction of the --to-english model.',
    )
    .option(
      '--to-english-prefix <text>',
      "Task prefix for a --to-english model that is a T5. Default: the model's saved prefix.",
    )
    .option(
      '--to-japanese-prefix <text>',
      "Task prefix for a --to-japanese model that is a T5. Default: the model's saved prefix.",
    )
    .option(
      '--cache <directory>',
      'Directory of the translation cache. Default: buntai/translations under ' +
        'XDG_CACHE_HOME, or under ~/.cache if that is unset.',
    )
    .option('--no-cache', 'Neither read nor write cached translations. Default: the cache is used.')
    .option(
      '--no-filters',
      'Keep every added pair. Default: --drop-duplicates --max-length-difference 13 ' +
        '--min-chrf 10, unless other filter flags are given, which replace all three.',
    )
    .action(runAugment);
  addPairsOptions(addDeviceOptions(addSearchOptions(addFilterOptions(command))));
}

async function runAugment(path: string, flags: AugmentFlags, command: Command): Promise<void> {
  const { out, overwrite, cache, deepl, toEnglish, toJapanese } = flags;
  if (!deepl && toEnglish === undefined) {
    command.error(
      'error: a translator is required: pass --deepl, or --to-english and --to-japanese',
    );
  }
  if (flags.toJapanesePrefix !== undefined && toJapanese === undefined) {
    command.error('error: --to-japanese-prefix needs --to-japanese');
  }
  const filterOptions = parseFilterFlags(flags, command);
  if (filterOptions && !flags.filters)
    command.error('error: --no-filters cannot be used with a filter');
  const filters = flags.filters && filterOptions;

  const inputPairs = await readPairsInput(path, flags);
  await checkPairsOutput({ path: out, overwrite });
  const translator = deepl ? deeplTranslator() : await loadTranslator(flags);
  const { added, dropped } = await runInterruptibly(out, async (callOptions) => {
    const result = await augmentRoundTrip(inputPairs, {
      translator,
      filters,
      cache,
      ...callOptions,
    });
    await writePairs(result.pairs, { path: out, overwrite });
    return result;
  });
  const [inputCount, addedCount, droppedCount] = [inputPairs, added, dropped].map(({ length }) =>
    length.toLocaleString('en'),
  );
  process.stdout.write(
    `Saved ${out}: ${inputCount} input pairs and ${addedCount} new pairs. ` +
      `The filters dropped ${droppedCount} more.\n`,
  );
}

async function loadTranslator(flags: AugmentFlags): Promise<Translator> {
  const { device, threads, raw, maxTokens, beams, lengthPenalty } = flags;
  const loadModel = (model: string, prefix?: string): Promise<Rewriter> =>
    loadRewriter(
      model,
      { device, threads, prefix },
      flags.toJapanese === undefined ? 'both' : 'forward',
    );
  const toEnglish = await loadModel(flags.toEnglish!, flags.toEnglishPrefix);
  const toJapanese =
    flags.toJapanese === undefined
      ? undefined
      : await loadModel(flags.toJapanese, flags.toJapanesePrefix);
  return localTranslator({ toEnglish, toJapanese, raw, maxTokens, beams, lengthPenalty });
}
