// The seed models of the fuzzer, each as a map from file name to contents.
const fs = require('node:fs');
const { join } = require('node:path');
const { exportModel } = require('../../dist/lib');
const { serializeArchitecture } = require('../../dist/lib/model/architecture');
const { readStoredModel } = require('../../dist/lib/model/load');
const { writeWeights } = require('../../dist/lib/model/save');
const { loadEngine } = require('../../dist/lib/native/load');
const { openWordTokenizer } = require('../../dist/lib/tokenizers/word-tokenizer');
const { pickRandom } = require('./mutations');

const MODEL_FIXTURES = join(__dirname, '../formats/fixtures');
const CHECKPOINT_FIXTURES = join(__dirname, '../fixtures/t5');
const NORMALIZING_TOKENIZER_PATH = join(
  __dirname,
  '../tokenizers/sentencepiece/fixtures/normalizing.model',
);

// The fixtures in forms/ have a few embedding rows and no tokenizer.
const TINY_TOKENIZER = JSON.stringify({
  model: { unk_id: 2, vocab: ['<pad>', '</s>', '<unk>', '▁', 'だ'].map((text) => [text, -1]) },
});

const listDirectories = (parent) =>
  fs.readdirSync(parent).flatMap((name) => (name.endsWith('.json') ? [] : join(parent, name)));

function readFiles(directory) {
  const names = fs.readdirSync(directory).filter((name) => !name.startsWith('oracle'));
  return Object.fromEntries(names.map((name) => [name, fs.readFileSync(join(directory, name))]));
}

/**
 * Returns the model in `directory` with `overrides` applied to its architecture, and new weights.
 */
async function rebuildModel(directory, overrides, tempDirectory) {
  const stored = await readStoredModel(directory, {});
  const architecture = { ...stored.architecture, ...overrides };
  const tokenizer = stored.serializedVocabulary && (await openWordTokenizer(architecture, stored));
  const config = { ...architecture, ...(await tokenizer?.getVocabularySizes()) };
  const network = await (await loadEngine()).createModel(config, { device: 'cpu', threads: 1 }, 1);
  const path = join(tempDirectory, 'weights');
  await writeWeights(path, network);
  await Promise.all([network.dispose(), tokenizer?.dispose()]);
  const files = { ...readFiles(directory), 'model.safetensors': fs.readFileSync(path) };
  fs.rmSync(path);
  const manifest = {
    ...JSON.parse(files['model.json']),
    architecture: serializeArchitecture(architecture),
  };
  return { ...files, 'model.json': Buffer.from(JSON.stringify(manifest)) };
}

/** Draws dimensions that are valid but in no preset, to exercise the kernels' partial tiles. */
function drawDimensions(randomInt, isT5) {
  const drawSize = () => pickRandom(randomInt, [1, 2, 3, 5, 15, 17, 33]);
  const sharedDimensions = {
    headCount: pickRandom(randomInt, [1, 2, 3]),
    feedForwardSize: drawSize(),
    decoderLayerCount: 1 + randomInt(2),
  };
  if (!isT5)
    return { ...sharedDimensions, hiddenSize: 2 * sharedDimensions.headCount * drawSize() };
  const bucketCount = 4 + randomInt(9);
  return {
    ...sharedDimensions,
    hiddenSize: drawSize(),
    headSize: drawSize(),
    bucketCount,
    maxDistance: 1 + bucketCount,
    isGated: !randomInt(2),
  };
}

/** Returns the seed generators. Each takes `randomInt` and returns the files of a model. */
async function loadSeeds(tempDirectory) {
  const models = listDirectories(MODEL_FIXTURES).filter((directory) =>
    fs.existsSync(join(directory, 'model.json')),
  );
  const [t5Directory, editDirectory] = ['t5', 'default'].map((family) =>
    join(MODEL_FIXTURES, `model-1-${family}`),
  );
  await exportModel(t5Directory, { out: join(tempDirectory, 'exported') });
  const { 'spiece.model': _, ...withTokenizerJson } = readFiles(join(tempDirectory, 'exported'));
  fs.rmSync(join(tempDirectory, 'exported'), { recursive: true });
  const fixedSeeds = [
    // The default model is weighted more, because native code parses more of its files.
    ...[...models, ...Array(8).fill(editDirectory)].map(readFiles),
    ...['v1.0', 'v1.1', 'mt5'].map((name) => readFiles(join(CHECKPOINT_FIXTURES, name))),
    ...listDirectories(join(CHECKPOINT_FIXTURES, 'forms')).map((directory) => ({
      ...readFiles(directory),
      'tokenizer.json': Buffer.from(TINY_TOKENIZER),
    })),
    withTokenizerJson,
    {
      ...(await rebuildModel(t5Directory, { vocabularySize: 3000 }, tempDirectory)),
      'spiece.model': fs.readFileSync(NORMALIZING_TOKENIZER_PATH),
    },
  ];
  return [
    ...fixedSeeds.map((files) => () => ({ ...files })),
    ...models.map(
      (directory) => (randomInt) =>
        rebuildModel(
          directory,
          drawDimensions(randomInt, directory === t5Directory),
          tempDirectory,
        ),
    ),
  ];
}

module.exports = { loadSeeds };
