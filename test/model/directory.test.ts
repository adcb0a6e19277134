import * as fs from 'node:fs';
import { join } from 'node:path';
import { Rewriter, train } from '../../lib/index';
import { writeModelDirectory } from '../../lib/model/directory';
import { FEW_PAIRS } from '../polite';
import { tempDirectory } from '../scratch-files';

const originalDirectory = join(tempDirectory, 'original');
let rewriter, parentDirectory, directory;

beforeAll(
  async () => (rewriter = await train({ pairs: FEW_PAIRS, out: originalDirectory, maxSteps: 2 })),
);
afterAll(() => rewriter.dispose());
beforeEach(() => {
  parentDirectory = fs.mkdtempSync(join(tempDirectory, '日本語 '));
  directory = join(parentDirectory, 'model');
});

const copyModel = () => fs.cpSync(originalDirectory, directory, { recursive: true });
const readContents = (path) =>
  fs.readdirSync(path).map((name) => [name, fs.readFileSync(join(path, name), 'base64')]);
const errorContaining = (code, text) => ({ code, message: expect.stringContaining(text) });

function editManifest(edit) {
  const path = join(directory, 'model.json');
  const manifest = JSON.parse(fs.readFileSync(path, 'utf8'));
  edit(manifest);
  fs.writeFileSync(path, JSON.stringify(manifest));
}

test.each([
  ['absent', () => {}, 'no such directory'],
  ['a file', () => fs.writeFileSync(directory, ''), 'the path is a file'],
  ['empty', () => fs.mkdirSync(directory), 'no model.json'],
  [
    'from another program',
    () => (copyModel(), editManifest((manifest) => (manifest.format = 'layers-model'))),
    'another',
  ],
])('a path that is %s is rejected with NOT_A_MODEL', async (_, arrange, messageFragment) => {
  arrange();
  await expect(Rewriter.load(directory)).rejects.toMatchObject({
    ...errorContaining('NOT_A_MODEL', messageFragment),
    path: directory,
  });
});

describe.each(['model.json', 'vocabulary.json', 'phrases.bin', 'model.safetensors'])(
  '%s',
  (name) => {
    test('is named in the error if it is truncated', async () => {
      copyModel();
      fs.truncateSync(join(directory, name), 50);
      await expect(Rewriter.load(directory)).rejects.toMatchObject(
        errorContaining('CORRUPT_MODEL', name),
      );
    });

    test('is named in the error if it is missing', async () => {
      copyModel();
      fs.rmSync(join(directory, name));
      await expect(Rewriter.load(directory)).rejects.toThrow(name);
    });
  },
);

test.each([
  [(manifest) => (manifest.formatVersion = 99), 'UNSUPPORTED_FORMAT', 'Upgrade'],
  [(manifest) => (manifest.architecture.heads = 7), 'CORRUPT_MODEL', 'heads'],
  [
    (manifest) => (manifest.architecture.width = 16_384),
    'CORRUPT_MODEL',
    'source_embedding.weight has the shape',
  ],
  [(manifest) => (manifest.architecture.encoderLayers = 3), 'CORRUPT_MODEL', 'encoder.2.'],
  [(manifest) => (manifest.architecture.encoderLayers = 1), 'CORRUPT_MODEL', 'encoder.1.'],
  [
    (manifest) => (manifest.dictionaryEntries *= 2),
    'DICTIONARY_UNUSABLE',
    'BUNTAI_MECAB_DICTIONARY',
  ],
])('modified manifest %# is rejected', async (edit, code, text) => {
  copyModel();
  editManifest(edit);
  await expect(Rewriter.load(directory)).rejects.toMatchObject(errorContaining(code, text));
});

test('an unavailable device is an error, with no fallback to the CPU', async () => {
  await expect(Rewriter.load(originalDirectory, { device: 'cuda:99' })).rejects.toMatchObject(
    errorContaining('DEVICE_UNAVAILABLE', 'cuda:99'),
  );
});

test('a loaded model saves as the same files, into missing parent directories or an empty directory', async () => {
  const loaded = await Rewriter.load(originalDirectory);
  fs.mkdirSync(directory);
  for (const path of [directory, join(parentDirectory, 'a', 'b')]) {
    await loaded.save(path);
    expect(readContents(path)).toEqual(readContents(originalDirectory));
  }
  await loaded.dispose();
});

test('a model is replaced only with `overwrite`, and through a symbolic link', async () => {
  await (await train({ pairs: FEW_PAIRS, out: directory, maxSteps: 1 })).dispose();
  const initialContents = readContents(directory);
  await expect(rewriter.save(directory)).rejects.toMatchObject(
    errorContaining('OUTPUT_EXISTS', '--overwrite'),
  );
  expect(readContents(directory)).toEqual(initialContents);
  fs.symlinkSync(directory, join(parentDirectory, 'link'));
  await rewriter.save(join(parentDirectory, 'link'), { overwrite: true });
  expect(readContents(directory)).toEqual(readContents(originalDirectory));
  expect(fs.readdirSync(parentDirectory)).toEqual(['link', 'model']);
});

test.each(['dangling', 'dangling/model'])(
  'the dangling symbolic link in %s is rejected before training',
  async (name) => {
    const parentDirectory = fs.mkdtempSync(join(tempDirectory, 'links-'));
    fs.symlinkSync('nowhere', join(parentDirectory, 'dangling'));
    const onProgress = jest.fn();
    await expect(
      train({ pairs: FEW_PAIRS, out: join(parentDirectory, name), onProgress }),
    ).rejects.toMatchObject(errorContaining('OUTPUT_EXISTS', 'a dangling symbolic link'));
    expect(onProgress).not.toHaveBeenCalled();
  },
);

test.each([
  ['notes.txt', true],
  ['model.safetensors', false],
  ['model.json', false],
])('a directory with an unrelated %s is never replaced', async (name, hasModel) => {
  if (hasModel) copyModel();
  else fs.mkdirSync(directory);
  fs.writeFileSync(join(directory, name), 'mine');
  const initialContents = readContents(directory);
  await expect(rewriter.save(directory, { overwrite: true })).rejects.toMatchObject(
    errorContaining('OUTPUT_EXISTS', name),
  );
  expect(readContents(directory)).toEqual(initialContents);
});

test('a failed write leaves the previous model and no temporary files', async () => {
  copyModel();
  const pendingWrite = writeModelDirectory(
    { directory, overwrite: true },
    async (stagingDirectory) => {
      fs.writeFileSync(join(stagingDirectory, 'model.json'), '{');
      throw new Error('ENOSPC: no space left on device, write');
    },
  );
  await expect(pendingWrite).rejects.toMatchObject(
    errorContaining('FILE_UNWRITABLE', 'no space left'),
  );
  expect(fs.readdirSync(parentDirectory)).toEqual(['model']);
  expect(readContents(directory)).toEqual(readContents(originalDirectory));
});

test('an unwritable destination is rejected before training starts', async () => {
  fs.writeFileSync(directory, '');
  const onProgress = jest.fn();
  await expect(
    train({ pairs: FEW_PAIRS, out: join(directory, 'in'), onProgress }),
  ).rejects.toMatchObject({
    code: 'FILE_UNWRITABLE',
  });
  expect(onProgress).not.toHaveBeenCalled();
});
