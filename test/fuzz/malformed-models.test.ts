// Deliberately malformed models, which random mutations are unlikely to produce.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { Rewriter } from '../../lib/index';
import {
  parseModelProto,
  PieceType,
  serializeModelProto,
} from '../../lib/tokenizers/sentencepiece/model-proto';
import {
  createTemporaryDirectory,
  errorContaining,
  getFixturePath,
  readJson,
} from '../checkpoint/directories';

const getModelFixturePath = (family) => join(__dirname, '../formats/fixtures', `model-1-${family}`);

function copyDirectory(original: string): string {
  const directory = createTemporaryDirectory();
  fs.cpSync(original, directory, { recursive: true });
  return directory;
}

/** Copies a fixture model, applies `modify` to the file `name`, and updates its checksum. */
async function copyAndModify(family: string, name: string, modify): Promise<string> {
  const directory = copyDirectory(getModelFixturePath(family));
  const isJson = name.endsWith('.json');
  const modified = await modify(
    isJson ? readJson(directory, name) : fs.readFileSync(join(directory, name)),
  );
  const bytes = isJson ? JSON.stringify(modified) : modified;
  fs.writeFileSync(join(directory, name), bytes);
  const manifest = readJson(directory, 'model.json');
  manifest.checksums[name] = createHash('sha256').update(bytes).digest('hex');
  fs.writeFileSync(join(directory, 'model.json'), JSON.stringify(manifest));
  return directory;
}

const expectCorruptModel = (directory: string, text: string) =>
  expect(Rewriter.load(directory, { threads: 1 })).rejects.toMatchObject(
    errorContaining('CORRUPT_MODEL', text),
  );

test.each([
  ...[getModelFixturePath('default'), getModelFixturePath('t5'), getFixturePath('v1.1')].flatMap(
    (directory) =>
      fs
        .readdirSync(directory)
        .flatMap((name) => (name.startsWith('oracle') ? [] : [[name, directory]])),
  ),
])(
  '%s is rejected if it is a symlink out of the directory, or a FIFO (%#)',
  async (name, original) => {
    const directory = copyDirectory(original);
    const path = join(directory, name);
    fs.rmSync(path);
    fs.symlinkSync(join(original, name), path);
    await expectCorruptModel(directory, `${path}: the symbolic link points outside`);
    fs.rmSync(path);
    execFileSync('mkfifo', [path]);
    await expect(Rewriter.load(directory)).rejects.toThrow(/not a regular file|contains no/);
  },
);

test('symlinks within the directory, and a symlink to the directory, are followed', async () => {
  const [directory, link] = [createTemporaryDirectory(), join(createTemporaryDirectory(), 'link')];
  fs.cpSync(getModelFixturePath('default'), join(directory, '..data'), { recursive: true });
  for (const name of fs.readdirSync(getModelFixturePath('default')))
    fs.symlinkSync(join('..data', name), join(directory, name));
  fs.symlinkSync(directory, link);
  const rewriter = await Rewriter.load(link, { threads: 1 });
  expect(await rewriter.rewrite('今日は雨だ。')).toBe('今日は雨です。');
  await rewriter.dispose();
});

test('an oversized model.json is rejected without being read', async () => {
  const directory = copyDirectory(getModelFixturePath('free'));
  fs.truncateSync(join(directory, 'model.json'), 2 ** 30);
  await expectCorruptModel(directory, 'exceeds the limit of 64 MiB');
});

const modifyModelProto = (modify) => async (bytes) => {
  const model = await parseModelProto(bytes);
  return serializeModelProto({ ...model, ...modify(model) });
};
const replacePieces = (texts, type) =>
  modifyModelProto(({ pieces }) => ({
    pieces: [...pieces.slice(0, 3), ...texts.map((text) => ({ text, score: 0, type }))],
  }));

