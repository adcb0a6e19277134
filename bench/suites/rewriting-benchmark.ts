import { score } from '../../lib/metrics/score';
import type { TokenizerName } from '../../lib/metrics/tokenizers';
import type { Precision } from '../../lib/native/engine-addon';
import { compareQuantizedTexts, compareTexts } from '../agreement';
import { type BenchContext, takeSentences } from '../bench-context';
import { compareBackends, type PeerBackend } from '../compare';
import type { WorkloadCost } from '../roofline';
import type { Comparison, Quality } from '../results';
import { startBuntaiRewriting } from '../backends/buntai';
import type { RewriteRequest, LoadRequest, RewriteResult } from '../backends/rewriting';

/** A model and the sentences that it rewrites. */
export interface RewritingTask {
  readonly modelDirectory: string;
  readonly prefix?: string;
  readonly sources: readonly string[];
  readonly references?: { readonly texts: readonly string[]; readonly tokenizer: TokenizerName };
  /** The maximum number of generated tokens. Set for a T5 only. */
  readonly maxTokens?: number;
  readonly estimateCost?: (
    request: RewriteRequest,
    texts: readonly string[],
    precision: Precision,
  ) => Promise<WorkloadCost>;
}

/** Starts a peer library with the same requests as buntai. */
export type PeerFactory = (
  loadRequest: LoadRequest,
  request: RewriteRequest,
) => Promise<PeerBackend<RewriteResult>>;

/** One configuration for rewriting the first `sentenceCount` sources of a task. */
export interface RewritingCase {
  readonly mode: 'in one call' | 'one at a time';
  readonly sentenceCount: number;
  readonly precision: Precision;
  /** Default: 1. */
  readonly beams?: number;
  readonly peerFactories?: readonly PeerFactory[];
}

const CONCURRENT_CALL_COUNT = 64;

/** Runs the comparisons of one task. Every backend of each comparison starts in a new process. */
export class RewritingBenchmark {
  /** buntai's greedy fp32 rewrites of the longest prefix of the sources that has been run. */
  private fp32Texts: readonly string[] = [];

  constructor(
    private readonly task: RewritingTask,
    private readonly context: BenchContext,
  ) {}

  /** Runs the cases whose precision `--precisions` selects. */
  async run(cases: readonly RewritingCase[]): Promise<Comparison[]> {
    const comparisons: Comparison[] = [];
    for (const benchCase of cases) {
      if (this.context.precisions.includes(benchCase.precision))
        comparisons.push(await this.runCase(benchCase));
    }
    return comparisons;
  }

  /** Compares concurrent single-sentence calls with one batched call, over `groupCount` groups. */
  async runConcurrent(groupCount: number): Promise<Comparison> {
    const sources = takeSentences(
      this.task.sources,
      groupCount * CONCURRENT_CALL_COUNT,
      this.context,
    );
    const concurrency = Math.min(CONCURRENT_CALL_COUNT, sources.length);
    const precision = this.context.precisions[0]!;
    const loadRequest = this.createLoadRequest(precision);
    const concurrentBackend = await startBuntaiRewriting(loadRequest, {
      ...this.createRewriteRequest(sources, 1),
      concurrency,
    });
    const batchedBackend = await startBuntaiRewriting(
      loadRequest,
      this.createRewriteRequest(sources, concurrency),
    );
    return compareBackends<RewriteResult>(
      {
        name: `${concurrency} concurrent calls, ${precision}`,
        itemCount: { count: sources.length, unit: 'sentences' },
        buntai: concurrentBackend,
        peers: {
          backends: [{ ...batchedBackend, name: `one call with ${concurrency}` }],
          checkAgreement: (concurrent, batched) => compareTexts(concurrent.texts, batched.texts),
        },
      },
      this.context,
    );
  }

  private async runCase(benchCase: RewritingCase): Promise<Comparison> {
    const { mode, precision, beams = 1, peerFactories = [] } = benchCase;
    const { estimateCost } = this.task;
    const sources = takeSentences(this.task.sources, benchCase.sentenceCount, this.context);
    const request = this.createRewriteRequest(
      sources,
      mode === 'in one call' ? sources.length : 1,
      beams,
    );
    const loadRequest = this.createLoadRequest(precision);
    const fp32Texts = precision === 'fp32' ? undefined : await this.getFp32Texts(sources);

    const backend = await startBuntaiRewriting(loadRequest, request);
    const run: typeof backend.run = async () => {
      const result = await backend.run();
      if (!fp32Texts && beams === 1 && sources.length > this.fp32Texts.length)
        this.fp32Texts = result.texts;
      return result;
    };
    const peerBackends: PeerBackend<RewriteResult>[] = [];
    for (const startPeer of peerFactories) peerBackends.push(await startPeer(loadRequest, request));
    return compareBackends<RewriteResult>(
      {
        name: `${sources.length} ${mode}, ${precision}${beams > 1 ? `, ${beams} beams` : ''}`,
        itemCount: { count: sources.length, unit: 'sentences' },
        buntai: { ...backend, run },
        peers: {
          backends: peerBackends,
          checkAgreement: ({ texts: buntaiTexts }, { texts: peerTexts }) =>
            fp32Texts
              ? compareQuantizedTexts(buntaiTexts, peerTexts, fp32Texts)
              : compareTexts(buntaiTexts, peerTexts),
        },
        // The sequential cases have too few sentences for a reliable BLEU.
        computeQuality:
          mode === 'in one call' ? ({ texts }) => this.computeQuality(texts, fp32Texts) : undefined,
        estimateCost:
          estimateCost && beams === 1
            ? ({ texts }) => estimateCost(request, texts, precision)
            : undefined,
      },
      this.context,
    );
  }

  private async getFp32Texts(sources: readonly string[]): Promise<readonly string[]> {
    if (this.fp32Texts.length < sources.length) {
      const backend = await startBuntaiRewriting(
        this.createLoadRequest('fp32'),
        this.createRewriteRequest(sources, sources.length),
      );
      this.fp32Texts = (await backend.run().finally(backend.close)).texts;
    }
    return this.fp32Texts.slice(0, sources.length);
  }

  private async computeQuality(
    texts: readonly string[],
    fp32Texts?: readonly string[],
  ): Promise<Quality> {
    if (!this.task.references) return {};
    const { texts: references, tokenizer } = this.task.references;
    const computeBleu = async (hypotheses: readonly string[]): Promise<number> =>
      (await score(hypotheses, references.slice(0, hypotheses.length), { tokenizer })).bleu;
    const bleu = await computeBleu(texts);
    return { bleu, bleuLoss: fp32Texts && (await computeBleu(fp32Texts)) - bleu };
  }

  private createLoadRequest(precision: Precision): LoadRequest {
    const { modelDirectory, prefix } = this.task;
    return { modelDirectory, prefix, precision, ...this.context.deviceConfig };
  }

  private createRewriteRequest(
    sources: readonly string[],
    callSize: number,
    beams = 1,
  ): RewriteRequest {
    const { maxTokens } = this.task;
    return { sources, callSize, search: maxTokens ? { beams, maxTokens } : undefined };
  }
}
