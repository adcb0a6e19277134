import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import type { RendezvousConfig, DeviceConfig } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { loadEngine } from '../native/load';

/** The rank of one process, and the size of its process group. */
export interface RankInfo {
  readonly rank: number;
  readonly worldSize: number;
  /** The rank among the processes on the same host. */
  readonly localRank: number;
  readonly localWorldSize: number;
  /** Absent if this process must spawn the other ranks. */
  readonly rendezvous?: Omit<RendezvousConfig, 'rank' | 'worldSize'>;
}

const integerSchema = z.string().regex(/^\d+$/).transform(Number);

const environmentSchema = z.object({
  RANK: integerSchema,
  WORLD_SIZE: integerSchema,
  LOCAL_RANK: integerSchema.optional(),
  LOCAL_WORLD_SIZE: integerSchema.pipe(z.int().min(1)).optional(),
  MASTER_ADDR: z.string().min(1),
  MASTER_PORT: integerSchema.pipe(z.int().min(1).max(65_535)),
});

/**
 * Parses the environment variables of a launcher such as `torchrun`. Returns `undefined` if
 * `WORLD_SIZE` is unset or 1.
 * @throws {@link BuntaiError} `INVALID_OPTION` for a missing or invalid variable.
 */
export function readLauncherRankInfo(env: NodeJS.ProcessEnv = process.env): RankInfo | undefined {
  if (!env.WORLD_SIZE || env.WORLD_SIZE === '1') return undefined;
  const throwInvalidVariable = (name: string): never => {
    const reason =
      env[name] === undefined ? 'is not set' : `cannot be ${JSON.stringify(env[name])}`;
    throw new BuntaiError(
      'INVALID_OPTION',
      `WORLD_SIZE selects distributed training, but ${name} ${reason}. Set RANK, WORLD_SIZE, ` +
        'LOCAL_RANK, MASTER_ADDR and MASTER_PORT as torchrun does, or unset WORLD_SIZE.',
    );
  };
  const parsed = environmentSchema.safeParse(env);
  const variables = parsed.data ?? throwInvalidVariable(String(parsed.error.issues[0]!.path[0]));
  const { RANK: rank, WORLD_SIZE: worldSize, MASTER_ADDR: host, MASTER_PORT: port } = variables;
  if (rank >= worldSize) throwInvalidVariable('RANK');
  const isSingleHost =
    /^(localhost|127\.0\.0\.1|::1)$/.test(host) || variables.LOCAL_WORLD_SIZE === worldSize;
  // In this mode torchrun's agent already serves a TCP store on MASTER_PORT for its workers.
  const usesAgentStore = env.TORCHELASTIC_USE_AGENT_STORE === 'True';
  return {
    rank,
    worldSize,
    localRank: variables.LOCAL_RANK ?? (isSingleHost ? rank : 0),
    localWorldSize: variables.LOCAL_WORLD_SIZE ?? (isSingleHost ? worldSize : 1),
    rendezvous: {
      host: isSingleHost && !usesAgentStore ? '127.0.0.1' : host,
      port,
      isStoreServer: rank === 0 && !usesAgentStore,
      isSingleHost,
      // The agent's store persists across restarts, so the keys include the restart count. With several
      // hosts that count can differ between agents, and is not used.
      keyPrefix: `buntai/${(env.GROUP_WORLD_SIZE === '1' && env.TORCHELASTIC_RESTART_COUNT) || 0}`,
    },
  };
}

/** Replaces the device `auto` in `settings` with `cuda` or `cpu`. */
export async function resolveDevice<S extends DeviceConfig & { processes?: number }>(
  settings: S,
): Promise<S> {
  if (settings.device !== 'auto') return settings;
  const launcherRankInfo = settings.processes === 1 ? undefined : readLauncherRankInfo();
  // Probing a GPU allocates memory on it, so each rank probes only its own.
  const probedDevice = `cuda:${launcherRankInfo?.localRank ?? 0}`;
  const isAvailable = await awaitJob((await loadEngine()).isDeviceAvailable(probedDevice));
  return { ...settings, device: isAvailable ? 'cuda' : 'cpu' };
}

/**
 * The rank of the current process. If `processes` is 1, a launcher's variables are ignored.
 * @throws {@link BuntaiError} `INVALID_OPTION`.
 */
export function getRankInfo(
  functionName: string,
  processes: number | undefined,
  device: string,
): RankInfo {
  const launcherRankInfo = processes === 1 ? undefined : readLauncherRankInfo();
  const throwInvalidOption = (message: string): never => {
    throw new BuntaiError('INVALID_OPTION', `${functionName}: ${message}.`);
  };
  if (launcherRankInfo && processes !== undefined)
    throwInvalidOption(
      'WORLD_SIZE is set, so a launcher has started the processes. Omit `processes`',
    );
  const worldSize = processes ?? 1;
  if (worldSize > 1 && device.includes(':')) {
    throwInvalidOption(
      `${worldSize} processes cannot share the device ${device}. Set \`device\` to cuda, and select the GPUs with ` +
        'CUDA_VISIBLE_DEVICES',
    );
  }
  return launcherRankInfo ?? { rank: 0, worldSize, localRank: 0, localWorldSize: worldSize };
}

/** Assigns a rank its GPU and, unless `hasExplicitThreads`, caps `threads` at its fraction of the cores. */
export function getRankDeviceConfig(
  { worldSize, localRank, localWorldSize }: RankInfo,
  { device, threads }: DeviceConfig,
  hasExplicitThreads: boolean,
): Pick<DeviceConfig, 'device' | 'threads'> {
  const coresPerRank = Math.max(1, Math.floor(availableParallelism() / localWorldSize));
  return {
    device: device === 'cuda' && worldSize > 1 ? `cuda:${localRank}` : device,
    threads: hasExplicitThreads ? threads : Math.min(threads, coresPerRank),
  };
}
