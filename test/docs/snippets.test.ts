// Runs the manual's examples in the order of their page, with training limited to a few steps.
import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { transpile, ScriptTarget } from 'typescript';
import { createTemporaryDirectory } from '../checkpoint/directories';
import { CLI, runNode, ROOT } from '../processes';
import { API_INTRODUCTION, extractCodeBlocks, PAGES } from './pages';
import { createProject } from './project';

// These need a network, a GPU, a cluster, an endless input, or minutes.
const SKIPPED_EXAMPLE_PATTERN =
  /deepl|loadCorpus|google\/|cuda|--to-english|tail -f|[eE]xperiment|buntai (bench|setup)|npm /;

const SHELL_PRELUDE = `set -eo pipefail
buntai() {
  local limits=()
  if [[ $1 == *train ]]; then limits=(--max-steps 3 --threads 1); [[ $* =~ --out\\ ([^ ]+) ]]; rm -rf "\${BASH_REMATCH[1]}"; fi
  node "${CLI}" "$@" "\${limits[@]}"
}
npx() { "$@"; }
`;

const SCRIPT_PRELUDE = `
const { deepStrictEqual } = require('node:assert');
const { rm, writeFile } = require('node:fs/promises');
const { createInterface } = require('node:readline');
const buntai = require(${JSON.stringify(ROOT)});
const limitSteps = (call) => async (options) => {
  if (options.out) await rm(options.out, { recursive: true, force: true });
  return call({ maxSteps: options.base || options.files ? 3 : 20, threads: 1, ...options });
};
Object.assign(globalThis, buntai, { train: limitSteps(buntai.train), pretrain: limitSteps(buntai.pretrain) });
globalThis.pairs = globalThis.examples = globalThis.test = await buntai.readPairs('pairs.tsv');
globalThis.rewriter = globalThis.other = await buntai.Rewriter.load('polite');
globalThis.texts = ['雨だ。', '雪だ。'];
`;

let projectDirectory: string;
beforeAll(async () => (projectDirectory = await createProject()));

function copyProject(): string {
  const directory = createTemporaryDirectory();
  cpSync(projectDirectory, directory, { recursive: true });
  cpSync(join(directory, 'polite-t5'), join(directory, 'ja-t5'), { recursive: true });
  return directory;
}

function listExamples(language: string, splitBlock: (block: string) => string[]) {
  // The TSDoc examples in docs/api.md are independent fragments, not one sequence.
  return Object.entries({ ...PAGES, 'docs/api.md': API_INTRODUCTION })
    .map(([path, page]) => [
      path,
      extractCodeBlocks(page, language)
        .flatMap(splitBlock)
        .filter((example) => !SKIPPED_EXAMPLE_PATTERN.test(example)),
    ])
    .filter(([, examples]) => examples.length > 0);
}

// A comment line directly after a command is its expected output.
const extractCommands = (block: string) =>
  block.replaceAll('\\\n', '').match(/^(?!#).*\bbuntai .*(\n# .*)?/gm) ?? [];

test.each(listExamples('sh', extractCommands))('the commands of %s work', (_, commands) => {
  const cwd = copyProject();
  for (const example of commands) {
    const [command, expectedOutput] = example.split('\n# ');
    const options = { cwd, input: '', encoding: 'utf8' };
    const { status, stdout, stderr } = spawnSync('bash', ['-c', SHELL_PRELUDE + command], options);
    expect({ command, stderr: status === 0 ? '' : stderr, status }).toEqual({
      command,
      stderr: '',
      status: 0,
    });
    if (expectedOutput) expect(stdout).toBe(`${expectedOutput}\n`);
  }
});

test.each(listExamples('ts', (block) => [block]))('the code of %s works', (_, blocks) => {
  // A trailing comment that is a string or an array of strings is the expected result.
  const insertAssertions = (block: string) =>
    block
      .replace(/^import .*/gm, '')
      .replace(/^(await .*);\s+\/\/ (\[?'.*'\]?)$/gm, 'deepStrictEqual($1, $2);');
  const code = blocks.map((block) => `{\n${insertAssertions(block)}\n}`).join('\n');
  const script = transpile(`(async () => {${SCRIPT_PRELUDE}${code}})()`, {
    target: ScriptTarget.ES2022,
  });
  expect(runNode(['-e', script], { cwd: copyProject(), input: '' })).toMatchObject({
    stderr: '',
    status: 0,
  });
});
