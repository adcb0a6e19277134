import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import type { ProgressEvent } from '../../lib/core/progress';
import { findModel } from '../../lib/huggingface/hub/find-model';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
} from '../checkpoint/directories';
import { MockHub } from './mock-hub';

// Retry delays are recorded, and take a thousandth of their time.
const mockDelays: number[] = [];
jest.mock('node:timers/promises', () => {
  const timers = jest.requireActual('node:timers/promises');
  const setTimeout = (delay = 0, ...rest) => {
    if (delay > 0) mockDelays.push(delay);
    return timers.setTimeout(delay / 1000, ...rest);
  };
  return { ...timers, setTimeout };
});

const MODEL_NAME = 'acme/tiny';
const TOKEN = 'hf_notARealToken';
const WEIGHTS_FILE = 'model.safetensors';
const originalEnv = process.env;
const toBytes = (text: string) => Buffer.from(text);
const readFixtureFiles = (name: string) =>
  Object.fromEntries(
    readdirSync(getFixturePath(name)).map((file) => [
      file,
      readFileSync(join(getFixturePath(name), file)),
    ]),
  );

let hub: MockHub;
let home: string;
const getCachePath = (...path: string[]) => join(home, 'hub', 'models--acme--tiny', ...path);

/** Overrides the storage server's response for the weight file. */
function serveWeights(respond: (response: ServerResponse, contents: Buffer) => unknown): void {
  hub.intercept = (url, response) => {
    if (url === `/storage/${WEIGHTS_FILE}`) respond(response, hub.files[WEIGHTS_FILE]);
    return url === `/storage/${WEIGHTS_FILE}`;
  };
}

beforeEach(async () => {
  mockDelays.length = 0;
  hub = new MockHub();
  hub.files = readFixtureFiles('v1.0');
  await hub.start();
  home = createTemporaryDirectory();
  process.env = { HF_HOME: home, HF_ENDPOINT: `${hub.url}/` };
});

afterEach(() => {
  process.env = originalEnv;
  hub.stop();
});

describe('names', () => {
  test.each([getFixturePath('mt5'), 'lib/huggingface', 'package.json'])(
    'the existing path %s is returned unchanged',
    async (path) => {
      expect(await findModel(path)).toBe(path);
    },
  );

  test.each(['polit', './acme', '../acme', '/acme/tiny', 'a/b/c', 'lib/absent', 'a/文体', ''])(
    '%j is a missing directory, and causes no request',
    async (path) => {
      await expect(findModel(path)).rejects.toMatchObject(
        errorContaining('NOT_A_MODEL', 'no such directory'),
      );
      expect(hub.requests).toEqual([]);
    },
  );

  test('a revision is a branch or a commit, and cannot escape the cache directory', async () => {
    const directory = await findModel(`${MODEL_NAME}@refs/pr/1`);
    expect(readFileSync(getCachePath('refs/refs/pr/1'), 'utf8')).toBe(hub.commit);
    expect(await findModel(`${MODEL_NAME}@${hub.commit}`)).toBe(directory);
    await expect(findModel(`${MODEL_NAME}@v9`)).rejects.toMatchObject(
      errorContaining('NOT_A_MODEL', 'v9 on'),
    );
    await expect(findModel(`${MODEL_NAME}@../x`)).rejects.toThrow('no such directory. Specify');
  });
});

