import { joinSequences, splitSequences } from '../../lib/native/sequences';

const UNKNOWN_ID = 2;
/** The probability of every token that a mocked decoder generates. */
export const TOKEN_PROBABILITY = 0.9;

/**
 * Mocks the network of `rewriter` to generate the tokens of `getOutput(sentence)`, with the real
 * tokenizer. A word-level model never generates the unknown token, so those words are omitted.
 * Returns an array that records the model inputs. `jest.restoreAllMocks()` removes the mock.
 */
export function mockDecoder(rewriter, getOutput: (sentence: string) => string): string[] {
  jest.restoreAllMocks();
  const { tokenizer, network, architecture } = rewriter.getModel();
  const { encodeSources } = tokenizer;
  const [modelInputs, targetIdsBySource] = [[], new Map()];
  jest.spyOn(tokenizer, 'encodeSources').mockImplementation(async (sentences) => {
    modelInputs.push(...sentences);
    const encodedPairs = await tokenizer.encodePairs(sentences, sentences.map(getOutput));
    const targetIds = splitSequences(encodedPairs.targets);
    const encodedSources = await encodeSources(sentences);
    splitSequences(encodedSources).forEach((ids, index) =>
      targetIdsBySource.set(ids.join(), targetIds[index]),
    );
    return encodedSources;
  });
  jest.spyOn(network, 'decode').mockImplementation(async (batch) => {
    const outputIds = splitSequences(batch).map((ids) =>
      targetIdsBySource
        .get(ids.join())
        .filter((id) => architecture.family === 't5' || id !== UNKNOWN_ID),
    );
    const logProbability = Math.log(TOKEN_PROBABILITY);
    return {
      outputs: joinSequences(outputIds.map((ids) => ids.slice(0, -1))),
      sourceIndices: Int32Array.from(outputIds.keys()),
      scores: Float32Array.from(outputIds, () => logProbability),
      logProbabilities: Float32Array.from(outputIds.flat(), () => logProbability),
      truncated: outputIds.map(() => false),
    };
  });
  return modelInputs;
}
