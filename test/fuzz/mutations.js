// Random mutations of a file's bytes. `randomInt(bound)` is the seeded source of randomness.
const BOUNDARY_INTEGERS = [
  0,
  1,
  2,
  3,
  7,
  64,
  255,
  256,
  4096,
  16_384,
  65_535,
  1e6,
  2 ** 31,
  2 ** 32 - 1,
];
const UNEXPECTED_VALUES = [-1, 0.5, 1e308, 2 ** 53, null, true, false, [], {}, [[]], '__proto__'];
const FRAGMENTS = [...'\t,~= 09*\0▁だ𠮷\ud800', '', '../', '動詞,', '99999999999 ', '-2147483648'];
const SPECIAL_FLOATS = [NaN, Infinity, -Infinity, 3e38, -3e38, 1e-45, 0];

const pickRandom = (randomInt, items) => items[randomInt(items.length)];

function mutateBytes(randomInt, original) {
  if (original.length < 8) return Buffer.concat([original, original]);
  const bytes = Buffer.from(original);
  // Prefer offsets near the start and the end, where headers and indexes are stored.
  const edgeDistance = randomInt(Math.min(bytes.length - 4, 3000));
  const offset = pickRandom(randomInt, [
    edgeDistance,
    bytes.length - 4 - edgeDistance,
    randomInt(bytes.length - 4),
  ]);
  const [before, after, end] = [
    bytes.subarray(0, offset),
    bytes.subarray(offset),
    offset + 1 + randomInt(32),
  ];
  const inPlaceMutations = [
    () => (bytes[offset] ^= 1 << randomInt(8)),
    () => (bytes[offset] = randomInt(256)),
    () => bytes.writeUInt32LE(pickRandom(randomInt, BOUNDARY_INTEGERS), offset),
    () => bytes.copy(bytes, randomInt(bytes.length), offset, end),
    () => bytes.fill(pickRandom(randomInt, [0, 255]), offset, Math.min(end, bytes.length)),
  ];
  const resizingMutations = [
    () => before,
    () => Buffer.concat([before, bytes.subarray(end)]),
    () =>
      Buffer.concat([
        before,
        ...Array(1 + randomInt(100)).fill(bytes.subarray(offset, end)),
        after,
      ]),
  ];
  if (randomInt(5) === 0) return pickRandom(randomInt, resizingMutations)();
  pickRandom(randomInt, inPlaceMutations)();
  return bytes;
}

function mutateText(randomInt, text) {
  const [offset, end] = [randomInt(text.length + 1), randomInt(text.length + 1)].sort(
    (a, b) => a - b,
  );
  return pickRandom(randomInt, [
    () =>
      text.slice(0, offset) +
      pickRandom(randomInt, FRAGMENTS) +
      text.slice(pickRandom(randomInt, [offset, end])),
    () =>
      text.slice(0, offset) +
      text.slice(offset, end).repeat(pickRandom(randomInt, [2, 500])) +
      text.slice(end),
    () => text.replace(/\d+/g, (digits) => (randomInt(2) ? digits : randomInt(30))),
    () => text.slice(offset),
  ])();
}

/** Mutates one node of a JSON value, usually to another value of the same type. */
function mutateValue(randomInt, value) {
  if (randomInt(16) === 0) return pickRandom(randomInt, [...UNEXPECTED_VALUES, undefined]);
  if (typeof value === 'string') return mutateText(randomInt, value);
  if (typeof value === 'boolean') return !value;
  if (typeof value === 'number')
    return pickRandom(randomInt, [
      pickRandom(randomInt, BOUNDARY_INTEGERS),
      value + randomInt(9) - 4,
    ]);
  const keys = Object.keys(value ?? {}).filter((key) => key !== 'checksums' && key !== 'training');
  if (keys.length === 0) return pickRandom(randomInt, BOUNDARY_INTEGERS);
  const key = pickRandom(randomInt, keys);
  value[key] =
    randomInt(8) === 0
      ? structuredClone(value[pickRandom(randomInt, keys)])
      : mutateValue(randomInt, value[key]);
  return value;
}

function mutateJson(randomInt, bytes) {
  return Buffer.from(JSON.stringify(mutateValue(randomInt, JSON.parse(bytes))) ?? '');
}

function mutateSafetensors(randomInt, bytes) {
  const start = 8 + bytes.readUInt32LE();
  const data = Buffer.from(bytes.subarray(start));
  let header = bytes.subarray(8, start);
  if (randomInt(2)) header = mutateJson(randomInt, header);
  else
    for (let count = pickRandom(randomInt, [1, 10, 1000]); count > 0; count--)
      data.writeFloatLE(pickRandom(randomInt, SPECIAL_FLOATS), 4 * randomInt(data.length >> 2));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);
  return Buffer.concat([length, header, data]);
}

/**
 * Returns a mutated copy of the file `name`. Most mutations keep the container format valid, so
 * that they reach the code behind its parser.
 */
function mutateFile(randomInt, name, bytes) {
  const mutateStructure = { json: mutateJson, safetensors: mutateSafetensors }[
    name.split('.').at(-1)
  ];
  try {
    if (mutateStructure && randomInt(6) > 0) return mutateStructure(randomInt, bytes);
  } catch {
    // An earlier mutation made the container format invalid.
  }
  return mutateBytes(randomInt, bytes);
}

module.exports = { mutateFile, pickRandom };
