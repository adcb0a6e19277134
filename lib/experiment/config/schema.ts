import { z } from 'zod';
import { seedSchema } from '../../core/options';
import { filterOptionsShape } from '../../data/filters/filter-options';
import { pairsLayoutShape } from '../../data/read-pairs';
import { CORPUS_NAMES } from '../../corpora/registry';
import { decodingOptionsShape } from '../../inference/options';
import { pretrainOptionsShape } from '../../training/pretrain';
import { trainOptionsShape } from '../../training/config/options';

const pathSchema = z.string().min(1);
const pairsFileSchema = z.union([
  pathSchema,
  z.strictObject({ file: pathSchema, ...pairsLayoutShape }),
]);
const countSchema = z.int().min(1);
const createAxisSchema = <T extends z.ZodType>(value: T): z.ZodArray<T> => value.array().min(1);
const createKeyMask = <const K extends string>(...names: K[]): Record<K, true> =>
  Object.fromEntries(names.map((name) => [name, true])) as Record<K, true>;

// Device and time-limit options are excluded: a cached cell is reused on any machine, so its result
// must not depend on them.
const HYPERPARAMETER_KEYS = createKeyMask(
  'maxSteps',
  'precision',
  'optimizer',
  'learningRate',
  'warmupSteps',
  'maxGradientNorm',
  'dropout',
);

const trainingSchema = z
  .strictObject(trainOptionsShape)
  .pick({ ...HYPERPARAMETER_KEYS, ...createKeyMask('preset', 'batchSize', 'accumulation') });

const recipeSchema = z
  .strictObject(trainOptionsShape)
  .pick(createKeyMask('techniques', 'prefix', 'normalization', 'lora', 'loraRank'))
  .extend({
    ...trainingSchema.shape,
    base: z.boolean().optional().describe("Whether to fine-tune the experiment's base model."),
    text: z
      .enum(['source', 'target', 'both'])
      .optional()
      .describe('The styles of unpaired text that the recipe trains on.'),
    rewrite: z
      .strictObject(decodingOptionsShape)
      .omit({ draft: true })
      .optional()
      .describe('The decoding options for the test set.'),
    baseline: z
      .string()
      .optional()
      .describe('The recipe against which the change in percent is computed.'),
  });

const filterSchema = z
  .strictObject(filterOptionsShape)
  .omit({ pairLoss: true })
  .extend({
    lossModel: pathSchema.optional().describe('The model that computes the loss of each pair.'),
  });

/** The options with which an experiment pre-trains its base model. */
export const pretrainingSchema = z
  .strictObject(pretrainOptionsShape)
  .pick({ ...HYPERPARAMETER_KEYS, ...createKeyMask('pieces', 'objective', 'batchTokens') })
  .extend({
    size: pretrainOptionsShape.size.unwrap().default('mini'),
    text: createAxisSchema(pathSchema).optional().describe('Plain text files.'),
  });

const gridSchema = z.strictObject({
  pairs: createAxisSchema(z.int().min(0)).describe(
    'Training set sizes. 0 skips supervised training.',
  ),
  pairing: createAxisSchema(z.enum(['true', 'shuffled'])).default(['true']),
  extra: createAxisSchema(countSchema)
    .optional()
    .describe('Numbers of unpaired sentences per style, for recipes that set text.'),
  augment: createAxisSchema(z.boolean())
    .default([false])
    .describe('Whether to add round-trip pairs before filtering.'),
  filters: createAxisSchema(z.string()).default(['none']).describe('Keys of filters, or none.'),
  recipes: createAxisSchema(z.string()).describe('Keys of recipes.'),
  seeds: createAxisSchema(seedSchema).default([0]),
});

const configSchema = z.strictObject({
  title: z.string().min(1),
  corpus: z.union(
    [
      z.enum(CORPUS_NAMES),
      z.strictObject({
        train: pairsFileSchema,
        valid: pairsFileSchema.optional(),
        test: pairsFileSchema.optional(),
      }),
    ],
    `Expected ${CORPUS_NAMES.join(', ')}, or files as { train, valid, test }`,
  ),
  maxHeldOut: countSchema
    .optional()
    .describe('The maximum size of the validation set and of the test set.'),
  translators: z
    .union(
      [
        z.literal('deepl'),
        z.strictObject({ toEnglish: pathSchema, toJapanese: pathSchema }),
        trainingSchema.extend({
          rows: countSchema.describe(
            'The number of rows at the end of the training set that are reserved for training the translators.',
          ),
        }),
      ],
      'Expected "deepl", { toEnglish, toJapanese }, or `rows` with valid options of `train`',
    )
    .optional(),
  machineTranslate: z
    .boolean()
    .default(false)
    .describe(
      'Replaces each row with a pair whose source is the translation of its english column, and whose target is its original source.',
    ),
  base: z
    .union(
      [pathSchema, pretrainingSchema],
      'Expected the name of a T5 model, or valid options of `pretrain`',
    )
    .optional()
    .describe('The name of a T5 model, or the options for pre-training one.'),
  filters: z.record(z.string(), filterSchema).default({}),
  recipes: z.record(z.string(), recipeSchema),
  grids: createAxisSchema(gridSchema),
});

/** The schema of an experiment file. `experiments/schema.json` is generated from it. */
export const experimentSchema = z.strictObject({
  $schema: z.string().optional(),
  ...configSchema.shape,
  quick: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('Top-level keys that a quick run overrides.'),
});

/** The contents of an experiment's JSON file. */
export type Experiment = z.input<typeof experimentSchema>;
/** An experiment with defaults applied. */
export type ExperimentConfig = z.output<typeof configSchema>;
/** One entry of `recipes`. */
export type RecipeConfig = ExperimentConfig['recipes'][string];

/** Returns the JSON Schema that `npm run schema` writes to `experiments/schema.json`. */
export function getJsonSchema(): object {
  return z.toJSONSchema(experimentSchema, { io: 'input', reused: 'ref' });
}
