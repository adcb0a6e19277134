import { basename } from 'node:path';
import { type Command, Option } from 'commander';
import { iterateChunks } from '../../core/iteration';
import {
  describePairs,
  type LengthStatistics,
  type PairStatistics,
} from '../../data/describe-pairs';
import { type Diagnosis, diagnosePairs } from '../../data/diagnosis/diagnose-pairs';
import { type DroppedPair, type Filtered, filterPairs } from '../../data/filters/filter-pairs';
import { formatJsonLine, createPairFormatter } from '../../data/formats/json/json-lines';
import type { PlacementOptions } from '../../model/device-config';
import { reportData } from '../../report/report-data';
import { checkReportFile } from '../../report/html/write-page';
import { addFilterOptions, type FilterFlags, parseFilterFlags } from '../options/filter-flags';
import { addDeviceOptions } from '../options/flags';
import {
  addPairsOptions,
  NO_DIAGNOSE_HELP,
  PAIRS_FORMAT_HELP,
  type PairsFlags,
  readPairsWithOrigin,
  type SkippedRow,
} from '../options/pairs-input';
import { withProgress } from '../output/progress';

interface DataFlags extends PairsFlags, FilterFlags, PlacementOptions {
  readonly diagnose: boolean;
  readonly json?: boolean;
  readonly jsonl?: boolean;
  readonly dropped?: boolean;
  readonly report?: string;
}

const PAIRS_PER_WRITE = 1000;

/** Adds `buntai data`. */
export function addDataCommand(program: Command): void {
  const command = addPairsOptions(program.command('data'))
    .argument('<pairs>', `Pairs to inspect. ${PAIRS_FORMAT_HELP}`)
    .option(
      '--json',
      'Print the statistics, and every skipped, defective or dropped row, as JSON. Default: ' +
        'a text summary.',
    )
    .addOption(
      new Option(
        '--jsonl',
        'Print the kept pairs as JSON Lines of { source, target }. Default: a text summary.',
      ).conflicts('json'),
    )
    .addOption(
      new Option(
        '--dropped',
        'Print the pairs that the filters dropped, each with its reason, as JSON Lines. ' +
          'Requires a filter flag. Default: a text summary.',
      ).conflicts(['json', 'jsonl']),
    )
    .option('--no-diagnose', NO_DIAGNOSE_HELP)
    .option(
      '--report <file.html>',
      'Also write an HTML report with plots of the lengths. Default: no report.',
    )
    .action(runData);
  addDeviceOptions(addFilterOptions(command));
}

async function runData(path: string, flags: DataFlags, command: Command): Promise<void> {
  const filters = parseFilterFlags(flags, command);
  if (flags.dropped && !filters) command.error('error: --dropped needs a filter');
  if (flags.report !== undefined) await checkReportFile(flags.report);
  const skipped: SkippedRow[] = [];
  const input = await readPairsWithOrigin(path, flags, { skipped });
  const { pairs, columns, direction } = input;
  process.stderr.write(`${direction}\n`);
  const { defects, error: diagnosisError }: Diagnosis = flags.diagnose
    ? await withProgress((onProgress) => diagnosePairs(pairs, input, { onProgress }))
    : { defects: new Map() };
  // If the diagnosis rejects the table, its statistics are still printed, but its pairs are not.
  if (diagnosisError && (flags.jsonl || flags.dropped)) throw diagnosisError;
  const validIndices = [...pairs.keys()].filter((index) => !defects.has(index));
  const validPairs = validIndices.map((index) => pairs[index]!);
  const filtered =
    filters &&
    (await withProgress((onProgress) => filterPairs(validPairs, { ...filters, onProgress })));
  const toDroppedRecord = ({ pair: { source, target }, ...details }: DroppedPair): object => ({
    ...details,
    index: validIndices[details.index],
    source,
    target,
  });
  if (flags.report !== undefined) {
    const maxLengthDifference = filtered?.thresholds.keepShare ?? filters?.maxLengthDifference;
    await reportData(pairs, { out: flags.report, name: basename(path), maxLengthDifference });
  }
  if (flags.jsonl) {
    const kept = filtered?.kept ?? validPairs;
    printInChunks(kept, createPairFormatter(kept, ['augmentedFrom']));
  } else if (flags.dropped) {
    printInChunks(filtered!.dropped, (dropped) => formatJsonLine(toDroppedRecord(dropped)));
  } else if (flags.json) {
    const filterResults = filtered && {
      ...filtered,
      kept: filtered.kept.length,
      dropped: filtered.dropped.map(toDroppedRecord),
    };
    const diagnosis = { defects: [...defects.values()], refusal: diagnosisError?.message };
    const result = {
      ...describePairs(pairs),
      columns,
      skipped,
      ...diagnosis,
      filters: filterResults,
    };
    printLines([JSON.stringify(result, null, 2)]);
  } else {
    printLines(formatSummary(describePairs(pairs), skipped.length, defects.size, filtered));
  }
  if (diagnosisError) throw diagnosisError;
}

function formatSummary(
  statistics: PairStatistics,
  skippedCount: number,
  defectCount: number,
  filtered?: Filtered,
): string[] {
  const formatCount = (value: number): string => value.toLocaleString('en');
  const formatCountAndPercent = (value: number): string =>
    `${formatCount(value)} (${((100 * value) / statistics.pairs).toFixed(1)}%)`;
  const formatLengths = ({ min, median, mean, max }: LengthStatistics): string =>
    `${min} to ${max} characters, median ${median}, mean ${mean.toFixed(1)}`;
  return Object.entries({
    Pairs: formatCount(statistics.pairs),
    'Distinct sources': formatCount(statistics.distinctSources),
    Duplicates: formatCountAndPercent(statistics.duplicates),
    Unchanged: formatCountAndPercent(statistics.unchanged),
    'With English': formatCountAndPercent(statistics.withEnglish),
    'Skipped rows': formatCount(skippedCount),
    Defective: formatCountAndPercent(defectCount),
    'Source length': formatLengths(statistics.sourceLength),
    'Target length': formatLengths(statistics.targetLength),
    ...(filtered && {
      Dropped: formatCountAndPercent(filtered.dropped.length),
      Kept: formatCountAndPercent(filtered.kept.length),
    }),
  }).map(([label, value]) => label.padEnd(18) + value);
}

function printInChunks<T>(items: readonly T[], formatLine: (item: T) => string): void {
  for (const chunk of iterateChunks(items, PAIRS_PER_WRITE)) printLines(chunk.map(formatLine));
}

function printLines(lines: readonly string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}
