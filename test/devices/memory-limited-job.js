// Runs a memory-intensive job twice, with a memory limit and then without, and prints both results.
// On a GPU, the limit is set before the process starts, so the job runs once.
const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { loadEngine } = require('../../dist/lib/native/load');
const { joinSequences } = require('../../dist/lib/native/sequences');

const VOCABULARY_SIZE = 40_000;
// The logits of 2,000 tokens take 320 MB, which exceeds this headroom.
const HEADROOM_BYTES = 200e6;
const CONFIG = {
  family: 'free',
  hiddenSize: 8,
  headCount: 1,
  feedForwardSize: 8,
  encoderLayerCount: 1,
  decoderLayerCount: 1,
  sourceVocabularySize: VOCABULARY_SIZE,
  targetVocabularySize: VOCABULARY_SIZE,
};
const TRAINER_OPTIONS = { seed: 0, dropout: 0, weightDecay: 0, emaDecay: 0 };

const createSequences = (count, length) =>
  joinSequences(
    Array.from({ length: count }, (_, row) => [
      ...Array.from({ length: length - 1 }, (_, position) => 3 + ((row * 31 + position * 7) % 500)),
      1,
    ]),
  );
const createBatch = (count, length) => ({
  sources: createSequences(count, length),
  targets: createSequences(count, length),
});

const JOBS = {
  async decode(createModel) {
    const { outputs, scores } = await (
      await createModel(VOCABULARY_SIZE * 4)
    ).decode(createSequences(192, 3), { maxTokens: 2, draft: false });
    return [...outputs.values, ...scores];
  },
  async train(createModel) {
    const [model, secondModel] = [await createModel(), await createModel()];
    const [trainer, secondTrainer] = [
      await model.createTrainer(TRAINER_OPTIONS),
      await secondModel.createTrainer(TRAINER_OPTIONS),
    ];
    const emptySequences = joinSequences([]);
    const cycle = {
      forward: createBatch(0, 1),
      backward: createBatch(100, 10),
      alignments: emptySequences,
      idMap: new Int32Array(),
    };
    // The accumulated cycle gradient must survive the out-of-memory retry of the next batch.
    const { sum } = await secondTrainer.accumulateCycleGradients(trainer, cycle, {
      weight: 1,
      forwardGradientScale: 0,
    });
    await trainer.step([createBatch(100, 10)], [0.01]);
    const { loss, gradients } = await trainer.inspectStep(createBatch(2, 10));
    const validLoss = await secondTrainer.validate([createBatch(200, 10)]);
    return [
      sum / 1000,
      loss,
      validLoss.sum / validLoss.tokenCount,
      ...gradients['decoder.norm.weight'],
    ];
  },
  async oversized(createModel) {
    const trainer = await (await createModel()).createTrainer(TRAINER_OPTIONS);
    return trainer.validate([createBatch(1, 2000)]).then(
      () => 'fits',
      ({ code }) => code,
    );
  },
};

function limitMemory(bytes) {
  execFileSync('prlimit', ['--pid', String(process.pid), `--data=${bytes}:`]);
}

async function main(job, gpu) {
  const engine = await loadEngine();
  const deviceConfig = { device: gpu ?? 'cpu', threads: 1, useAtenOps: true };
  const createModel = (targetVocabularySize = VOCABULARY_SIZE) =>
    engine.createModel({ ...CONFIG, targetVocabularySize }, deviceConfig, 1);
  if (gpu) return console.log(JSON.stringify(await job(createModel)));
  await createModel();
  const kilobytes = /VmData:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  limitMemory(kilobytes * 1024 + HEADROOM_BYTES);
  const limited = await job(createModel);
  const limitedMaxRss = process.resourceUsage().maxRSS;
  limitMemory('unlimited');
  const unlimited = await job(createModel);
  console.log(
    JSON.stringify({
      limited,
      unlimited,
      extraPeakBytes: (process.resourceUsage().maxRSS - limitedMaxRss) * 1024,
    }),
  );
}

void main(JOBS[process.argv[2]], process.argv[3]);
