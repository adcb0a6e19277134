// Writes fixtures/ for the current format versions, using dist/: node test/formats/record.js
// Existing fixtures are not modified.
const fs = require('node:fs');
const { join } = require('node:path');
const { train } = require('../../dist/lib');
const { FORMAT_VERSION } = require('../../dist/lib/model/manifest');
const { PRESETS } = require('../../dist/lib/training/config/presets');
const { CHECKPOINT_VERSION } = require('../../dist/lib/training/checkpoint/directory');

const pairs = ['雨', '雪', '晴れ', '嵐', '霧', '曇り'].map((word) => ({
  source: `今日は${word}だ。`,
  target: `今日は${word}です。`,
}));
const commonOptions = { pairs, valid: pairs, precision: 'fp32', batchSize: 2, warmupSteps: 0 };
const base = join(__dirname, '../fixtures/t5/v1.1');

function createFixtureDirectory(name) {
  const directory = join(__dirname, 'fixtures', name);
  if (fs.existsSync(directory)) return undefined;
  fs.mkdirSync(directory, { recursive: true });
  return directory;
}

async function recordModel(family, options) {
  const out = createFixtureDirectory(`model-${FORMAT_VERSION}-${family}`);
  if (!out) return;
  await (await train({ ...commonOptions, learningRate: 0.01, ...options, out })).dispose();
  fs.rmSync(join(out, 'loss.svg'));
}

async function recordCheckpoint() {
  const directory = createFixtureDirectory(`checkpoint-${CHECKPOINT_VERSION}`);
  if (!directory) return;
  const options = { ...commonOptions, loraRank: 1, dropout: 0, maxSteps: 6 };
  const uninterrupted = await train({ ...options, base });
  const controller = new AbortController();
  const onProgress = ({ step }) => step === 4 && controller.abort();
  await train({
    ...options,
    base,
    out: join(directory, 'model'),
    onProgress,
    signal: controller.signal,
  }).catch(() => {});
  fs.writeFileSync(
    join(directory, 'run.json'),
    JSON.stringify({ options, history: uninterrupted.training.history }),
  );
}

async function main() {
  for (const { architecture } of Object.values(PRESETS))
    Object.assign(architecture, {
      hiddenSize: 16,
      headCount: 2,
      feedForwardSize: 16,
      encoderLayerCount: 1,
      decoderLayerCount: 1,
    });
  for (const preset of Object.keys(PRESETS)) await recordModel(preset, { preset });
  await recordModel('t5', { base, pairs: Array(20).fill(pairs).flat(), batchSize: 6, dropout: 0 });
  await recordCheckpoint();
}

void main();
