import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { augmentRoundTrip, deeplTranslator, readPairs } from '../../lib/index';
import { createTemporaryDirectory, errorContaining } from '../checkpoint/directories';
import { CLI } from '../processes';
import { writeTempFile } from '../scratch-files';
import { AUTH_KEY, MockDeepL } from './mock-deepl';

const TO_ENGLISH = { from: 'ja', to: 'en' };
const PAIRS = Array.from({ length: 120 }, (_, index) => ({
  source: `雨${index}`,
  target: `雨${index}です`,
}));

let deepl;
let cache;
beforeEach(async () => {
  deepl = new MockDeepL();
  Object.assign(process.env, await deepl.start());
  cache = createTemporaryDirectory();
});
afterEach(() => deepl.stop());

const augmentPairs = (options = {}) =>
  augmentRoundTrip(PAIRS, { translator: deeplTranslator(), cache, filters: false, ...options });
const getRequestSizes = () => deepl.billedRequests.map(({ length }) => length);

test('requests stay within 50 texts and 128 KiB', async () => {
  const texts = [...PAIRS.map(({ source }) => source), ...Array(3).fill('雨'.repeat(7000))];
  expect(await deeplTranslator()(texts, TO_ENGLISH)).toEqual(texts.map((text) => `EN${text}`));
  expect(getRequestSizes()).toEqual([50, 50, 22, 1]);
});

test('a text over the request size limit is rejected before any text is billed', async () => {
  const texts = [...PAIRS.map(({ source }) => source), '雨'.repeat(15_000)];
  await expect(deeplTranslator()(texts, TO_ENGLISH)).rejects.toMatchObject(
    errorContaining('INPUT_TOO_LARGE', '128 KiB'),
  );
  expect(getRequestSizes()).toEqual([]);
});

test('a request is retried after status 429', async () => {
  deepl.faults = [429];
  expect(await deeplTranslator()(['雨'], TO_ENGLISH)).toEqual(['EN雨']);
});

test('a run that exceeds the quota resumes later, and no text is billed twice', async () => {
  deepl.quota = 200;
  await expect(augmentPairs()).rejects.toMatchObject({ code: 'QUOTA_EXCEEDED' });
  expect(getRequestSizes()).toEqual([50]);
  deepl.quota = Infinity;
  expect((await augmentPairs()).added[119].source).toBe('JAEN雨119');
  await augmentPairs();
  expect(getRequestSizes()).toEqual([50, 50, 20, 50, 50, 20]);
});

test('a request that is in flight during an abort is still cached', async () => {
  const controller = new AbortController();
  deepl.onRequest = () => controller.abort();
  await expect(augmentPairs({ signal: controller.signal })).rejects.toMatchObject({
    code: 'ABORTED',
  });
  expect(getRequestSizes()).toEqual([50]);
  await augmentPairs();
  expect(deepl.billedRequests.flat()).toHaveLength(240);
});

test.each([
  ['a rejected key', [], `${AUTH_KEY}-old`, 'TRANSLATOR_UNAVAILABLE'],
  ['a key with a line break', [], `${AUTH_KEY}\nx`, 'TRANSLATOR_UNAVAILABLE'],
  ['no key', [], '', 'TRANSLATOR_UNAVAILABLE'],
  ['a lost connection', ['disconnect'], AUTH_KEY, 'TRANSLATION_FAILED'],
  ['a 429 with no retry left', [429], AUTH_KEY, 'TRANSLATION_FAILED'],
  ['a 500 with no retry left', [500], AUTH_KEY, 'TRANSLATION_FAILED'],
])('%s gives an error that does not contain the key', async (_, faults, key, code) => {
  deepl.faults = faults;
  process.env.DEEPL_AUTH_KEY = key;
  const runAugmentation = async () =>
    augmentPairs({ translator: deeplTranslator({ maxRetries: 0 }) });
  const error = await runAugmentation().catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'BuntaiError', code });
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain(AUTH_KEY);
});

test('without deepl-node, the library loads and the error names the package to install', () => {
  jest.isolateModules(() => {
    jest.doMock('deepl-node', () => {
      throw new Error("Cannot find module 'deepl-node'");
    });
    expect(jest.requireActual('../../lib/index').deeplTranslator).toThrow(
      expect.objectContaining(errorContaining('TRANSLATOR_UNAVAILABLE', 'npm install deepl-node')),
    );
  });
  jest.dontMock('deepl-node');
});

describe('buntai augment --deepl', () => {
  const writeInputFile = () =>
    writeTempFile(PAIRS.map((pair) => JSON.stringify(pair)).join('\n'), 'many.jsonl');
  let child;
  // The mock server runs in this process, so a synchronous spawn would deadlock.
  const runAugmentCommand = (...flags) =>
    new Promise((resolve) => {
      const env = { ...process.env, XDG_CACHE_HOME: cache };
      child = execFile(
        process.execPath,
        [CLI, 'augment', writeInputFile(), '--deepl', ...flags],
        { env },
        (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr }),
      );
    });

  test('resumes after SIGKILL, and never stores or prints the key', async () => {
    const directory = createTemporaryDirectory();
    const out = join(directory, 'more.jsonl');
    deepl.onRequest = () => {
      if (deepl.billedRequests.length < 2) return;
      child.kill('SIGKILL');
      deepl.faults = ['disconnect'];
    };
    await runAugmentCommand('--out', out);
    expect(readdirSync(directory)).toEqual([]);
    deepl.onRequest = () => {};
    const { status, stdout, stderr } = await runAugmentCommand('--out', out, '--no-filters');
    expect([status, stdout]).toEqual([0, expect.stringContaining('120 input pairs and 120 new')]);
    expect(deepl.billedRequests.flat()).toHaveLength(240);
    expect(await readPairs(out)).toEqual((await augmentPairs({ cache: false })).pairs);

    const logDirectory = join(cache, 'buntai', 'translations');
    const logContents = readdirSync(logDirectory).map(
      (name) => name + readFileSync(join(logDirectory, name), 'utf8'),
    );
    expect(logContents).toHaveLength(2);
    expect([...logContents, readFileSync(out, 'utf8'), stdout, stderr].join()).not.toContain(
      AUTH_KEY,
    );
  });

  test('overwrites a file only with --overwrite, and fails before any text is billed', async () => {
    const out = writeTempFile('original', 'existing.jsonl');
    expect(await runAugmentCommand('--out', out)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--overwrite'),
    });
    expect([readFileSync(out, 'utf8'), getRequestSizes()]).toEqual(['original', []]);
    const { stderr } = await runAugmentCommand(
      '--out',
      out,
      '--overwrite',
      '--no-cache',
      '--min-chrf',
      '100',
    );
    expect(stderr).toBe('--min-chrf dropped 120 of 120 pairs.\n');
    expect(await readPairs(out)).toEqual(PAIRS);
    expect(existsSync(join(cache, 'buntai'))).toBe(false);
  });

  test.each([
    ['more.csv', [], '.jsonl'],
    ['more.jsonl', ['--to-english', 'ja-en'], '--to-english'],
    ['more.jsonl', ['--no-filters', '--drop-duplicates'], '--no-filters'],
  ])('--out %s with %p is a usage error', async (name, flags, text) => {
    const { status, stderr } = await runAugmentCommand('--out', join(cache, name), ...flags);
    expect([status, stderr, getRequestSizes()]).toEqual([2, expect.stringContaining(text), []]);
  });
});
