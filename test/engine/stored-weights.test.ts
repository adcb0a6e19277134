import { createHash } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckpoint } from '../../lib/huggingface/checkpoint/read-checkpoint';
import { loadEngine } from '../../lib/native/load';
import { copyFixture, createTemporaryDirectory, getFixturePath } from '../checkpoint/directories';
import digests from '../fixtures/t5/forms/values.json';

const CPU = { device: 'cpu', threads: 1 };

test.each(Object.entries(digests))(
  'the engine reads weights that torch saved as %s',
  async (format, digest) => {
    const { architecture, tensors } = await readCheckpoint(getFixturePath(`forms/${format}`));
    const model = await (await loadEngine()).loadModel(architecture, CPU, tensors);
    const path = join(createTemporaryDirectory(), 'values');
    await model.appendWeights(path);
    expect(createHash('sha256').update(readFileSync(path)).digest('hex')).toBe(digest);
  },
);

test('a file truncated after its tensors were listed causes an error, not a crash', async () => {
  const directory = copyFixture('v1.0');
  const { architecture, tensors } = await readCheckpoint(directory);
  truncateSync(join(directory, 'model.safetensors'), 20_000);
  await expect((await loadEngine()).loadModel(architecture, CPU, tensors)).rejects.toMatchObject({
    code: 'CORRUPT_MODEL',
    message: expect.stringContaining('is truncated'),
  });
});
