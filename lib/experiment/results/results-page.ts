import type { Pair } from '../../data/pair';
import { METRIC_NAMES } from '../../metrics/statistics/statistics-table';
import { buildBleuGuideSection } from '../../report/sections/bleu-guide';
import { buildLengthsSection } from '../../report/sections/lengths';
import { buildLossSection } from '../../report/sections/loss';
import { METRIC_LABELS } from '../../report/sections/metric-labels';
import type { Page } from '../../report/html/page';
import { buildSamplesSection } from '../../report/sections/samples';
import { buildScoresSection, COPY_BASELINE_LABEL } from '../../report/sections/scores';
import { formatCount, type Section } from '../../report/sections/section';
import type { Table } from '../../report/html/table';
import { formatCondition } from '../config/cells';
import type { CellResult, ExperimentResults } from './results';
import type { Summary } from './summarize';

const MAX_LENGTH_THRESHOLDS = 3;
const MAX_LOSS_CURVES = 12;
const MAX_SAMPLED_SYSTEMS = 8;

/**
 * Builds the report page. `results` must contain at least one finished cell.
 * @param pairs The pairs whose lengths are plotted.
 */
export async function buildResultsPage(
  results: ExperimentResults,
  pairs: readonly Pair[],
  signal?: AbortSignal,
): Promise<Page> {
  const { experiment, credit = '', summaries, cells, missing } = results;
  const formatLabel = (run: Summary | CellResult): string =>
    `${run.recipe}, ${formatCondition(run)}`;
  const sampledCells = selectBestCells(cells, MAX_SAMPLED_SYSTEMS);
  const samples = sampledCells[0]!.samples.map(({ source, target }, index) => ({
    source,
    target,
    rewrites: sampledCells.map((cell) => ({
      name: formatLabel(cell),
      text: cell.samples[index]!.rewrite,
    })),
  }));
  return {
    title: experiment.title,
    summary:
      `${formatCount(cells.length, 'cell')} run and ${missing.length.toLocaleString('en')} not run, ` +
      `scored on ${formatCount(cells[0]!.data.test!.count, 'test pair')}. ${credit}`,
    sections: [
      buildScorePlotsSection(summaries),
      { title: 'Scores', note: 'The mean of the runs.', table: buildScoresTable(summaries) },
      buildMeteorSection(summaries),
      ...(pairs.length > 0 ? await buildLengthSections(results, pairs, signal) : []),
      buildLossSection(
        selectBestCells(cells, MAX_LOSS_CURVES).map((cell) => ({
          name: formatLabel(cell),
          ...cell.training,
        })),
      ),
      buildBleuGuideSection([
        { name: COPY_BASELINE_LABEL, bleu: cells[0]!.copy.bleu },
        ...sampledCells.map((cell) => ({ name: formatLabel(cell), bleu: cell.scores.bleu })),
      ]),
      buildSamplesSection(samples),
    ],
  };
}

/**
 * Builds the length histogram, and a length-difference plot for each threshold applied to `pairs`.
 */
async function buildLengthSections(
  { cells, experiment }: ExperimentResults,
  pairs: readonly Pair[],
  signal?: AbortSignal,
): Promise<Section[]> {
  const thresholds = cells
    .filter(({ augment, pairing }) => !augment && pairing === 'true')
    .flatMap(
      ({ filter, filtering }) =>
        filtering?.thresholds.keepShare ?? experiment.filters[filter]?.maxLengthDifference ?? [],
    );
  const [firstThreshold, ...otherThresholds] = [...new Set(thresholds)].slice(
    0,
    MAX_LENGTH_THRESHOLDS,
  );
  const sections = [
    await buildLengthsSection(pairs, { maxLengthDifference: firstThreshold, signal }),
  ];
  for (const maxLengthDifference of otherThresholds) {
    const { note, plots } = await buildLengthsSection(pairs, { maxLengthDifference, signal });
    sections.push({
      title: `Lengths, with a threshold of ${maxLengthDifference}`,
      note,
      plots: plots!.slice(1),
    });
  }
  return sections;
}

/**
 * Selects `count` cells round-robin over the recipes, by descending BLEU within each recipe. Only
 * the first seed of each condition is considered.
 */
function selectBestCells(cells: readonly CellResult[], count: number): CellResult[] {
  const firstSeedCells = cells.filter(
    (cell) =>
      cell ===
      cells.find(
        (other) => other.recipe === cell.recipe && formatCondition(other) === formatCondition(cell),
      ),
  );
  const getRankInRecipe = ({ recipe, scores }: CellResult): number =>
    firstSeedCells.filter((other) => other.recipe === recipe && other.scores.bleu > scores.bleu)
      .length;
  return [...firstSeedCells]
    .sort((left, right) => getRankInRecipe(left) - getRankInRecipe(right))
    .slice(0, count);
}

function buildScorePlotsSection(summaries: readonly Summary[]): Section {
  const cells = [...new Set(summaries.map(formatCondition))];
  const recipes = [...new Set(summaries.map(({ recipe }) => recipe))];
  return buildScoresSection(
    METRIC_NAMES.map((metric) => ({
      metric: METRIC_LABELS[metric].heading,
      cells,
      series: recipes.map((name) => ({
        name,
        scores: cells.map(
          (cell) =>
            summaries.find(
              (summary) => summary.recipe === name && formatCondition(summary) === cell,
            )?.scores[metric],
        ),
      })),
      copy: summaries[0]!.copy[metric],
    })),
  );
}

/** Builds a table with one row per condition and recipe, and a last row for the copy baseline. */
export function buildScoresTable(summaries: readonly Summary[]): Table {
  return {
    columns: [
      'Data',
      'Recipe',
      'Pairs used',
      'Runs',
      ...METRIC_NAMES.map((metric) => METRIC_LABELS[metric]),
    ],
    rows: [
      ...summaries.map((summary) => [
        formatCondition(summary),
        summary.recipe,
        summary.trainPairs,
        summary.runs,
        ...METRIC_NAMES.map((metric) => summary.scores[metric].mean),
      ]),
      [
        'Any',
        COPY_BASELINE_LABEL,
        undefined,
        undefined,
        ...METRIC_NAMES.map((metric) => summaries[0]!.copy[metric]),
      ],
    ],
  };
}

function buildMeteorSection(summaries: readonly Summary[]): Section {
  const statisticColumns = ['Minimum', 'Maximum', 'Mean', 'Deviation'].map((heading) => ({
    heading,
    digits: 4,
  }));
  return {
    title: 'METEOR by sentence',
    note: "Over the test sentences, as the mean of the runs. The change is the mean's, from the recipe's baseline.",
    table: {
      columns: [
        'Data',
        'Recipe',
        ...statisticColumns,
        { heading: 'Change, %', digits: 1, signed: true },
      ],
      rows: summaries.map((summary) => {
        const { minimum, maximum, mean, deviation } = summary.meteorSpread;
        return [
          formatCondition(summary),
          summary.recipe,
          minimum,
          maximum,
          mean,
          deviation,
          summary.change?.meteor,
        ];
      }),
    },
  };
}