describe('downloading', () => {
  test('downloads only the required files, in the cache layout of huggingface_hub', async () => {
    hub.files['pytorch_model.bin'] = toBytes('unused weights');
    const directory = await findModel(MODEL_NAME);
    expect(directory).toBe(getCachePath('snapshots', hub.commit));
    expect(hub.downloads).toEqual([
      'config.json',
      'generation_config.json',
      'tokenizer_config.json',
      'spiece.model',
      WEIGHTS_FILE,
    ]);
    const hash = createHash('sha256').update(hub.files[WEIGHTS_FILE]).digest('hex');
    expect(readlinkSync(join(directory, WEIGHTS_FILE))).toBe(`../../blobs/${hash}`);
    expect(readFileSync(getCachePath('refs/main'), 'utf8')).toBe(hub.commit);
    expect((await readCheckpoint(directory)).architecture.hiddenSize).toBe(18);
  });

  test('follows an index to its shards', async () => {
    hub.files = { ...readFixtureFiles('forms/zip-shards-bf16'), 'tokenizer.json': toBytes('{}') };
    expect((await readCheckpoint(await findModel(MODEL_NAME))).architecture.hiddenSize).toBe(4);
  });

  test("downloads the files in a buntai manifest, and ignores another library's model.json", async () => {
    hub.files['model.json'] = toBytes('{"format": "layers-model"}');
    expect(readdirSync(await findModel(MODEL_NAME))).toContain('config.json');
    const checksums = { [WEIGHTS_FILE]: '', 'spiece.model': '' };
    hub.files['model.json'] = toBytes(JSON.stringify({ format: 'buntai', checksums }));
    expect(readdirSync(await findModel(MODEL_NAME))).toEqual([
      'model.json',
      WEIGHTS_FILE,
      'spiece.model',
    ]);
  });

  test('downloads the reverse model of a buntai model', async () => {
    const manifest = { format: 'buntai', checksums: { [WEIGHTS_FILE]: '' }, hasReverse: true };
    const files = {
      'model.json': toBytes(JSON.stringify(manifest)),
      [WEIGHTS_FILE]: toBytes('weights'),
    };
    hub.files = { ...files };
    for (const name in files) hub.files[`reverse-${name}`] = files[name];
    expect(readdirSync(await findModel(MODEL_NAME))).toEqual(Object.keys(hub.files).sort());
  });

  test('fetches only what a new commit changed', async () => {
    const first = await findModel(MODEL_NAME);
    hub.requests.length = 0;
    expect(await findModel(MODEL_NAME)).toBe(first);
    hub.files['generation_config.json'] = toBytes('{"num_beams": 2}');
    expect((await readCheckpoint(await findModel(MODEL_NAME))).generation).toEqual({ beams: 2 });
    expect(hub.downloads).toEqual(['generation_config.json']);
  });

  test('downloads a truncated cached file again', async () => {
    const path = join(await findModel(MODEL_NAME), WEIGHTS_FILE);
    writeFileSync(path, 'truncated');
    await findModel(MODEL_NAME);
    expect(readFileSync(path).equals(hub.files[WEIGHTS_FILE])).toBe(true);
  });

  test('reports bytes as they arrive', async () => {
    const total = 3_000_000;
    hub.files[WEIGHTS_FILE] = Buffer.alloc(total);
    const events: ProgressEvent[] = [];
    await findModel(MODEL_NAME, { onProgress: (event) => events.push(event) });
    expect(events.slice(-4)).toEqual(
      [0, expect.any(Number), expect.any(Number), total].map((done) => ({
        type: 'download',
        file: WEIGHTS_FILE,
        done,
        total,
      })),
    );
  });

  test('concurrent calls share the cache', async () => {
    const [first, second] = await Promise.all([findModel(MODEL_NAME), findModel(MODEL_NAME)]);
    expect(first).toBe(second);
    expect(readdirSync(getCachePath('blobs'))).toHaveLength(5);
  });

  test.each([
    ['bart', 'NOT_A_MODEL', { 'config.json': toBytes('{"model_type": "bart"}') }],
    [
      'Flax',
      'UNSUPPORTED_FORMAT',
      { [WEIGHTS_FILE]: undefined, 'flax_model.msgpack': toBytes('') },
    ],
    ['spiece.model', 'NOT_A_MODEL', { 'spiece.model': undefined }],
  ])('stops after the config, naming %s', async (text, code, overrides) => {
    const entries = Object.entries({ ...hub.files, ...overrides });
    hub.files = Object.fromEntries(entries.filter(([, content]) => content));
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(errorContaining(code, text));
    expect(hub.downloads).toEqual(['config.json']);
  });
});