/** Sets a charsmap with one rule, for `a`, whose trie node continues at the offset `nextOffset`. */
const setCharsmapRule = (nextOffset: number, replacement: string) =>
  modifyModelProto(() => {
    const units = new Uint32Array(1 + 1024).fill(2 ** 31);
    const rule = 256 ^ 0x61;
    units.set([4096, 256 << 10]);
    units[1 + rule] = ((rule ^ nextOffset) << 10) | 0x100 | 0x61;
    return {
      precompiledCharsmap: Buffer.concat([
        Buffer.from(units.buffer),
        Buffer.from(`${replacement}\0`),
      ]),
    };
  });

const overlapTensors = (bytes) => {
  const moveToOffsetZero = (range, start, end) => `[0,${end - start}]`.padEnd(range.length);
  return Buffer.from(
    bytes.toString('latin1').replace(/(?<=offsets":)\[(\d+),(\d+)\]/g, moveToOffsetZero),
    'latin1',
  );
};

function createCollidingKeys(): Buffer {
  const bytes = Buffer.alloc(12 * 5000, 1);
  for (let index = 0; index < 5000; index++) bytes.writeUInt32LE(index, 12 * index + 4);
  return bytes;
}

const setStoredDimensions = (sizes) => (manifest) => ({
  ...manifest,
  architecture: { ...manifest.architecture, ...sizes },
});
const HUGE_PHRASE_TABLES = {
  forms: [`名詞\t${'雨'.repeat(1e4)}`],
  rules: [],
  substitutes: [],
  expressions: ['0 '.repeat(1e3)],
};
const NESTED_PIECES = Array.from({ length: 100 }, (_, index) => 'a'.repeat(index + 1));

test.each([
  ['tensors with overlapping byte ranges', 'free', 'model.safetensors', overlapTensors, 'overlap'],
  [
    'an embedding of 130 GB',
    't5',
    'model.json',
    setStoredDimensions({ ids: 2e6, width: 16_384 }),
    'has the shape',
  ],
  [
    'a position bias for a million distances',
    't5',
    'model.json',
    setStoredDimensions({ maxDistance: 1e6 }),
    'maxDistance',
  ],
  [
    'an oversized prefix',
    't5',
    'model.json',
    (json) => ({ ...json, tokenizer: { ...json.tokenizer, prefix: '雨'.repeat(2000) } }),
    'prefix',
  ],
  [
    'a vocabulary with 100,000 invalid entries',
    'free',
    'vocabulary.json',
    () => ({ words: Array(1e5).fill(0) }),
    'does not match its schema',
  ],
  [
    'a short entry for a huge phrase',
    'default',
    'vocabulary.json',
    (json) => ({ ...json, ...HUGE_PHRASE_TABLES }),
    '"expressions" expands to more than 262144 bytes',
  ],
  ['hash keys that all collide', 'default', 'phrases.bin', createCollidingKeys, 'probe length'],
  [
    'a piece that overflows the stack',
    't5',
    'spiece.model',
    replacePieces(['a'.repeat(1e6)], PieceType.Normal),
    'piece',
  ],
  [
    'a hundred pieces that match at once',
    't5',
    'spiece.model',
    replacePieces(NESTED_PIECES, PieceType.UserDefined),
    'piece',
  ],
  [
    'a charsmap with a cycle',
    't5',
    'spiece.model',
    setCharsmapRule(256, 'b'),
    'precompiled_charsmap',
  ],
  [
    'a charsmap with an oversized replacement',
    't5',
    'spiece.model',
    setCharsmapRule(512, 'b'.repeat(1000)),
    'precompiled_charsmap',
  ],
])('%s: rejected', async (_, family, name, modify, text) => {
  await expectCorruptModel(await copyAndModify(family, name, modify), text);
});

test('a charsmap with no cycle and a short replacement is accepted', async () => {
  const rewriter = await Rewriter.load(
    await copyAndModify('t5', 'spiece.model', setCharsmapRule(512, 'b')),
  );
  expect(await rewriter.rewrite('今日は雨だ。')).toBe('今日は雨です。');
  await rewriter.dispose();
});
