// Loads and runs mutated models. Usage: node test/fuzz/fuzz.js FIRST_CASE COUNT
// A case is determined by its number. Each case is logged on standard error when it starts, and the
// outcome counts are printed as JSON.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { BuntaiError, exportModel, lossOf, Rewriter } = require('../../dist/lib');
const { deriveSeed, createRandomInt } = require('../../dist/lib/core/random');
const { mutateFile, pickRandom } = require('./mutations');
const { loadSeeds } = require('./seeds');

const TEXTS = ['今日は雨だ。', '今日は晴れだ。明日も曇りだった！', 'ｶﾞ ①𠮷\0 a▁b だだ'];
const EXPECTED_ERROR_CODES = [
  'CORRUPT_MODEL',
  'UNSUPPORTED_FORMAT',
  'NOT_A_MODEL',
  'DICTIONARY_UNUSABLE',
];
// Every seed model is smaller than 1 MB.
const MAX_GROWTH_MEBIBYTES = 128;

/** Recomputes the checksums in model.json, as the author of a malicious model could. */
function updateChecksums(files) {
  const hashFile = (name) => createHash('sha256').update(files[name]).digest('hex');
  const manifest = files['model.json']
    ?.toString('latin1')
    .replace(/"([\w.]+)": ?"[0-9a-f]{64}"/g, (entry, name) =>
      files[name] ? `"${name}":"${hashFile(name)}"` : entry,
    );
  return manifest ? { ...files, 'model.json': Buffer.from(manifest, 'latin1') } : files;
}

async function runModel(randomInt, modelDirectory, exportDirectory) {
  const precision = pickRandom(randomInt, ['fp32', 'bf16', 'int8']);
  const rewriter = await Rewriter.load(modelDirectory, { threads: 1, precision });
  try {
    const options = { beams: pickRandom(randomInt, [1, 1, 3]), raw: !randomInt(4), maxTokens: 12 };
    await rewriter.rewriteDetailed(TEXTS, options);
  } finally {
    await rewriter.dispose();
  }
  // `lossOf` loads the weights through the training code path.
  if (!randomInt(4))
    await lossOf(modelDirectory, { threads: 1 })([{ source: TEXTS[0], target: '今日は雨です。' }]);
  if (!randomInt(4) && fs.existsSync(join(modelDirectory, 'config.json')))
    await exportModel(modelDirectory, { out: exportDirectory });
}

async function runCase(caseNumber, seeds, tempDirectory) {
  const randomInt = createRandomInt(deriveSeed(caseNumber, 'fuzz'));
  const files = await pickRandom(randomInt, seeds)(randomInt);
  const name = pickRandom(randomInt, Object.keys(files));
  for (let count = 1 + randomInt(3); count > 0; count--)
    files[name] = mutateFile(randomInt, name, files[name]);
  const [modelDirectory, exportDirectory] = [
    join(tempDirectory, 'model'),
    join(tempDirectory, 'out'),
  ];
  fs.mkdirSync(modelDirectory);
  for (const [name, bytes] of Object.entries(updateChecksums(files)))
    fs.writeFileSync(join(modelDirectory, name), bytes);

  fs.writeSync(process.stderr.fd, `case ${caseNumber}: ${name} in ${modelDirectory}\n`);
  const initialMaxRss = process.resourceUsage().maxRSS;
  const outcome = await runModel(randomInt, modelDirectory, exportDirectory).then(
    () => 'used',
    (error) =>
      error instanceof BuntaiError && EXPECTED_ERROR_CODES.includes(error.code)
        ? error.code
        : Promise.reject(error),
  );
  const growthMebibytes = (process.resourceUsage().maxRSS - initialMaxRss) / 1024;
  if (growthMebibytes > MAX_GROWTH_MEBIBYTES)
    throw new Error(
      `Peak RSS grew by ${growthMebibytes} MiB; the limit is ${MAX_GROWTH_MEBIBYTES} MiB.`,
    );
  for (const path of [modelDirectory, exportDirectory])
    fs.rmSync(path, { recursive: true, force: true });
  if (fs.readdirSync(tempDirectory).length > 0)
    throw new Error(`The case left unexpected files in ${tempDirectory}.`);
  return outcome;
}

async function main(firstCase, caseCount) {
  const tempDirectory = fs.mkdtempSync(join(tmpdir(), 'buntai-fuzz-'));
  const seeds = await loadSeeds(tempDirectory);
  const outcomeCounts = {};
  for (let caseNumber = firstCase; caseNumber < firstCase + caseCount; caseNumber++) {
    const outcome = await runCase(caseNumber, seeds, tempDirectory);
    outcomeCounts[outcome] = (outcomeCounts[outcome] ?? 0) + 1;
  }
  fs.rmdirSync(tempDirectory);
  console.log(JSON.stringify(outcomeCounts));
}

void main(...process.argv.slice(2).map(Number));
