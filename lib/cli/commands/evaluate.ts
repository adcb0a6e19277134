import { basename, resolve } from 'node:path';
import type { Command } from 'commander';
import { reversePair } from '../../data/pair';
import { evaluate } from '../../evaluation/evaluate';
import type { PlacementOptions } from '../../model/device-config';
import type { Rewriter } from '../../inference/rewriter';
import { reportEvaluation } from '../../report/report-evaluation';
import { checkReportFile } from '../../report/html/write-page';
import {
  addDecodingOptions,
  addDeviceOptions,
  addScoringOptions,
  type DecodingFlags,
  type ScoringFlags,
} from '../options/flags';
import { loadRewriter } from '../options/load-rewriter';
import {
  addPairsOptions,
  PAIRS_FORMAT_HELP,
  type PairsFlags,
  readPairsInput,
  type SecondFileFlags,
} from '../options/pairs-input';
import { withProgress } from '../output/progress';
import { printWarnings, formatScoreTable } from '../output/score-table';

interface EvaluateFlags
  extends
    PairsFlags,
    SecondFileFlags<'phraseTable'>,
    DecodingFlags,
    PlacementOptions,
    ScoringFlags {
  readonly phraseTable?: string;
  readonly against?: string;
  readonly report?: string;
}

/** Adds `buntai evaluate`. */
export function addEvaluateCommand(program: Command): void {
  const command = program
    .command('evaluate')
    .argument('<model>', 'Model to evaluate: a directory or a Hugging Face name.')
    .argument('<pairs>', `Test pairs, which the model was not trained on. ${PAIRS_FORMAT_HELP}`)
    .option(
      '--phrase-table <pairs>',
      'Also compare with a phrase-table baseline trained on this file of pairs. Default: ' +
        'none.',
    )
    .option(
      '--against <model>',
      'Also compare with this model: a directory or a Hugging Face name. Default: none.',
    )
    .option(
      '--report <file.html>',
      'Also write an HTML report with plots and sample rewrites. Default: no report.',
    )
    .action(runEvaluate);
  addPairsOptions(addDeviceOptions(addDecodingOptions(addScoringOptions(command))), 'phrase-table');
}

async function runEvaluate(
  model: string,
  path: string,
  { phraseTable: trainingPath, against: againstModel, report: reportPath, ...flags }: EvaluateFlags,
): Promise<void> {
  const {
    sourceColumn,
    targetColumn,
    sheet,
    targetFile,
    phraseTableSheet,
    phraseTableTargetFile,
    device,
    threads,
    precision,
    prefix,
    reverse,
    json,
    ...options
  } = flags;
  const readEvaluationPairs: typeof readPairsInput = async (file, layoutFlags, readOptions) => {
    const pairs = await readPairsInput(
      file,
      { sourceColumn, targetColumn, ...layoutFlags },
      readOptions,
    );
    return reverse ? pairs.map(reversePair) : pairs;
  };
  const loadModel = (name: string, prefix?: string): Promise<Rewriter> =>
    loadRewriter(name, { device, threads, precision, prefix, reverse });

  if (reportPath !== undefined) await checkReportFile(reportPath);
  const pairs = await readEvaluationPairs(path, { sheet, targetFile }, { split: 'test' });
  const trainingLayout = { sheet: phraseTableSheet, targetFile: phraseTableTargetFile };
  const phraseTable =
    trainingPath === undefined
      ? undefined
      : await readEvaluationPairs(trainingPath, trainingLayout, { fileFlag: 'phrase-table' });
  const rewriter = await loadModel(model, prefix);
  const against = againstModel === undefined ? undefined : await loadModel(againstModel);
  const [name, againstName] = getModelLabels(model, againstModel);
  const scores = await withProgress(async (onProgress) => {
    const evaluateOptions = { ...options, phraseTable, against, onProgress };
    if (reportPath === undefined) return evaluate(rewriter, pairs, evaluateOptions);
    return (
      await reportEvaluation(rewriter, pairs, {
        ...evaluateOptions,
        out: reportPath,
        name,
        againstName,
      })
    ).evaluation;
  });
  const text = json ? JSON.stringify(scores) : formatScoreTable(scores, name, againstName);
  process.stdout.write(`${text}\n`);
  printWarnings(scores);
}

/** Returns the base name of each model, or both full names if the base names are equal. */
function getModelLabels(model: string, againstModel: string | undefined): [string, string?] {
  const getBaseName = (name: string): string => basename(resolve(name));
  if (againstModel === undefined) return [getBaseName(model)];
  return getBaseName(model) === getBaseName(againstModel)
    ? [model, againstModel]
    : [getBaseName(model), getBaseName(againstModel)];
}
