// Host process scenarios. Usage: node test/host/scenarios.js NAME [ARGUMENTS]. Each runs in its own
// process, which must exit by itself, and prints its result as JSON.
const { execFileSync, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { setImmediate, setTimeout } = require('node:timers/promises');
const { isMainThread, parentPort, Worker } = require('node:worker_threads');
const { pretrain, readPairs, Rewriter, score, train } = require('../../dist/lib');

const getModelPath = (family) => join(__dirname, '../formats/fixtures', `model-1-${family}`);
const MODEL_PATHS = ['default', 'free', 'yasuno', 't5'].map(getModelPath);
const SAMPLE_PATH = join(__dirname, '../../sample/polite.tsv');
const [SOURCE, TARGET] = ['今日は雨だ。', '今日は雨です。'];

const loadRewriter = (model = MODEL_PATHS[0]) => Rewriter.load(model, { threads: 1 });
const getRejectionCode = (promise) =>
  promise.then(
    () => 'done',
    ({ code }) => code,
  );
const createDistinctTexts = (count, startIndex = 0) =>
  Array.from({ length: count }, (_, index) => `${startIndex + index}日は雨だ。`);

async function measureRssMib() {
  gc();
  await setImmediate();
  gc();
  return process.memoryUsage.rss() / 2 ** 20;
}

/**
 * Returns the RSS growth in MiB over `iterationCount` iterations, after a warm-up of 25% as many.
 */
async function measureRssGrowth(iterationCount, runIteration) {
  for (let iteration = 0; iteration < iterationCount / 4; iteration++)
    await runIteration(iteration);
  const initialRssMib = await measureRssMib();
  for (let iteration = 0; iteration < iterationCount; iteration++)
    await runIteration(iterationCount + iteration);
  return (await measureRssMib()) - initialRssMib;
}

/**
 * Runs jobs on both addons indefinitely. Calls `onTrigger` at `trigger`: 'loading' or an event
 * type.
 */
async function runUntilTerminated(trigger, onTrigger, outputDirectory) {
  if (trigger === 'loading') void setTimeout(50).then(onTrigger);
  const [rewriter, pairs] = await Promise.all([loadRewriter(), readPairs(SAMPLE_PATH)]);
  const onProgress = ({ type }) => type === trigger && void setImmediate().then(onTrigger);
  if (outputDirectory)
    void train({
      pairs,
      preset: 'free',
      threads: 2,
      out: outputDirectory,
      overwrite: true,
      onProgress,
    });
  for (;;) await rewriter.rewrite(createDistinctTexts(5000), { onProgress });
}

const startWorker = (...argv) => new Worker(__filename, { argv: ['runInWorker', ...argv] });

const SCENARIOS = {
  runInWorker: (trigger, outputDirectory) =>
    runUntilTerminated(trigger, () => parentPort.postMessage(0), outputDirectory),

  /** Each training run must acquire the output directory that the terminated one held. */
  async terminate(outputDirectory) {
    for (const trigger of [
      ['loading'],
      ['rewrite'],
      ['start', outputDirectory],
      ['step', outputDirectory],
    ]) {
      const worker = startWorker(...trigger);
      await once(worker, 'message');
      await worker.terminate();
    }
    return (await loadRewriter()).rewrite(SOURCE);
  },

  forkInWorker: async (call, outputDirectory) => {
    const options = { threads: 1, out: outputDirectory };
    const pairs = await readPairs(SAMPLE_PATH);
    await (call === 'train'
      ? train({
          ...options,
          pairs,
          preset: 'free',
          processes: 2,
          onProgress: ({ type }) => type === 'step' && parentPort.postMessage(0),
        })
      : pretrain({
          ...options,
          files: SAMPLE_PATH,
          size: 'tiny',
          onProgress: ({ type }) => type === 'vocabulary' && parentPort.postMessage(0),
        }));
  },

  /** The state of a terminated worker's child process after it exits: `Z` for a zombie, or none. */
  async terminateWithChild(...argv) {
    const worker = new Worker(__filename, { argv: ['forkInWorker', ...argv] });
    await once(worker, 'message');
    let childPid;
    while (!childPid) childPid = Number(spawnSync('pgrep', ['-P', String(process.pid)]).stdout);
    await worker.terminate();
    const getState = () => String(spawnSync('ps', ['-o', 'stat=', '-p', childPid]).stdout).trim();
    // A zombie that is still there after 100 polls is not going to be reaped.
    for (let zombieCount = 0; getState() && zombieCount < 100; await setTimeout(20))
      if (getState().startsWith('Z')) zombieCount++;
    return getState();
  },

  exit: (trigger) => runUntilTerminated(trigger, () => process.exit(7)),

  async exitWithRunningWorker(outputDirectory) {
    await once(startWorker('step', outputDirectory), 'message');
    process.exit(7);
  },

  repeatLoad: (count) =>
    measureRssGrowth(Number(count), async (iteration) => {
      const rewriter = await loadRewriter(MODEL_PATHS[iteration % MODEL_PATHS.length]);
      await rewriter.rewrite(SOURCE);
      await rewriter.dispose();
    }),

  /** Half of the texts are batched, and half are separate calls that share one signal. */
  async repeatRewrite(count, model) {
    const [rewriter, { signal }] = [await loadRewriter(model), new AbortController()];
    return measureRssGrowth(count / 200, async (iteration) => {
      await rewriter.rewrite(createDistinctTexts(100, 200 * iteration));
      for (const text of createDistinctTexts(100, 200 * iteration + 100))
        await rewriter.rewriteDetailed(text, { signal });
    });
  },

  async exceedMemoryLimit(directory) {
    const setDataLimit = (bytes) =>
      execFileSync('prlimit', [`--pid=${process.pid}`, `--data=${bytes}:`]);
    const [smallRewriter, pairs] = await Promise.all([loadRewriter(), readPairs(SAMPLE_PATH)]);
    const kilobytes = /VmData:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1];
    setDataLimit(kilobytes * 1024 + 100e6);
    const codes = [
      await getRejectionCode(loadRewriter(directory)),
      // Without the diagnosis, which allocates in JavaScript, the engine's allocation fails.
      await getRejectionCode(
        train({ pairs, base: directory, threads: 1, maxSteps: 1, diagnose: false }),
      ),
      await getRejectionCode(train({ pairs, base: directory, threads: 1, maxSteps: 1 })),
    ];
    return [...codes, await smallRewriter.rewrite(SOURCE)];
  },

  /** A failure is not cached, so one process can try every directory. */
  async openDictionaries(...directories) {
    const messages = [];
    for (const directory of directories) {
      process.env.BUNTAI_MECAB_DICTIONARY = directory;
      const error = await score([SOURCE], [TARGET]).catch((error) => error);
      messages.push(`${error.code} ${error.message}`);
    }
    delete process.env.BUNTAI_MECAB_DICTIONARY;
    return [...messages, await (await loadRewriter()).rewrite(SOURCE)];
  },

  async rejectAfterCall() {
    const rewriter = await loadRewriter();
    const warning = once(process.removeAllListeners('warning'), 'warning');
    const call = rewriter.rewrite(SOURCE, {
      onProgress: () => call.then(() => Promise.reject(new Error('late'))),
    });
    return [await call, (await warning)[0].message];
  },
};

const [name, ...args] = process.argv.slice(2);
void SCENARIOS[name](...args).then((result) => isMainThread && console.log(JSON.stringify(result)));