describe('failures', () => {
  const countExtraBlobs = () => readdirSync(getCachePath('blobs')).length - 4;

  test.each<[string, Parameters<typeof serveWeights>[0]]>([
    ['is too short', (response, contents) => response.end(contents.subarray(1))],
    ['is too long', (response, contents) => response.end(Buffer.concat([contents, contents]))],
    ['has another checksum', (response, contents) => response.end(Buffer.alloc(contents.length))],
    ['is interrupted', (response) => response.write('start', () => response.destroy())],
    ['stalls', (response) => response.write('start')],
    ['is an error page', (response) => response.writeHead(500).end('sorry')],
  ])('a response that %s is not cached', async (_, respond) => {
    process.env.HF_HUB_DOWNLOAD_TIMEOUT = '1';
    serveWeights(respond);
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', WEIGHTS_FILE),
    );
    expect(countExtraBlobs()).toBe(0);
    hub.stop();
    await expect(findModel(`${MODEL_NAME}@${hub.commit}`)).rejects.toMatchObject({
      code: 'DOWNLOAD_FAILED',
    });
  });

  test('an abort cancels a stalled download immediately', async () => {
    const controller = new AbortController();
    serveWeights((response) =>
      response.write('start', () => setTimeout(() => controller.abort(), 20)),
    );
    const promise = findModel(MODEL_NAME, { signal: controller.signal });
    await expect(promise).rejects.toMatchObject({ code: 'ABORTED' });
    expect(countExtraBlobs()).toBe(0);
  });

  test('a callback that throws stops the download', async () => {
    const onProgress = () => JSON.parse('');
    await expect(findModel(MODEL_NAME, { onProgress })).rejects.toMatchObject({
      code: 'CALLBACK_FAILED',
    });
  });

  test('an unknown name is neither a directory nor a model', async () => {
    await expect(findModel('acme/absent')).rejects.toMatchObject(
      errorContaining('NOT_A_MODEL', 'there is no such directory, and 127.0.0.1'),
    );
  });

  test('the error for a gated model contains its URL', async () => {
    hub.intercept = (url, response) =>
      url.includes('/resolve/') && !!response.writeHead(403, { 'X-Error-Code': 'GatedRepo' }).end();
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', `${hub.url}/${MODEL_NAME}`),
    );
  });

  test.each(['sha', 'oid'])('a %s that is a path is rejected', async (key) => {
    const file = { type: 'file', path: 'config.json', size: 2, oid: '../x' };
    const [urlPart, body] = key === 'sha' ? ['/revision/', { sha: '../x' }] : ['/tree/', [file]];
    hub.intercept = (url, response) =>
      url.includes(urlPart) && !!response.end(JSON.stringify(body));
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject({ code: 'DOWNLOAD_FAILED' });
    expect(readdirSync(home)).toEqual([]);
  });

  test('the error for an unwritable cache names HF_HUB_CACHE', async () => {
    writeFileSync(join(home, 'hub'), '');
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('FILE_UNWRITABLE', 'HF_HUB_CACHE'),
    );
  });
});

describe('resuming', () => {
  const listRanges = () =>
    hub.requests.filter(({ url }) => url === `/storage/${WEIGHTS_FILE}`).map(({ range }) => range);
  const readWeights = async (options = {}) =>
    readFileSync(join(await findModel(MODEL_NAME, options), WEIGHTS_FILE));

  test('continues from the last byte, for as long as each attempt makes progress', async () => {
    hub.files[WEIGHTS_FILE] = hub.files[WEIGHTS_FILE].subarray(0, 6000);
    serveWeights((response, contents) => {
      const start = Number(/\d+/.exec(response.req.headers.range ?? '0')[0]);
      if (start > 0) response.writeHead(206, { 'Content-Range': `bytes ${start}-5999/6000` });
      response.end(contents.subarray(start, start + 1000));
    });
    expect((await readWeights()).equals(hub.files[WEIGHTS_FILE])).toBe(true);
    expect(listRanges()).toEqual([
      undefined,
      ...[1, 2, 3, 4, 5].map((index) => `bytes=${index}000-`),
    ]);
  });

  test.each([206, 200])(
    'recovers from a connection reset, a 503 and then status %d',
    async (status) => {
      hub.files[WEIGHTS_FILE] = Buffer.alloc(3_000_000, '0123456789abcdefg');
      let firstResponse: ServerResponse;
      serveWeights((response, contents) => {
        if (listRanges().length === 1)
          return (firstResponse = response).write(contents.subarray(0, 2e6));
        if (listRanges().length === 2) return response.writeHead(503).end();
        const start = status === 206 ? Number(/\d+/.exec(response.req.headers.range)[0]) : 0;
        return response.writeHead(status).end(contents.subarray(start));
      });
      const onProgress = ({ file, done }) =>
        file === WEIGHTS_FILE && done > 0 && firstResponse.destroy();
      expect((await readWeights({ onProgress })).equals(hub.files[WEIGHTS_FILE])).toBe(true);
      expect(listRanges()).toEqual([undefined, expect.stringMatching(/=\d{7}-/), listRanges()[1]]);
      expect(mockDelays).toEqual([1000, 2000]);
    },
  );
});

