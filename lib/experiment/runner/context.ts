import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { CallOptions } from '../../core/progress';
import type { PlacementOptions } from '../../model/device-config';
import type { RunOptions } from '../../training/config/options';
import type { LoadedConfig } from '../config/read-config';
import type { ArtifactCache } from '../artifact-cache';

/** The configuration, cache and options of one run of an experiment. */
export interface ExperimentContext extends LoadedConfig {
  readonly cache: ArtifactCache;
  /** The directory of local corpora, from the option `data` or `BUNTAI_DATA`. */
  readonly dataDirectory: string | undefined;
  readonly deviceOptions: Required<PlacementOptions>;
  readonly callOptions: CallOptions;
  /** Emits a `task` progress event at the start of a cell or a stage. */
  readonly reportTask: (task: string) => void;
}

/**
 * Returns the options common to all training runs of an experiment. `processes` is 1 because
 * processes divide the cells; no single training run is distributed.
 */
export function getRunOptions({ deviceOptions, callOptions }: ExperimentContext): RunOptions {
  return { ...deviceOptions, ...callOptions, resume: true, processes: 1 };
}

/**
 * Resolves `name` against `configDirectory` if that path exists. Otherwise returns `name`
 * unchanged, for example as a Hugging Face model ID.
 */
export function resolveModelName(
  name: string,
  { configDirectory }: Pick<LoadedConfig, 'configDirectory'>,
): string {
  return existsSync(resolve(configDirectory, name)) ? resolve(configDirectory, name) : name;
}
