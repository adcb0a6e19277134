import { resolveSearchOptions } from '../../inference/options';
import { isEditModel, type Model } from '../../model/types';
import { awaitJob } from '../../native/job';
import { type CycleBatch, joinSequences, splitSequences } from '../../native/sequences';
import { PROPOSAL_DROPOUT } from '../data/pair-loader';

const EOS_ID = 1;

/**
 * Rewrites `sentences` greedily with `generator`, and encodes each (rewrite, sentence) pair for
 * `reconstructor`. Truncated rewrites are dropped.
 * @returns `undefined` if every rewrite is truncated.
 */
export async function encodeCycle(
  generator: Model,
  reconstructor: Model,
  sentences: readonly string[],
  signal?: AbortSignal,
): Promise<CycleBatch | undefined> {
  const encodedSources = await awaitJob(generator.tokenizer.encodeSources(sentences), signal);
  const searchOptions = resolveSearchOptions(generator, { beams: 1 });
  const { outputs, truncated } = await awaitJob(
    generator.network.decode(encodedSources, searchOptions),
    signal,
  );
  const dropTruncated = <T>(rows: readonly T[]): T[] => rows.filter((_, row) => !truncated[row]);
  const sources = dropTruncated(sentences);
  const generatedIds = dropTruncated(splitSequences(outputs));
  if (sources.length === 0) return undefined;
  if (isEditModel(generator) && isEditModel(reconstructor)) {
    return awaitJob(
      generator.tokenizer.encodeCycle(
        sources,
        joinSequences(generatedIds),
        reconstructor.tokenizer,
        PROPOSAL_DROPOUT,
      ),
      signal,
    );
  }
  // The models share a vocabulary, so the reconstructor's input is its prefix plus the generated ids.
  const [emptySourceIds] = splitSequences(
    await awaitJob(reconstructor.tokenizer.encodeSources(['']), signal),
  );
  const prefixIds = emptySourceIds!.slice(0, -1);
  const identityPairs = await awaitJob(generator.tokenizer.encodePairs(sources, sources), signal);
  const rewrites = generatedIds.map((ids) => [...ids, EOS_ID]);
  return {
    forward: { sources: identityPairs.sources, targets: joinSequences(rewrites) },
    backward: {
      sources: joinSequences(rewrites.map((ids) => [...prefixIds, ...ids])),
      targets: identityPairs.targets,
    },
    alignments: joinSequences(
      rewrites.map((ids) => ids.map((_, index) => prefixIds.length + index)),
    ),
  };
}
