import type { T5Architecture } from './types';

/** Maps a tensor of a `transformers` T5 to the engine weight that contains it. */
export interface TensorMapping {
  readonly transformersName: string;
  /** Tensors with the same `engineName` are concatenated along dimension 0, in order. */
  readonly engineName: string;
  readonly shape: readonly number[];
}

/** The names under which `transformers` may store the embedding. The canonical name is first. */
export const EMBEDDING_NAMES = [
  'shared.weight',
  'encoder.embed_tokens.weight',
  'decoder.embed_tokens.weight',
] as const;

/** The mapping of the shared embedding. */
export function getEmbeddingMapping({ vocabularySize, hiddenSize }: T5Architecture): TensorMapping {
  return {
    transformersName: EMBEDDING_NAMES[0],
    engineName: 'embedding.weight',
    shape: [vocabularySize, hiddenSize],
  };
}

/** The mapping of an untied LM head. */
export function getLmHeadMapping({ vocabularySize, hiddenSize }: T5Architecture): TensorMapping {
  return {
    transformersName: 'lm_head.weight',
    engineName: 'head.weight',
    shape: [vocabularySize, hiddenSize],
  };
}

/** The mappings of all tensors in the encoder and decoder stacks. */
export function getStackMappings(architecture: T5Architecture): TensorMapping[] {
  const { hiddenSize, headCount, bucketCount } = architecture;
  return (['encoder', 'decoder'] as const).flatMap((stack) => [
    {
      transformersName: `${stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight`,
      engineName: `${stack}.relative_bias`,
      shape: [bucketCount, headCount],
    },
    ...Array.from({ length: architecture[`${stack}LayerCount`] }, (_, layerIndex) =>
      listSublayers(architecture, stack).flatMap(([sublayer, weights], sublayerIndex) =>
        weights.map(([transformersName, engineName, ...shape]) => ({
          transformersName: `${stack}.block.${layerIndex}.layer.${sublayerIndex}.${transformersName}.weight`,
          engineName: `${stack}.${layerIndex}.${sublayer}.${engineName}.weight`,
          shape,
        })),
      ),
    ).flat(),
    {
      transformersName: `${stack}.final_layer_norm.weight`,
      engineName: `${stack}.norm.weight`,
      shape: [hiddenSize],
    },
  ]);
}

type Weight = [transformersName: string, engineName: string, ...shape: number[]];
type Sublayer = [engineName: string, weights: Weight[]];

function listSublayers(architecture: T5Architecture, stack: 'encoder' | 'decoder'): Sublayer[] {
  const { hiddenSize, headCount, headSize, feedForwardSize, isGated } = architecture;
  const innerSize = headCount * headSize;
  const norm: Weight = ['layer_norm', 'norm', hiddenSize];
  const listAttentionWeights = (module: string, query: string, keyValue: string): Weight[] => [
    [`${module}.q`, query, innerSize, hiddenSize],
    [`${module}.k`, keyValue, innerSize, hiddenSize],
    [`${module}.v`, keyValue, innerSize, hiddenSize],
    [`${module}.o`, 'output', hiddenSize, innerSize],
    norm,
  ];
  const getInputProjection = (name: string): Weight => [
    `DenseReluDense.${name}`,
    'expand',
    feedForwardSize,
    hiddenSize,
  ];
  const inputProjections = (isGated ? ['wi_0', 'wi_1'] : ['wi']).map(getInputProjection);
  const outputProjection: Weight = ['DenseReluDense.wo', 'contract', hiddenSize, feedForwardSize];
  const fusedName = 'query_key_value';
  const selfAttention: Sublayer = [
    'self_attention',
    listAttentionWeights('SelfAttention', fusedName, fusedName),
  ];
  const crossAttention: Sublayer = [
    'cross_attention',
    listAttentionWeights('EncDecAttention', 'query', 'key_value'),
  ];
  const feedForward: Sublayer = ['feed_forward', [...inputProjections, outputProjection, norm]];
  return stack === 'encoder'
    ? [selfAttention, feedForward]
    : [selfAttention, crossAttention, feedForward];
}
