import { Command } from 'commander';
import { addDataCommand } from '../../lib/cli/commands/data';
import { writeTempFile } from '../scratch-files';

const CORPUS =
  'source,target,english\n𠮷田だ。,𠮷田です。,Yoshida.\n𠮷田だ。,𠮷田です。,\n雨。,雨。,\n雨。,雨です。,\n雪。,,\n';

async function runDataCommand(text: string, ...flags: string[]) {
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    jest
      .spyOn(process[name], 'write')
      .mockImplementation((chunk) => Boolean((output[name] += chunk)));
  }
  try {
    const program = new Command().exitOverride();
    addDataCommand(program);
    await program.parseAsync(['data', writeTempFile(text), ...flags], { from: 'user' });
    return output;
  } finally {
    jest.restoreAllMocks();
  }
}

test('--json prints the counts, and lengths in code points', async () => {
  expect(JSON.parse((await runDataCommand(CORPUS, '--json')).stdout)).toEqual({
    pairs: 4,
    distinctSources: 2,
    duplicates: 1,
    unchanged: 1,
    withEnglish: 1,
    sourceLength: { min: 2, median: 3, mean: 3, max: 4 },
    targetLength: { min: 2, median: 4.5, mean: 4, max: 5 },
    columns: { source: { number: 1, name: 'source' }, target: { number: 2, name: 'target' } },
    skipped: [{ line: 6, reason: 'the target is empty' }],
    defects: [
      {
        line: 4,
        kind: 'contradictory',
        reason: 'it leaves unchanged the source that line 5 rewrites',
      },
    ],
  });
});

test('the summary goes to standard output and skipped rows to standard error', async () => {
  const { stdout, stderr } = await runDataCommand(CORPUS);
  expect(stdout).toMatch(/^Pairs +4\n.*^Unchanged +1 \(25\.0%\)$/ms);
  expect(stderr).toMatch(/input\.txt:6: skipped/);
});

test('the listing of 100 skipped rows is truncated', async () => {
  const { stderr } = await runDataCommand(CORPUS + '雪。,,\n'.repeat(99));
  // Six are about skipped rows, one names the columns, and two are about the contradictory row.
  expect(stderr.trim().split('\n')).toHaveLength(9);
  expect(stderr).toContain('100 rows');
});

test('--jsonl prints the chosen columns', async () => {
  const { stdout } = await runDataCommand(
    CORPUS,
    '--jsonl',
    '--source-column',
    'english',
    '--target-column',
    '1',
  );
  expect(stdout).toBe('{"source":"Yoshida.","target":"𠮷田だ。"}\n');
});

describe('with filters', () => {
  const FILTER_FLAGS = ['--no-diagnose', '--drop-duplicates', '--keep-share', '0.3'];
  const parseJsonLines = (stdout) => stdout.trim().split('\n').map(JSON.parse);

  test('each reports its dropped count, and --keep-share its threshold', async () => {
    const { stdout, stderr } = await runDataCommand(CORPUS, ...FILTER_FLAGS);
    expect(stderr).toContain('--drop-duplicates dropped 1 of 4 pairs.\n');
    expect(stderr).toContain('--keep-share dropped 2 of 3 pairs, those above 0.\n');
    expect(stdout).toMatch(/^Pairs +4\n.*^Dropped +3 \(75\.0%\)\nKept +1 \(25\.0%\)$/ms);
  });

  test('--jsonl prints the kept pairs, and --dropped and --json the others', async () => {
    const getStdout = async (flag) => (await runDataCommand(CORPUS, ...FILTER_FLAGS, flag)).stdout;
    expect(parseJsonLines(await getStdout('--jsonl'))).toEqual([
      { source: '雨。', target: '雨。' },
    ]);
    const dropped = parseJsonLines(await getStdout('--dropped'));
    expect(dropped.map(({ index }) => index)).toEqual([0, 1, 3]);
    expect(dropped[1]).toEqual({
      index: 1,
      filter: 'dropDuplicates',
      reason: 'it repeats an earlier pair',
      source: '𠮷田だ。',
      target: '𠮷田です。',
    });
    expect(JSON.parse(await getStdout('--json')).filters).toEqual({
      kept: 1,
      dropped,
      counts: { dropDuplicates: 1, keepShare: 2 },
      thresholds: { keepShare: 0 },
    });
  });

  test('--jsonl preserves augmentedFrom', async () => {
    const { stdout } = await runDataCommand(
      'source,target,augmented_from\n雨よ。,雨です。,雨だ。\n',
      '--jsonl',
    );
    expect(parseJsonLines(stdout)).toEqual([
      { source: '雨よ。', target: '雨です。', augmentedFrom: '雨だ。' },
    ]);
  });

  test.each([['--dropped'], ['--max-loss=1'], ['--loss-model=polite'], ['--keep-share=81']])(
    '%s alone is a usage error',
    async (flag) => {
      await expect(runDataCommand(CORPUS, flag)).rejects.toMatchObject({
        code: expect.stringMatching(/^commander\./),
        message: expect.stringContaining(flag.split('=')[0]),
      });
    },
  );
});
