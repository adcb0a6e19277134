import { createHash } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StoredTensor } from '../../lib/huggingface/checkpoint/types';
import { viewAsBytes, readFloats } from '../../lib/huggingface/checkpoint/read-floats';
import { tempDirectory } from '../scratch-files';

export const getFixturePath = (name: string) => join(__dirname, '../fixtures/t5', name);
export const createTemporaryDirectory = () => mkdtempSync(join(tempDirectory, 'checkpoint-'));
export const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** Copies a fixture, and merges `overrides` into its `config.json`. */
export function copyFixture(name: string, overrides = {}): string {
  const directory = createTemporaryDirectory();
  cpSync(getFixturePath(name), directory, { recursive: true });
  const config = { ...readJson(directory, 'config.json'), ...overrides };
  writeFileSync(join(directory, 'config.json'), JSON.stringify(config));
  return directory;
}

/** Rewrites a file with `transform`, which receives and returns its bytes as a Latin-1 string. */
export function editFile(
  directory: string,
  name: string,
  transform: (bytes: string) => string,
): string {
  const path = join(directory, name);
  writeFileSync(path, transform(readFileSync(path, 'latin1')), 'latin1');
  return directory;
}

/** The concatenated float32 bytes of `tensors`. */
export async function readTensorBytes(tensors: readonly StoredTensor[]): Promise<Buffer> {
  const chunks = [];
  for (const tensor of tensors) {
    for await (const chunk of readFloats(tensor)) chunks.push(viewAsBytes(chunk));
  }
  return Buffer.concat(chunks);
}

/** The SHA-256 of all values, ordered by tensor name, as `record-forms.py` computes it. */
export async function hashTensors(tensors: readonly StoredTensor[]): Promise<string> {
  const sorted = tensors.toSorted(
    (left, right) => Number(left.name > right.name) - Number(left.name < right.name),
  );
  const values = await readTensorBytes(sorted);
  return createHash('sha256').update(values).digest('hex');
}

/** The shape of each weight after concatenating the entries with the same name. */
export function getWeightShapes(tensors: readonly StoredTensor[]): Record<string, number[]> {
  const shapes: Record<string, number[]> = {};
  for (const { name, shape } of tensors) {
    shapes[name] = [(shapes[name]?.[0] ?? 0) + shape[0], ...shape.slice(1)];
  }
  return shapes;
}

/** Matches a `BuntaiError` with this `code` whose message contains `text`. */
export const errorContaining = (code: string, text: string) => ({
  name: 'BuntaiError',
  code,
  message: expect.stringContaining(text),
});
