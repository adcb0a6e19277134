import { readFile, writeFile } from 'node:fs/promises';
import { type Backend, tryStartPeer } from '../compare';
import {
  type RewriteRequest,
  type LoadRequest,
  prepareRewriting,
  type RewriteResult,
} from './rewriting';
import {
  callOnce,
  createPythonCommand,
  BackendProcess,
  getLibraryVersion,
} from './backend-process';
import type { T5PeerFactory } from './t5-peers';

/** The settings that, by CTranslate2's performance guide, depend on the machine and the model. */
interface RuntimeSettings {
  /** Whether to force MKL with packed weights. CTranslate2 selects MKL only on Intel CPUs. */
  readonly packedMkl: boolean;
  readonly interThreads: number;
  readonly intraThreads: number;
  /** The maximum tokens in one batch, for a call with many sources. */
  readonly batchTokens?: number;
}

const CTRANSLATE2_COMMAND = createPythonCommand(
  't5_ctranslate2.py',
  'ctranslate2 and sentencepiece',
);
const CONVERTER_COMMAND = createPythonCommand(
  'to_ctranslate2.py',
  'ctranslate2, torch and transformers',
);
const PACKED_MKL_ENV = { CT2_USE_MKL: '1', CT2_PACKED_GEMM: '1' };
const TUNING_SOURCE_COUNTS = { alone: 6, together: 256 };
// Up to this many sources fit in one batch for every candidate `batchTokens`.
const MAX_SINGLE_BATCH_SOURCES = 16;

/**
 * Starts CTranslate2 with the settings that were fastest in a tuning run, which is not reported.
 */
export const startCTranslate2: T5PeerFactory = (files, loadRequest, request, { onStage }) =>
  tryStartPeer('CTranslate2', async () => {
    const { precision, device, threads } = loadRequest;
    const version = await getLibraryVersion(CTRANSLATE2_COMMAND);
    const artifactName = `ctranslate2-${version}-${precision}`;
    const modelDirectory = await files.getOrCreateArtifact(
      artifactName,
      async (outputDirectory) => {
        onStage(`  Converting for CTranslate2, ${precision}`);
        await callOnce(CONVERTER_COMMAND, 'convert', {
          modelDirectory: await files.getCheckpointDirectory(),
          outputDirectory,
          precision,
        });
      },
    );
    const convertedLoadRequest = { ...loadRequest, modelDirectory };
    // `mode` is part of the file names in a `--keep` directory.
    const mode = request.callSize > 1 ? 'together' : 'alone';
    const tuningRequest = {
      ...request,
      sources: request.sources.slice(0, TUNING_SOURCE_COUNTS[mode]),
    };
    const tuningKey = `${device}-${threads}-threads-${tuningRequest.sources.length}-${mode}`;
    const settingsPath = await files.getOrCreateArtifact(
      `${artifactName}-${tuningKey}.json`,
      async (path) => {
        onStage('  Tuning CTranslate2 settings');
        await writeFile(
          path,
          JSON.stringify(await tuneSettings(convertedLoadRequest, tuningRequest)),
        );
      },
    );
    return startWithSettings(
      convertedLoadRequest,
      request,
      JSON.parse(await readFile(settingsPath, 'utf8')) as RuntimeSettings,
    );
  });

async function startWithSettings(
  loadRequest: LoadRequest,
  request: RewriteRequest,
  runtimeSettings: RuntimeSettings,
): Promise<Backend<RewriteResult>> {
  const { packedMkl, ...translatorSettings } = runtimeSettings;
  const { interThreads, intraThreads, batchTokens } = translatorSettings;
  const backend = await BackendProcess.start({
    ...CTRANSLATE2_COMMAND,
    env: packedMkl ? PACKED_MKL_ENV : {},
  });
  const settings = [
    `inter_threads ${interThreads}, intra_threads ${intraThreads}`,
    batchTokens && `batches of ${batchTokens} tokens`,
    packedMkl && 'packed MKL',
  ];
  return {
    ...(await prepareRewriting(
      `CTranslate2 ${backend.version}`,
      backend,
      { ...loadRequest, ...translatorSettings },
      request,
    )),
    settings: settings.filter(Boolean).join(', '),
  };
}

/** Greedy search: applies each change in turn, and keeps it if it reduces the time of `request`. */
async function tuneSettings(
  loadRequest: LoadRequest,
  request: RewriteRequest,
): Promise<RuntimeSettings> {
  const { threads, device } = loadRequest;
  const isBatched = request.callSize > 1;
  const measureSeconds = async (runtimeSettings: RuntimeSettings): Promise<number> => {
    const backend = await startWithSettings(loadRequest, request, runtimeSettings);
    return (await backend.run().finally(backend.close)).seconds;
  };
  const changes: Partial<RuntimeSettings>[] = [
    ...(device === 'cpu' ? [{ packedMkl: true }] : []),
    ...(threads > 1 ? [{ interThreads: isBatched ? threads : 1, intraThreads: 1 }] : []),
    ...(request.sources.length > MAX_SINGLE_BATCH_SOURCES
      ? [{ batchTokens: 512 }, { batchTokens: 2048 }]
      : []),
  ];
  const batchTokens = isBatched ? 1024 : undefined;
  let bestSettings: RuntimeSettings = {
    packedMkl: false,
    interThreads: 1,
    intraThreads: threads,
    batchTokens,
  };
  let bestSeconds = await measureSeconds(bestSettings);
  for (const change of changes) {
    const runtimeSettings = { ...bestSettings, ...change };
    // A build without MKL fails if MKL is forced.
    const seconds = await measureSeconds(runtimeSettings).catch(() => Infinity);
    if (seconds < bestSeconds) [bestSettings, bestSeconds] = [runtimeSettings, seconds];
  }
  return bestSettings;
}
