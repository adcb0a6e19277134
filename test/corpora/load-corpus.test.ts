import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { RELEASES } from '../../lib/corpora/registry';
import { parseCorpusArgument } from '../../lib/corpora/corpus-argument';
import { loadCorpus } from '../../lib/corpora/load-corpus';
import { createRowsXml, createWorkbook } from '../data/workbooks';
import { tempDirectory } from '../scratch-files';

// From Python: rows = list(range(2005)); random.Random(20270102).shuffle(rows)
const EXPECTED_IDS = {
  test: [1695, 244, 670],
  valid: [1461, 781, 1962],
  train: [201, 302, 107, 1793, 474],
};

const createPair = (id) => ({
  source: `文${id}だ。`,
  target: `文${id}です。`,
  english: `line ${id} .`,
});
const HEADER = ['ID', '#日本語(原文)', '#やさしい日本語', '#英語(原文)'];
const createRow = (id) => [id, `文${id}_x0008_だ。`, `文${id}です。\n`, ` line ${id} .`];
const T23_IDS = [EXPECTED_IDS.test[0], EXPECTED_IDS.train[0], EXPECTED_IDS.valid[0], 9000];
const WORKBOOKS = {
  'snow-t15': createWorkbook({
    Sheet1: createRowsXml([HEADER, ...Array.from({ length: 2005 }, (_, id) => createRow(id))]),
  }),
  'snow-t23': createWorkbook({
    平易化コーパス: createRowsXml([[...HEADER, '#固有名詞'], ...T23_IDS.map(createRow)]),
    評価用: createRowsXml([['ID']]),
  }),
};
const [T15_BYTES, T15_FILE] = [WORKBOOKS['snow-t15'], RELEASES['snow-t15'].file];

let home, requests, respond;
const server = createServer((request, response) => {
  requests.push(request.url);
  respond(response, request.url);
});
const getCachePath = (...names) => join(home, 'buntai', 'corpora', ...names);

function writeFileWithParents(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close().closeAllConnections());
afterEach(() => jest.restoreAllMocks());
beforeEach(() => {
  home = mkdtempSync(join(tempDirectory, 'home-'));
  requests = [];
  respond = (response, url) =>
    response.end(WORKBOOKS[url.includes('T15') ? 'snow-t15' : 'snow-t23']);
  jest.replaceProperty(process, 'env', {
    XDG_CACHE_HOME: home,
    BUNTAI_CORPUS_MIRROR: `http://127.0.0.1:${server.address().port}/snow/`,
  });
  for (const [name, bytes] of Object.entries(WORKBOOKS)) {
    jest.replaceProperty(RELEASES[name], 'bytes', bytes.length);
    jest.replaceProperty(
      RELEASES[name],
      'sha256',
      createHash('sha256').update(bytes).digest('hex'),
    );
  }
});

test('T15 is downloaded once, cleaned, and split as Python splits it', async () => {
  const events = [];
  const corpus = await loadCorpus('snow-t15', { onProgress: (event) => events.push(event) });
  expect(corpus.train).toEqual(EXPECTED_IDS.train.map(createPair));
  for (const split of ['valid', 'test']) {
    expect(corpus[split]).toHaveLength(1000);
    expect(corpus[split].slice(0, 3)).toEqual(EXPECTED_IDS[split].map(createPair));
  }
  expect(corpus.credit).toMatch(/Maruyama.*CC BY 4\.0/);
  const { length } = T15_BYTES;
  expect(events.at(-1)).toEqual({ type: 'download', file: T15_FILE, done: length, total: length });
  expect(await loadCorpus('snow-t15')).toEqual(corpus);
  expect(requests).toEqual([`/snow/${T15_FILE}`]);
});

test("T23 excludes the sources of T15's validation and test pairs", async () => {
  const { train, test, credit } = await loadCorpus('snow-t23');
  expect(train).toEqual([EXPECTED_IDS.train[0], 9000].map(createPair));
  expect(test[0]).toEqual(createPair(EXPECTED_IDS.test[0]));
  expect(credit).toMatch(/Katsuta.*Maruyama/s);
});

test('a corrupt copy in the cache is replaced', async () => {
  writeFileWithParents(getCachePath(T15_FILE), T15_BYTES.subarray(0, 100));
  await loadCorpus('snow-t15');
  expect(readFileSync(getCachePath(T15_FILE)).equals(T15_BYTES)).toBe(true);
});

test.each([
  ['404', (response) => response.writeHead(404).end()],
  ['checksum', (response) => response.end(Buffer.from(T15_BYTES).fill(0, 50, 60))],
  ['longer', (response) => response.write(Buffer.concat([T15_BYTES, T15_BYTES]))],
  ['closed', (response) => response.write(T15_BYTES.subarray(0, 100), () => response.destroy())],
])('a download that fails (%s) leaves no file', async (reason, respondWithFault) => {
  respond = respondWithFault;
  await expect(loadCorpus('snow-t15')).rejects.toMatchObject({
    code: 'DOWNLOAD_FAILED',
    message: expect.stringMatching(new RegExp(`${reason}.*BUNTAI_DATA`)),
  });
  expect(readdirSync(getCachePath())).toEqual([]);
});

test('a download can be aborted while the response is stalled', async () => {
  respond = (response) => response.write(T15_BYTES.subarray(0, 100));
  const controller = new AbortController();
  const promise = loadCorpus('snow-t15', {
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(promise).rejects.toMatchObject({ code: 'ABORTED' });
  expect(readdirSync(getCachePath())).toEqual([]);
});

test('the error for an unwritable cache contains its path', async () => {
  writeFileWithParents(join(home, 'buntai'), '');
  await expect(loadCorpus('snow-t15')).rejects.toMatchObject({
    code: 'FILE_UNWRITABLE',
    path: getCachePath(T15_FILE),
  });
});

test('a data directory provides TSV files or the workbook, and disables downloads', async () => {
  for (const split of ['train', 'valid', 'test']) {
    const [id] = EXPECTED_IDS[split];
    const row = Object.values(createPair(id)).join('\t');
    writeFileWithParents(
      join(home, 'snow-t15', `${split}.tsv`),
      `source\ttarget\tenglish\n${row}\n`,
    );
  }
  process.env.BUNTAI_DATA = home;
  expect((await loadCorpus('snow-t15')).valid).toEqual([createPair(EXPECTED_IDS.valid[0])]);
  await expect(loadCorpus('snow-t23')).rejects.toMatchObject({
    code: 'FILE_NOT_FOUND',
    path: join(home, 'snow-t23'),
  });

  writeFileWithParents(join(home, 'snow-t23', RELEASES['snow-t23'].file), WORKBOOKS['snow-t23']);
  process.env.BUNTAI_DATA = join(home, 'elsewhere');
  const { train } = await loadCorpus('snow-t23', { data: home });
  expect(train).toEqual([EXPECTED_IDS.train[0], 9000].map(createPair));
  expect(requests).toEqual([]);
});

test('an unknown name is rejected with a list of the valid names', async () => {
  await expect(loadCorpus('snow')).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining('snow-t15 or snow-t23'),
  });
});

test.each([
  ['snow-t15', { name: 'snow-t15' }],
  ['snow-t23:valid', { name: 'snow-t23', split: 'valid' }],
  ['./snow-t15', undefined],
  ['snow-t15.tsv', undefined],
])('the argument %s is parsed as %j', async (argument, expected) => {
  expect(await parseCorpusArgument(argument)).toEqual(expected);
});
