import { FEW_PAIRS } from '../polite';
import { runNode } from '../processes';

const PAIRS_JSON = JSON.stringify(FEW_PAIRS);
const createExpectedResult = (stdout: string, status = 0) => ({ status, stdout, stderr: '' });

test('import and require give the same exports', () => {
  const script = `
    import * as imported from 'buntai';
    import { createRequire } from 'node:module';
    const required = createRequire(process.cwd() + '/')('buntai');
    console.log(Object.keys(required).filter((name) => imported[name] === required[name]).sort().join());`;
  expect(runNode(['--input-type=module', '-e', script])).toEqual(
    createExpectedResult(
      'BuntaiError,Rewriter,augmentRoundTrip,deeplTranslator,evaluate,exportModel,filterPairs,' +
        'loadCorpus,localTranslator,lossOf,pretrain,readLines,readPairs,reportData,reportEvaluation,' +
        'reportTraining,runExperiment,score,splitPairs,train\n',
    ),
  );
});

test('scoring does not load LibTorch', () => {
  const script = `require('buntai').score(['雨だ。'], ['雨です。']).then(() => {
    const libraries = process.report.getReport().sharedObjects.join();
    console.log(/mecab/.test(libraries), /torch_cpu/.test(libraries));
  })`;
  expect(runNode(['-e', script])).toEqual(createExpectedResult('true false\n'));
});

test('an idle rewriter does not keep the process alive', () => {
  const script = `require('buntai').train({ pairs: ${PAIRS_JSON}, maxSteps: 1 }).then((rewriter) => {
    globalThis.rewriter = rewriter;
    console.log('trained');
  })`;
  expect(runNode(['-e', script])).toEqual(createExpectedResult('trained\n'));
});

const createTrainingScript = (onStepCode: string) => `require('buntai').train({
  pairs: Array(500).fill(${PAIRS_JSON}).flat(),
  onProgress: ({ type }) => type === 'step' && setImmediate(() => ${onStepCode}),
})`;

test('process.exit() during a step exits with its status', () => {
  expect(runNode(['-e', createTrainingScript('process.exit(7)')])).toEqual(
    createExpectedResult('', 7),
  );
});

test('a worker thread can be terminated during a step, and a new one can then train', () => {
  const workerScript = createTrainingScript(
    "require('node:worker_threads').parentPort.postMessage(0)",
  );
  const script = `(async () => {
    for (let round = 0; round < 3; round++) {
      const worker = new (require('node:worker_threads').Worker)(${JSON.stringify(workerScript)}, { eval: true });
      await require('node:events').once(worker, 'message');
      await worker.terminate();
    }
    console.log('survived');
  })()`;
  expect(runNode(['-e', script])).toEqual(createExpectedResult('survived\n'));
});

test('dispose frees native memory while the rewriters are still referenced', () => {
  const script = `(async () => {
    const rewriters = [];
    const rssMebibytes = [];
    for (let round = 0; round < 30; round++) {
      rewriters.push(await require('buntai').train({ pairs: ${PAIRS_JSON}, preset: 'yasuno', maxSteps: 1 }));
      await rewriters.at(-1).dispose();
      rssMebibytes.push(process.memoryUsage.rss() / 2 ** 20);
    }
    console.log(rssMebibytes.at(-1) - rssMebibytes[4]);
  })()`;
  // The weights of 25 models are 155 MiB.
  expect(Number.parseFloat(runNode(['-e', script]).stdout)).toBeLessThan(50);
});
