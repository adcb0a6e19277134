// Measures the effect of the length-difference filter on BLEU.
// Usage: node research-pipeline.js PAIRS OUT [MAX_STEPS]
// Prints the scores as JSON, and saves both models and a report in the directory OUT.
import { join } from 'node:path';
import { readPairs, reportEvaluation, splitPairs, train } from 'buntai';

async function compareModels(
  pairsPath: string,
  outputDirectory: string,
  maxSteps?: number,
): Promise<void> {
  // Split before filtering, so that the filter sees neither the test nor the validation pairs, and
  // both models use the same pairs for early stopping.
  const { train: trainAndValid, test } = splitPairs(await readPairs(pairsPath), { seed: 1 });
  const { train: pairs, test: valid } = splitPairs(trainAndValid, { seed: 2 });

  // With `resume`, running the script again continues an interrupted run.
  const sharedOptions = { pairs, valid, maxSteps, resume: true };
  const plainModel = await train({ ...sharedOptions, out: join(outputDirectory, 'plain') });
  const filteredModel = await train({
    ...sharedOptions,
    out: join(outputDirectory, 'filtered'),
    keepShare: 0.8,
  });

  const { evaluation } = await reportEvaluation(filteredModel, test, {
    name: 'filtered',
    against: plainModel,
    againstName: 'plain',
    phraseTable: pairs,
    out: join(outputDirectory, 'report.html'),
  });
  await Promise.all([plainModel.dispose(), filteredModel.dispose()]);

  const { bleu, against, phraseTable, copy, comparisons } = evaluation;
  const scores = {
    filtered: bleu,
    plain: against?.bleu,
    phraseTable: phraseTable?.bleu,
    copy: copy.bleu,
  };
  console.log(JSON.stringify({ bleu: scores, lead: comparisons.against?.bleu }, undefined, 2));
}

const [pairsPath = 'pairs.tsv', outputDirectory = 'study', maxSteps] = process.argv.slice(2);
void compareModels(
  pairsPath,
  outputDirectory,
  maxSteps === undefined ? undefined : Number(maxSteps),
);
