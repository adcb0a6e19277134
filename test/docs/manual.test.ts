import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command } from 'commander';
import { COMMANDS } from '../../lib/cli/command-registry';
import * as buntai from '../../lib/index';
import { ROOT } from '../processes';
import { API_INTRODUCTION, extractSection, listAnchors, PAGES, readProjectFile } from './pages';

const FLAG_PATTERN = /--[a-z][a-z0-9-]*/g;

const program = new Command();
for (const { load } of Object.values(COMMANDS)) load()(program);
const flagsByCommand = Object.fromEntries(
  program.commands.map((command) => [command.name(), command.options.map(({ long }) => long)]),
);

const listCaptures = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map((match) => match[1]);

test('the API reference documents every export as a function or a class', () => {
  const headings = listCaptures(
    ['Functions', 'Classes'].map((title) => extractSection(PAGES['docs/api.md'], title)).join(''),
    /^### (\w+)/gm,
  );
  expect(headings.toSorted()).toEqual(Object.keys(buntai).toSorted());
});

test.each([
  ['Progress events', 'lib/core/progress.ts', /readonly type: '(\w+)'/g],
  ['Error codes', 'lib/core/errors.ts', /^ {2}\| '([A-Z_]+)'/gm],
])('the table under "%s" lists exactly the values in %s', (heading, sourcePath, pattern) => {
  const expected = listCaptures(readProjectFile(sourcePath), pattern);
  const [, ...firstCells] = listCaptures(extractSection(API_INTRODUCTION, heading), /^\|(.*?)\|/gm);
  expect(listCaptures(firstCells.join(), /`(\w+)`/g).toSorted()).toEqual(expected.toSorted());
});

test.each(Object.entries(flagsByCommand))(
  'the CLI reference lists every flag of %s',
  (commandName, flags) => {
    const section = extractSection(PAGES['docs/cli.md'], `\`buntai ${commandName}\``);
    expect(listCaptures(section, /^\| `(--[a-z0-9-]+)/gm)).toEqual(flags);
  },
);

test('every flag that is shown with a command belongs to that command', () => {
  const manual = Object.values(PAGES).join('\n');
  const usages = [...manual.matchAll(/\bbuntai ([a-z]+) ([^\n`#|]*)/g)]
    .filter(([, commandName]) => commandName in flagsByCommand)
    .flatMap(([, commandName, args]) =>
      (args.match(FLAG_PATTERN) ?? []).map((flag) => [commandName, flag]),
    );
  expect(usages.length).toBeGreaterThan(50);
  expect(
    usages.filter(([commandName, flag]) => !flagsByCommand[commandName].includes(flag)),
  ).toEqual([]);
});

test('every link resolves to a file and an anchor', () => {
  const anchorsByPath = new Map(
    Object.entries(PAGES).map(([path, page]) => [path, listAnchors(page)]),
  );
  const brokenLinks = Object.entries(PAGES).flatMap(([path, page]) =>
    [...page.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const targetPath = file ? join(dirname(path), file) : path;
        return anchor
          ? !anchorsByPath.get(targetPath)?.includes(anchor)
          : !existsSync(join(ROOT, targetPath));
      })
      .map(([link]) => `${path}: ${link}`),
  );
  expect(brokenLinks).toEqual([]);
});

test('the README links to every page', () => {
  const linkedPaths = listCaptures(
    extractSection(PAGES['README.md'], 'Manual'),
    /\((docs\/.*?)\)/g,
  );
  const pagePaths = Object.keys(PAGES).filter((path) => path.startsWith('docs/'));
  expect(linkedPaths.toSorted()).toEqual(pagePaths.toSorted());
});

test("the README's scores and times are those of the benchmarks' quality table", () => {
  const scorePattern = /\d+\.\d \/ \d+\.\d(?= +\|)/g;
  const listRows = (section: string) =>
    section
      .split('\n')
      .filter((line) => line.match(scorePattern))
      .map((line) => ({
        scores: line.match(scorePattern),
        time: line.match(/\| (\d+ (?:s|min)) /)[1],
      }));
  const qualitySection = extractSection(
    PAGES['docs/benchmarks.md'],
    'Quality of the default model',
  );
  const benchmarkRows = listRows(qualitySection.split('\n### ')[0]);
  const readmeRows = listRows(extractSection(PAGES['README.md'], 'Results'));
  expect(readmeRows.length).toBeGreaterThan(0);
  for (const { scores, time } of readmeRows) {
    expect(benchmarkRows.map((row) => [row.scores[0], row.time])).toContainEqual([scores[0], time]);
    expect(benchmarkRows.flatMap((row) => row.scores)).toEqual(expect.arrayContaining(scores));
  }
});
