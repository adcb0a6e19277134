import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Rewriter, train } from '../../lib/index';
import { FORMAT_VERSION } from '../../lib/model/manifest';
import { CHECKPOINT_VERSION } from '../../lib/training/checkpoint/directory';
import { createTemporaryDirectory, getFixturePath, readJson } from '../checkpoint/directories';
import { FEW_PAIRS } from '../polite';

// Written by record.js. Users have directories in these formats, so fixtures are immutable.
const FIXTURES = join(__dirname, 'fixtures');
const listFixtures = (prefix: string) =>
  readdirSync(FIXTURES).filter((name) => name.startsWith(prefix));

test('the current format versions have fixtures', () => {
  expect(listFixtures(`model-${FORMAT_VERSION}-`)).toHaveLength(4);
  expect(listFixtures('checkpoint')).toContain(`checkpoint-${CHECKPOINT_VERSION}`);
});

test.each(listFixtures('model'))('%s loads and reproduces its training targets', async (name) => {
  const rewriter = await Rewriter.load(join(FIXTURES, name));
  const rewrites = await rewriter.rewrite(FEW_PAIRS.map(({ source }) => source));
  await rewriter.dispose();
  expect(rewrites).toEqual(FEW_PAIRS.map(({ target }) => target));
});

test.each(listFixtures('checkpoint'))(
  '%s resumes and reaches the losses of an uninterrupted run',
  async (name) => {
    const directory = createTemporaryDirectory();
    cpSync(join(FIXTURES, name), directory, { recursive: true });
    const { options, history } = readJson(directory, 'run.json');
    const steps = [];
    const onProgress = ({ type, step }) => type === 'step' && steps.push(step);
    const rewriter = await train({
      ...options,
      base: getFixturePath('v1.1'),
      out: join(directory, 'model'),
      resume: true,
      onProgress,
    });
    await rewriter.dispose();
    expect(steps).toEqual([5, 6]);
    // The float32 summation order depends on the CPU.
    expect(rewriter.training.history.map(({ validLoss }) => validLoss)).toEqual(
      history.map(({ validLoss }) => expect.closeTo(validLoss, 4)),
    );
  },
);
