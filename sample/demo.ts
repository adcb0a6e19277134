import { join } from 'node:path';
import { withProgress } from '../lib/cli/output/progress';
import { formatScoreTable } from '../lib/cli/output/score-table';
import { getErrorMessage } from '../lib/core/errors';
import { PACKAGE_ROOT } from '../lib/core/package';
import { evaluate, readPairs, splitPairs, train } from '../lib/index';

/** Sentences that are not in the sample corpus. */
const UNSEEN_SENTENCES = [
  '来週、𠮷田さんと新しい iPad Pro を買う。',
  '昨日は一日中、部屋の掃除をした。',
  'このラーメンは思ったより辛い。',
  '会議は三時からだ。資料はまだ届いていない。',
  '明日の朝は雪が降るだろう。',
];

async function runDemo(): Promise<void> {
  const sample = await readPairs(join(PACKAGE_ROOT, 'sample', 'polite.tsv'));
  const { train: pairs, test } = splitPairs(sample, { seed: 1 });
  console.log(`Training a polite-style model on ${pairs.length} model-written pairs.`);
  const rewriter = await withProgress((onProgress) => train({ pairs, onProgress }));

  console.log(
    `\nScores on held-out pairs:\n\n${formatScoreTable(await evaluate(rewriter, test), 'buntai')}`,
  );
  console.log('\nRewrites of unseen sentences:\n');
  const rewrites = await rewriter.rewrite(UNSEEN_SENTENCES);
  UNSEEN_SENTENCES.forEach((source, index) => console.log(`   ${source}\n-> ${rewrites[index]}\n`));
  await rewriter.dispose();
}

runDemo().catch((error: unknown) => {
  console.error(`buntai: ${getErrorMessage(error)}`);
  process.exitCode = 1;
});
