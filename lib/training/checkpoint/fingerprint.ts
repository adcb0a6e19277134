import { createHash } from 'node:crypto';
import { BuntaiError } from '../../core/errors';
import { forEachYielding, iterateChunks } from '../../core/iteration';
import { type CallOptions, throwIfAborted } from '../../core/progress';
import type { ProcessGroup } from '../../distributed/process-group';
import { findModel } from '../../huggingface/hub/find-model';
import { computeFileChecksum } from '../../io/checksum';
import { createReadError } from '../../io/file-errors';
import { serializeArchitecture } from '../../model/architecture';
import { readStoredModel } from '../../model/load';
import { readManifest } from '../../model/manifest';
import { isT5, type TrainingRecord } from '../../model/types';
import type { OptionResolver, OptionValues } from '../config/option-defaults';

/**
 * The settings and the data checksums that determine a run's result on given hardware. It must be
 * equal across ranks, and between a resumed run and its checkpoint.
 */
export type RunFingerprint = NonNullable<TrainingRecord['inputs']>;

type SerializedSettings = RunFingerprint['settings'];

// These select the output location, the hardware and the callbacks. `base` is identified by its checksum.
const IGNORED_OPTIONS = [
  'out',
  'overwrite',
  'resume',
  'device',
  'threads',
  'signal',
  'onProgress',
  'base',
];
const HASH_CHUNK_SIZE = 256;

/** Maps each option that is set and not ignored to its JSON, sorted by name. */
export function serializeSettings(options: object): SerializedSettings {
  return Object.fromEntries(
    Object.entries(options)
      .filter(([name, value]) => value !== undefined && !IGNORED_OPTIONS.includes(name))
      .sort(([leftName], [rightName]) => (leftName < rightName ? -1 : 1))
      .map(([name, value]) => [name, JSON.stringify(value)]),
  );
}

/** The SHA-256 of a list of any length. Of an object in it, only `source` and `target` are hashed. */
export async function computeItemsChecksum(
  items: readonly unknown[],
  { signal }: CallOptions,
): Promise<string> {
  const hash = createHash('sha256');
  const hashChunk = (chunk: unknown[]): unknown =>
    hash.update(JSON.stringify(chunk, ['source', 'target']));
  await forEachYielding(iterateChunks(items, HASH_CHUNK_SIZE), hashChunk, signal);
  return hash.digest('hex');
}

/** One SHA-256 for the contents of the files at `paths`, in order. */
export async function computeFilesChecksum(
  paths: readonly string[],
  options: CallOptions,
): Promise<string> {
  const checksums: string[] = [];
  for (const path of paths) {
    const checksum = await computeFileChecksum(path, options.signal).catch((cause: unknown) => {
      throwIfAborted(options.signal);
      throw createReadError(path, cause);
    });
    checksums.push(checksum);
  }
  return computeItemsChecksum(checksums, options);
}

/** One SHA-256 for the weights, the architecture and the tokenizer of `base`. */
export async function computeBaseChecksum(base: string, options: CallOptions): Promise<string> {
  const directory = await findModel(base, options);
  const hashParts = (...parts: unknown[]): Promise<string> =>
    computeItemsChecksum([JSON.stringify(parts)], options);
  const manifest = await readManifest(directory).catch(() => undefined);
  if (manifest) {
    return hashParts(
      serializeArchitecture(manifest.architecture),
      manifest.checksums,
      isT5(manifest) && manifest.tokenizer,
    );
  }
  const storedModel = await readStoredModel(directory, { ...options, direction: 'forward' });
  const tokenizerModel =
    isT5(storedModel) && Buffer.from(storedModel.tokenizerFiles.model).toString('base64');
  const weightPaths = [...new Set(storedModel.tensors.map(({ path }) => path))];
  return hashParts(
    serializeArchitecture(storedModel.architecture),
    tokenizerModel,
    await computeFilesChecksum(weightPaths, options),
  );
}

/**
 * A collective that compares each rank's `fingerprint` with that of rank 0.
 * @throws {@link BuntaiError} `RUN_MISMATCH` in every rank if any of them differs.
 */
export async function checkRanksAgree(
  processGroup: ProcessGroup,
  fingerprint: RunFingerprint,
  getResolver?: () => Promise<OptionResolver>,
): Promise<void> {
  const rankZeroFingerprint = await processGroup.runOnRankZero(() => fingerprint);
  // A default may depend on the device, so each rank resolves its own.
  const localDifference = await describeDifference(
    [rankZeroFingerprint, 'in rank 0'],
    [fingerprint, `in rank ${processGroup.rank}`],
    getResolver,
  );
  const difference = (await processGroup.allGather(localDifference)).find(
    (text) => text !== undefined,
  );
  if (difference === undefined) return;
  await processGroup.barrier();
  throw new BuntaiError(
    'RUN_MISMATCH',
    `The ranks do not agree: ${difference}. Start every rank with the same command and input files.`,
  );
}

type LabeledFingerprint = readonly [fingerprint: RunFingerprint, label: string];

/**
 * Describes how two fingerprints differ, or returns `undefined` if they are equivalent. A setting can
 * change the prepared data, so checksums are reported only if the settings are equivalent.
 * @param getResolver Called only if the serialized settings differ.
 */
export async function describeDifference(
  [left, leftLabel]: LabeledFingerprint,
  [right, rightLabel]: LabeledFingerprint,
  getResolver?: () => Promise<OptionResolver>,
): Promise<string | undefined> {
  let optionNames = listDifferingKeys(left.settings, right.settings);
  if (optionNames.length > 0 && getResolver && left.settings.command === right.settings.command) {
    const resolveOptions = await getResolver();
    const resolveSettings = ({ settings }: RunFingerprint): SerializedSettings =>
      serializeSettings(resolveOptions(parseSettings(settings)));
    const resolvedNames = listDifferingKeys(resolveSettings(left), resolveSettings(right));
    optionNames = optionNames.filter((name) => resolvedNames.includes(name));
  }
  const settingDifferences = optionNames.map((name) => {
    const [leftValue, rightValue] = [left, right].map(
      ({ settings }) => settings[name] ?? 'not set',
    );
    return `\`${name}\` is ${leftValue} ${leftLabel} and ${rightValue} ${rightLabel}`;
  });
  const dataDifferences = listDifferingKeys(left.checksums, right.checksums).map(
    (name) => `the checksum of the ${name} is not the same ${leftLabel} as ${rightLabel}`,
  );
  return (
    (settingDifferences.length > 0 ? settingDifferences : dataDifferences).join('; ') || undefined
  );
}

function listDifferingKeys(left: SerializedSettings, right: SerializedSettings): string[] {
  return Object.keys({ ...left, ...right }).filter((name) => left[name] !== right[name]);
}

/** A user may have edited model.json, so a value that is not valid JSON is kept as a string. */
function parseSettings(settings: SerializedSettings): OptionValues {
  const parseValue = (json: string): unknown => {
    try {
      return JSON.parse(json);
    } catch {
      return json;
    }
  };
  return Object.fromEntries(
    Object.entries(settings).map(([name, json]) => [name, parseValue(json)]),
  );
}
