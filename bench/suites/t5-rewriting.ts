import { releaseResources } from '../../lib/model/types';
import { awaitJob } from '../../lib/native/job';
import { openSentencePiece } from '../../lib/tokenizers/sentencepiece/open-tokenizer';
import type { BenchContext } from '../bench-context';
import { getTexts } from '../corpus';
import { countDecodingBytes, countForwardFlops } from '../roofline';
import type { Comparison } from '../results';
import { startCTranslate2 } from '../backends/ctranslate2';
import { T5Files } from '../backends/t5-files';
import { type T5PeerFactory, startTransformers, startTransformersJs } from '../backends/t5-peers';
import { getEnglishSentences, TO_GERMAN_PREFIX } from '../text/english';
import { injectGrammarErrors } from '../text/grammar-errors';
import { RewritingBenchmark, type RewritingTask, type RewritingCase } from './rewriting-benchmark';

type T5Case = Omit<RewritingCase, 'peerFactories'> & { readonly peers: readonly T5PeerFactory[] };

const MAX_TOKENS = 64;
const GRAMMAR_PROMPT = 'Fix the grammar: ';
const GPU_PRECISIONS = ['fp32', 'bf16'] as const;
const BATCHED_CASE = { mode: 'in one call', sentenceCount: 1000 } as const;

/**
 * Returns the standard cases. The sequential ones have `sentenceCount` sentences against
 * CTranslate2, and half as many against the slower peers.
 */
function createStandardCases(sentenceCount: number, { deviceConfig }: BenchContext): T5Case[] {
  const sequentialCase = { mode: 'one at a time', sentenceCount } as const;
  if (deviceConfig.device !== 'cpu') {
    const peers = [startTransformers, startCTranslate2];
    return [BATCHED_CASE, sequentialCase].flatMap((baseCase) =>
      GPU_PRECISIONS.map((precision) => ({ ...baseCase, precision, peers })),
    );
  }
  return [
    { ...BATCHED_CASE, precision: 'fp32', peers: [startCTranslate2] },
    { ...BATCHED_CASE, precision: 'int8', peers: [startCTranslate2] },
    // CTranslate2 has no bfloat16 on a CPU.
    { ...BATCHED_CASE, precision: 'bf16', peers: [] },
    { ...sequentialCase, precision: 'fp32', peers: [startCTranslate2] },
    { ...sequentialCase, precision: 'int8', peers: [startCTranslate2] },
    { ...sequentialCase, precision: 'bf16', peers: [] },
    {
      ...sequentialCase,
      sentenceCount: sentenceCount / 2,
      precision: 'fp32',
      peers: [startTransformers, startTransformersJs],
    },
  ];
}

/** Times a Japanese T5 on the test sources of the corpus. */
export function benchJapaneseT5(model: string, context: BenchContext): Promise<Comparison[]> {
  const { test } = context.corpus;
  const references = { texts: getTexts(test, 'target'), tokenizer: 'ja-mecab' } as const;
  return benchT5(
    model,
    { sources: getTexts(test, 'source'), references },
    createStandardCases(50, context),
    context,
  );
}

/**
 * Times an instruction-tuned T5 on English grammar correction. The sequential cases have
 * `sequentialCount` sentences.
 */
export function benchGrammar(
  model: string,
  sequentialCount: number,
  context: BenchContext,
): Promise<Comparison[]> {
  const texts = getEnglishSentences(context.corpus);
  const references = { texts, tokenizer: '13a' } as const;
  const taskData = { prefix: GRAMMAR_PROMPT, sources: injectGrammarErrors(texts), references };
  return benchT5(model, taskData, createStandardCases(sequentialCount, context), context);
}

/** Times English-to-German translation, where drafts from the source give no speedup. */
export function benchTranslation(context: BenchContext): Promise<Comparison[]> {
  const batchedCase = {
    mode: 'in one call',
    precision: 'fp32',
    peers: [startTransformers],
  } as const;
  const cases = [
    ...createStandardCases(40, context),
    { ...batchedCase, sentenceCount: 200 },
    { ...batchedCase, sentenceCount: 64, beams: 4 },
  ];
  const taskData = { prefix: TO_GERMAN_PREFIX, sources: getEnglishSentences(context.corpus) };
  return benchT5(context.t5, taskData, cases, context);
}

async function benchT5(
  model: string,
  taskData: Pick<RewritingTask, 'prefix' | 'sources' | 'references'>,
  cases: readonly T5Case[],
  context: BenchContext,
): Promise<Comparison[]> {
  const files = await T5Files.find(model, context.workspace);
  const { directory: modelDirectory, architecture, tokenizerFiles } = files.stored;
  const { prefix = tokenizerFiles.settings.prefix } = taskData;
  const tokenizer = await openSentencePiece({
    ...tokenizerFiles,
    settings: { ...tokenizerFiles.settings, prefix },
  });
  const estimateCost: RewritingTask['estimateCost'] = async (
    { sources, callSize },
    texts,
    precision,
  ) => {
    const examples = await awaitJob(tokenizer.encodePairs(sources, texts));
    return callSize > 1
      ? { flops: countForwardFlops(architecture, examples) }
      : { bytes: countDecodingBytes(architecture, examples, precision) };
  };
  const bindPeers = ({ peers, ...benchCase }: T5Case): RewritingCase => ({
    ...benchCase,
    peerFactories: peers.map(
      (startPeer) => (loadRequest, request) => startPeer(files, loadRequest, request, context),
    ),
  });
  const task = { ...taskData, modelDirectory, prefix, maxTokens: MAX_TOKENS, estimateCost };
  const benchmark = new RewritingBenchmark(task, context);
  try {
    return [...(await benchmark.run(cases.map(bindPeers))), await benchmark.runConcurrent(1)];
  } finally {
    await releaseResources(tokenizer);
  }
}
