// The `architecture` of model.json: its validation, and its keys, which format 1 fixes.
import { z } from 'zod';
import { t5ArchitectureSchema } from '../huggingface/checkpoint/types';
import type { T5Architecture, WordArchitecture } from '../native/engine-addon';

/** The key in model.json of each member that is stored under another name. */
const STORED_KEYS = new Map(
  Object.entries({
    vocabularySize: 'ids',
    hiddenSize: 'width',
    headCount: 'heads',
    headSize: 'headWidth',
    feedForwardSize: 'feedForward',
    encoderLayerCount: 'encoderLayers',
    decoderLayerCount: 'decoderLayers',
    bucketCount: 'buckets',
    isGated: 'gated',
    tieWordEmbeddings: 'tiedHead',
    scaleDecoderOutput: 'scalesOutput',
    placeholderCount: 'placeholders',
    calibration: 'tuning',
    proposalBias: 'eagerness',
    networkWeight: 'trust',
    allowTokenEdits: 'spells',
  }),
);
/**
 * Maps each stored key to its member name, and the reverse. A member name in model.json thus becomes
 * a key that no schema has, and is rejected.
 */
const SWAPPED_KEYS = new Map([
  ...STORED_KEYS,
  ...STORED_KEYS.entries().map(([name, storedKey]) => [storedKey, name] as const),
]);

// An architecture nests one object, `calibration`.
const MAX_DEPTH = 2;

/** Copies `value` with its keys renamed, in the same order, down to `depth` levels of objects. */
function renameKeys(
  value: unknown,
  names: ReadonlyMap<string, string>,
  depth = MAX_DEPTH,
): unknown {
  if (depth === 0 || typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      names.get(key) ?? key,
      renameKeys(member, names, depth - 1),
    ]),
  );
}

/** `architecture` as model.json stores it. The checksum of a `base` is taken of this form too. */
export function serializeArchitecture(architecture: WordArchitecture | T5Architecture): unknown {
  return renameKeys(architecture, STORED_KEYS);
}

/** A schema that parses the stored form with `schema`, and reports issues by their stored keys. */
function createStoredSchema<Architecture>(
  schema: z.ZodType<Architecture>,
): z.ZodType<Architecture> {
  return z.unknown().transform((stored, context) => {
    const result = schema.safeParse(renameKeys(stored, SWAPPED_KEYS));
    if (result.success) return result.data;
    const toStoredKey = (key: PropertyKey): string => SWAPPED_KEYS.get(String(key)) ?? String(key);
    for (const issue of result.error.issues) {
      const path = issue.path.map(toStoredKey);
      context.addIssue(
        issue.code === 'unrecognized_keys'
          ? { code: issue.code, keys: issue.keys.map(toStoredKey), path }
          : { code: 'custom', message: issue.message, path },
      );
    }
    return z.NEVER;
  });
}

const sizeSchema = z.int().min(1).max(16_384);
const layerCountSchema = z.int().min(1).max(64);

/** Parses the stored architecture of a word-level model, within the engine's limits. */
export const storedWordArchitectureSchema = createStoredSchema<WordArchitecture>(
  z
    .strictObject({
      family: z.enum(['edit', 'free', 'transformer']),
      hiddenSize: sizeSchema.multipleOf(2),
      headCount: sizeSchema,
      feedForwardSize: sizeSchema,
      encoderLayerCount: layerCountSchema,
      decoderLayerCount: layerCountSchema,
      placeholderCount: z.int().min(0).max(256).optional(),
      calibration: z
        .strictObject({
          proposalBias: z.number().min(-100).max(100),
          networkWeight: z.number().min(0).max(1),
          allowTokenEdits: z.boolean(),
        })
        .optional(),
    })
    .refine(
      ({ hiddenSize, headCount }) => hiddenSize % headCount === 0,
      '`width` must be a multiple of `heads`',
    ),
);

/** Parses the stored architecture of a T5, within the engine's limits. */
export const storedT5ArchitectureSchema = createStoredSchema(t5ArchitectureSchema);