describe('status 429', () => {
  function limitRequests(urlPart: string, headers: object, count = Infinity): void {
    hub.intercept = (url, response) =>
      url.includes(urlPart) && count-- > 0 && !!response.writeHead(429, headers).end();
  }

  test.each([
    ['/revision/', { RateLimit: '"api";r=0;t=55', 'Retry-After': '9' }, [56, 56]],
    ['/tree/', { RateLimit: '"api";r=12;t=55', 'Retry-After': '9' }, [10, 10]],
    ['/resolve/', { 'Retry-After': 'Wed, 21 Oct 2015 07:28:00 GMT' }, [1, 1]],
    ['/storage/', {}, [1, 2]],
  ])('for %s with %j is retried after %j seconds', async (urlPart, headers, expected) => {
    limitRequests(urlPart, headers, 2);
    const events = [];
    await findModel(MODEL_NAME, { onProgress: (event) => events.push(event) });
    expect(mockDelays).toEqual(expected.map((seconds) => seconds * 1000));
    expect(events.filter(({ type }) => type === 'rateLimit')).toMatchObject(
      expected.map((seconds) => ({ seconds })),
    );
  });

  test.each([
    ['3', 5],
    ['3600', 0],
  ])('with Retry-After %s fails after %d retries', async (seconds, retryCount) => {
    limitRequests('/resolve/', { 'Retry-After': seconds });
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', `429). Try again in ${seconds} s, or set HF_TOKEN`),
    );
    expect(hub.downloads).toHaveLength(retryCount + 1);
  });

  test('is not retried if the model is cached', async () => {
    const directory = await findModel(MODEL_NAME);
    limitRequests('/', { 'Retry-After': '200' });
    expect(await findModel(MODEL_NAME)).toBe(directory);
    expect(mockDelays).toEqual([]);
  });

  test('an abort cancels the retry delay', async () => {
    limitRequests('/', { 'Retry-After': '200' });
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    await expect(findModel(MODEL_NAME, options)).rejects.toMatchObject({ code: 'ABORTED' });
    expect(hub.requests).toHaveLength(1);
  });
});

describe('status 401 and 403', () => {
  test('an expired token is sent once, and a public model is downloaded without it', async () => {
    writeFileSync(join(home, 'token'), TOKEN);
    hub.intercept = (_, response) =>
      !!response.req.headers.authorization && !!response.writeHead(401).end();
    expect(await findModel(MODEL_NAME)).toBe(getCachePath('snapshots', hub.commit));
    expect(hub.requests.filter(({ authorization }) => authorization)).toHaveLength(1);
  });

  test('a private model is requested twice, and the message names the token', async () => {
    process.env.HF_TOKEN = TOKEN;
    await expect(findModel('acme/private')).rejects.toMatchObject(
      errorContaining('NOT_A_MODEL', 'your token is valid'),
    );
    expect(hub.requests.map((request) => request.authorization)).toEqual([
      `Bearer ${TOKEN}`,
      undefined,
    ]);
  });

  test.each([401, 403, 404])(
    'status %d for one file names the file and its host',
    async (status) => {
      process.env.HF_TOKEN = TOKEN;
      let host: string;
      serveWeights((response) => {
        host = response.req.headers.host;
        response.writeHead(status, { 'X-Error-Message': `denied ${TOKEN}` }).end();
      });
      const error = await findModel(MODEL_NAME).catch((error) => error);
      const expected = `${host} refused the request for ${WEIGHTS_FILE} (HTTP status ${status}: denied …)`;
      expect(error).toMatchObject(errorContaining('DOWNLOAD_FAILED', expected));
      expect(hub.downloads.filter((name) => name === WEIGHTS_FILE)).toHaveLength(1);
    },
  );

  test('status 403 for the listing is not reported as a missing model', async () => {
    hub.intercept = (_, response) => !!response.writeHead(403).end();
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', 'status 403'),
    );
  });
});

