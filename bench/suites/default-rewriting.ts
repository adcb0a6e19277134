import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { BuntaiError } from '../../lib/core/errors';
import { precisionSchema } from '../../lib/model/load';
import { type BenchContext, takeSentences } from '../bench-context';
import { compareBackends } from '../compare';
import { getTexts } from '../corpus';
import type { Comparison } from '../results';
import type { Timing } from '../timing';
import { trainDefault, getTrainingPairs } from './default-training';
import { RewritingBenchmark, type RewritingCase } from './rewriting-benchmark';

const CLI = join(__dirname, '..', '..', 'lib', 'cli', 'main.js');
const BATCHED_SENTENCE_COUNT = 1000;
const SEQUENTIAL_SENTENCE_COUNT = 200;
// One group of concurrent calls takes a few milliseconds, which is too short to time reliably.
const CONCURRENT_GROUP_COUNT = 15;

/** Times the default model with the full pipeline, including sentence splitting. It has no peer. */
export async function benchDefaultRewriting(context: BenchContext): Promise<Comparison[]> {
  const { corpus, workspace, maxSteps = 'all', onStage } = context;
  const cacheName = `default ${corpus.name} ${getTrainingPairs(context).length} pairs ${maxSteps} steps`;
  const modelDirectory = await workspace.getOrCreate(
    cacheName.replaceAll(' ', '-'),
    async (out) => {
      onStage('  Training the default model');
      await (await trainDefault(context, { out })).dispose();
    },
  );
  const sources = getTexts(corpus.test, 'source');
  const references = { texts: getTexts(corpus.test, 'target'), tokenizer: 'ja-mecab' } as const;
  const benchmark = new RewritingBenchmark({ modelDirectory, sources, references }, context);
  const cases = precisionSchema.options.flatMap((precision): RewritingCase[] => [
    { mode: 'in one call', sentenceCount: BATCHED_SENTENCE_COUNT, precision },
    { mode: 'one at a time', sentenceCount: SEQUENTIAL_SENTENCE_COUNT, precision },
  ]);
  return [
    ...(await benchmark.run(cases)),
    await benchmark.runConcurrent(CONCURRENT_GROUP_COUNT),
    await benchFirstLineLatency(
      modelDirectory,
      takeSentences(sources, BATCHED_SENTENCE_COUNT, context),
      context,
    ),
  ];
}

async function benchFirstLineLatency(
  modelDirectory: string,
  lines: readonly string[],
  context: BenchContext,
): Promise<Comparison> {
  const { device, threads } = context.deviceConfig;
  const file = join(context.workspace.tempDirectory, 'lines.txt');
  await writeFile(file, lines.join('\n'));
  const args = [
    CLI,
    'rewrite',
    modelDirectory,
    file,
    '--device',
    device,
    '--threads',
    String(threads),
  ];
  const run = async (): Promise<Timing> => {
    const startTime = performance.now();
    const child = spawn(process.execPath, args);
    let seconds: number | undefined;
    child.stdout.on('data', () => (seconds ??= (performance.now() - startTime) / 1000));
    const [stderr] = await Promise.all([text(child.stderr), once(child, 'close')]);
    if (seconds !== undefined) return { seconds };
    throw new BuntaiError('INTERNAL', `\`buntai rewrite\` printed nothing: ${stderr.trim()}`);
  };
  const name = `\`buntai rewrite\`, to its first line of ${lines.length}`;
  return compareBackends({ name, buntai: { name: 'buntai', run } }, context);
}
