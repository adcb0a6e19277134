import { basename } from 'node:path';
import type { Command } from 'commander';
import { BuntaiError } from '../../core/errors';
import { alignLines } from '../../data/formats/aligned-files';
import { readLines } from '../../data/read-lines';
import { score } from '../../metrics/score';
import { addScoringOptions, type ScoringFlags } from '../options/flags';
import { withProgress } from '../output/progress';
import { printWarnings, formatScoreTable } from '../output/score-table';

interface ScoreFlags extends ScoringFlags {
  readonly sources?: string;
}

/** Adds `buntai score`. */
export function addScoreCommand(program: Command): void {
  addScoringOptions(program.command('score'))
    .argument('<hypotheses>', 'File with one hypothesis on each line, or - for standard input.')
    .argument(
      '<references...>',
      'One file for each reference set, line-aligned with the hypotheses.',
    )
    .option(
      '--sources <file>',
      'File of the source sentences, line-aligned with the hypotheses. SARI and the copy ' +
        'baseline require it. Default: none.',
    )
    .action(scoreFiles);
}

async function scoreFiles(
  hypothesesPath: string,
  referencePaths: readonly string[],
  { sources: sourcesPath, json, ...options }: ScoreFlags,
): Promise<void> {
  const paths = [hypothesesPath, ...referencePaths, ...(sourcesPath ? [sourcesPath] : [])];
  const files: string[][] = [];
  for (const path of paths) files.push(await readSentences(path));
  const [hypotheses = [], ...referenceSets] = alignLines(files, paths, 'sentence');
  const sources = sourcesPath ? referenceSets.pop() : undefined;
  const references = hypotheses.map((_, lineIndex) =>
    referenceSets.map((referenceSet) => referenceSet[lineIndex]!),
  );

  const scores = await withProgress((onProgress) =>
    score(hypotheses, references, { ...options, sources, onProgress }),
  );
  const text = json ? JSON.stringify(scores) : formatScoreTable(scores, basename(hypothesesPath));
  process.stdout.write(`${text}\n`);
  printWarnings(scores);
}

async function readSentences(path: string): Promise<string[]> {
  const lines = await readLines(path === '-' ? process.stdin : path);
  if (lines.length > 0) return lines;
  throw new BuntaiError(
    'EMPTY_INPUT',
    `${path}: the file is empty. Put one sentence on each line.`,
    {
      path,
    },
  );
}
