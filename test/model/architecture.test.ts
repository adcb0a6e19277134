import {
  serializeArchitecture,
  storedT5ArchitectureSchema,
  storedWordArchitectureSchema,
} from '../../lib/model/architecture';

const DIMENSIONS = { width: 8, heads: 2, feedForward: 16, encoderLayers: 1, decoderLayers: 1 };
const TUNING = { eagerness: 0.4, trust: 1, spells: false };
const EDIT = { family: 'edit', ...DIMENSIONS, tuning: TUNING };
const T5 = {
  family: 't5',
  ...DIMENSIONS,
  ids: 32,
  headWidth: 4,
  buckets: 8,
  maxDistance: 16,
  normEpsilon: 1e-6,
  activation: 'relu',
  gated: false,
  tiedHead: true,
  scalesOutput: true,
};

describe.each([
  ['edit', storedWordArchitectureSchema, EDIT],
  ['t5', storedT5ArchitectureSchema, T5],
])('a stored %s architecture', (_, schema, stored) => {
  test('is unchanged by parsing and serializing', () => {
    const architecture = schema.parse(stored);
    expect(architecture.hiddenSize).toBe(8);
    expect(serializeArchitecture(architecture)).toEqual(stored);
  });

  test('is rejected if it has `hiddenSize` instead of `width`', () => {
    const { width, ...otherKeys } = stored;
    expect(schema.safeParse({ ...otherKeys, hiddenSize: width }).error?.issues).toMatchObject([
      { path: ['width'] },
      { keys: ['hiddenSize'] },
    ]);
  });

  test('is rejected if it has `hiddenSize` in addition to `width`', () => {
    expect(schema.safeParse({ ...stored, hiddenSize: 8 }).error?.issues).toMatchObject([
      { message: expect.stringContaining('hiddenSize') },
    ]);
  });
});

test.each([
  ['networkWeight', ['tuning'], { tuning: { ...TUNING, networkWeight: 1 } }],
  ['headWidth', [], { headWidth: 4 }],
])('the unrecognized key %s is reported as model.json spells it', (key, path, changes) => {
  const { error } = storedWordArchitectureSchema.safeParse({ ...EDIT, ...changes });
  expect(error?.issues).toMatchObject([{ path, message: expect.stringContaining(key) }]);
});
