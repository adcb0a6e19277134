import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { addScoreCommand } from '../../lib/cli/commands/score';
import { cases } from './fixtures/metric-cases.json';

const directory = mkdtempSync(join(tmpdir(), 'buntai-score-'));
afterAll(() => rmSync(directory, { recursive: true }));

function writeLines(name: string, lines: readonly string[], newline = '\n'): string {
  const path = join(directory, name);
  writeFileSync(path, lines.map((line) => line + newline).join(''));
  return path;
}

/** Runs `buntai score` in this process, and returns its standard output. */
async function runScoreCommand(...args: string[]): Promise<string> {
  const program = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  addScoreCommand(program);
  const writeSpy = jest.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await program.parseAsync(['score', '--tokenizer', 'none', ...args], { from: 'user' });
    return writeSpy.mock.calls.map(([text]) => text).join('');
  } finally {
    writeSpy.mockRestore();
  }
}

const expected = cases.find(({ name }) => name === 'corpus with two references and an empty line');
const hypotheses = writeLines('出力.txt', expected.hypotheses);
const sources = writeLines('sources.txt', expected.sources, '\r\n');
const references = [0, 1].map((stream) =>
  writeLines(
    `references-${stream}.txt`,
    expected.references.map((texts) => texts[stream]),
  ),
);

test('--json gives the scores as numbers', async () => {
  const scores = JSON.parse(
    await runScoreCommand(hypotheses, ...references, '--sources', sources, '--json'),
  );
  for (const metric of ['bleu', 'chrf', 'sari']) {
    expect(scores[metric]).toBeCloseTo(expected[metric], 6);
  }
});

test('--per-sentence and --normalize are passed to `score`', async () => {
  const scores = JSON.parse(
    await runScoreCommand(hypotheses, ...references, '--per-sentence', '--normalize'),
  );
  expect(scores.perSentence).toHaveLength(4);
  expect(scores.signatures.bleu).toContain('norm:nfkc');
});

test('the table has a column for the copy baseline', async () => {
  const table = await runScoreCommand(hypotheses, ...references, '--sources', sources);
  expect(table).toMatch(/^4 sentences {2}出力\.txt {2}copy input\nBLEU {12}61\.42 +[\d.]+\n/);
  expect(table).toMatch(/^ {2}deviation +0\.\d{3} +0\.\d{3}$/m);
  expect(table).toMatch(/^Changed +100\.0% +0\.0%$/m);
  expect(table).toMatch(/^SARI +nrefs:2\|/m);
});

test('without sources the table has no SARI and no baseline', async () => {
  expect(await runScoreCommand(hypotheses, ...references)).not.toMatch(
    /SARI|copy|Changed|interval|undefined/,
  );
});

test.each([[[]], [[references[0], '--sources']]])(
  'a line count mismatch names both files and both counts (%#)',
  async (precedingArgs) => {
    const shortPath = writeLines('short.txt', ['雨']);
    const error = await runScoreCommand(hypotheses, ...precedingArgs, shortPath).catch(
      (thrown) => thrown,
    );
    expect(error).toMatchObject({ code: 'COUNT_MISMATCH', path: shortPath });
    expect(error.message).toMatch(/short\.txt.* 1\b.*出力\.txt.* 4\b/);
  },
);

test('blank lines after the last sentence change nothing', async () => {
  const [plainPath, paddedPath] = [
    writeLines('plain.txt', ['雨だ。']),
    writeLines('padded.txt', ['雨だ。', '', ' ']),
  ];
  expect(await runScoreCommand(plainPath, paddedPath, '--json')).toEqual(
    await runScoreCommand(plainPath, plainPath, '--json'),
  );
});

test('the error for an empty or missing file has its path', async () => {
  const [emptyPath, missingPath] = [writeLines('empty.txt', []), join(directory, 'absent.txt')];
  await expect(runScoreCommand(emptyPath, emptyPath)).rejects.toMatchObject({
    code: 'EMPTY_INPUT',
    path: emptyPath,
  });
  await expect(runScoreCommand(hypotheses, emptyPath)).rejects.toMatchObject({
    code: 'EMPTY_INPUT',
    path: emptyPath,
  });
  await expect(runScoreCommand(hypotheses, missingPath)).rejects.toMatchObject({
    code: 'FILE_NOT_FOUND',
    path: missingPath,
  });
});

test('an unknown tokenizer is a usage error', async () => {
  await expect(
    runScoreCommand(hypotheses, references[0], '--tokenizer', 'intl'),
  ).rejects.toMatchObject({
    code: 'commander.invalidArgument',
  });
});