describe('without the network', () => {
  test('falls back to the cache when the Hub fails or is unreachable', async () => {
    const directory = await findModel(MODEL_NAME);
    hub.intercept = (_, response) => !!response.writeHead(503).end();
    expect(await findModel(MODEL_NAME)).toBe(directory);
    hub.stop();
    expect(await findModel(MODEL_NAME)).toBe(directory);
    await expect(findModel('acme/other')).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', 'ECONNREFUSED'),
    );
  });

  test('HF_HUB_OFFLINE allows only a complete cached copy', async () => {
    const directory = await findModel(MODEL_NAME);
    hub.requests.length = 0;
    process.env.HF_HUB_OFFLINE = '1';
    expect(await findModel(MODEL_NAME)).toBe(directory);
    rmSync(join(directory, readlinkSync(join(directory, WEIGHTS_FILE))));
    await expect(findModel(MODEL_NAME)).rejects.toMatchObject(
      errorContaining('DOWNLOAD_FAILED', 'HF_HUB_OFFLINE'),
    );
    expect(hub.requests).toEqual([]);
  });
});

describe('environment variables', () => {
  test('HF_HUB_CACHE takes precedence over HF_HOME', async () => {
    process.env.HF_HUB_CACHE = createTemporaryDirectory();
    expect(await findModel(MODEL_NAME)).toContain(process.env.HF_HUB_CACHE);
  });

  test.each([
    [{}, 'Bearer from-the-file'],
    [{ HF_TOKEN: TOKEN }, `Bearer ${TOKEN}`],
    [{ HF_TOKEN: TOKEN, HF_HUB_DISABLE_IMPLICIT_TOKEN: 'true' }, undefined],
  ])('with %j only the Hub receives %j', async (variables, expected) => {
    writeFileSync(join(home, 'token'), 'from-the-file\n');
    Object.assign(process.env, variables);
    await findModel(MODEL_NAME);
    expect(hub.requests.map(({ server }) => server)).toContain('storage');
    for (const { server, authorization } of hub.requests) {
      expect(authorization).toBe(server === 'hub' ? expected : undefined);
    }
  });

  test.each([
    ['a server that echoes it', () => ({ HF_TOKEN: TOKEN })],
    ['a malformed token', () => ({ HF_TOKEN: `${TOKEN}\nmore` })],
    [
      'an endpoint that contains it',
      () => ({ HF_ENDPOINT: hub.url.replace('//', `//a:${TOKEN}@`) }),
    ],
  ])('no error contains the token, given %s', async (_, variables) => {
    Object.assign(process.env, variables());
    hub.intercept = (_, response) => !!response.writeHead(400).end(TOKEN);
    const error = await findModel(MODEL_NAME).catch((error) => error);
    expect(error.code).toBe('DOWNLOAD_FAILED');
    expect(inspect(error)).not.toContain(TOKEN);
  });

  test('HTTP_PROXY is used, unless NO_PROXY names the host', async () => {
    Object.assign(process.env, { HTTP_PROXY: hub.proxyUrl, NO_PROXY: '127.0.0.1' });
    await findModel(MODEL_NAME);
    const countProxiedRequests = () =>
      hub.requests.filter(({ server }) => server === 'proxy').length;
    expect(countProxiedRequests()).toBe(0);
    delete process.env.NO_PROXY;
    await findModel(MODEL_NAME);
    expect(countProxiedRequests()).toBeGreaterThan(0);
  });
});
