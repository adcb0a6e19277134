import { score } from '../../lib/metrics/score';
import { getFixturePath } from '../checkpoint/directories';
import { runCli } from '../processes';
import { writeTempFile } from '../scratch-files';

const UNSPACED = ['明日は雨が降ります。', 'Apple Watch を買います。'];
const SPACED = ['明日 は 雨 が 降り ます 。', 'Apple Watch を 買い ます 。'];
const ENGLISH = ['It will rain tomorrow.', 'I buy a watch in 東京.'];

test.each([
  ['13a', UNSPACED, UNSPACED],
  ['13a', UNSPACED, SPACED],
  ['none', SPACED, UNSPACED],
])('%s warns for hypotheses %j and references %j', async (tokenizer, hypotheses, references) => {
  expect((await score(hypotheses, references, { tokenizer })).warnings).toEqual([
    expect.stringMatching(`tokenizer ${tokenizer} .*ja-mecab`),
  ]);
});

test.each([
  ['13a', SPACED],
  ['13a', ENGLISH],
  ['none', [...SPACED, 'はい']],
  ['char', UNSPACED],
  ['ja-mecab', UNSPACED],
])('%s does not warn for %j', async (tokenizer, texts) => {
  expect(await score(texts, texts, { tokenizer })).not.toHaveProperty('warnings');
});

const textPath = writeTempFile(UNSPACED.join('\n'));
test.each([
  ['score', [textPath, textPath]],
  ['evaluate', [getFixturePath('v1.0'), textPath, '--target-file', textPath, '--threads', '1']],
])('`buntai %s` prints the warning on standard error', (command, args) => {
  const { status, stdout, stderr } = runCli([command, ...args, '--tokenizer', '13a', '--json']);
  expect(status).toBe(0);
  expect(stderr).toContain(`Warning: ${JSON.parse(stdout).warnings[0]}\n`);
});
