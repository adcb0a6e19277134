import type { BenchContext } from '../bench-context';
import { type PeerBackend, tryStartPeer } from '../compare';
import {
  type RewriteRequest,
  type LoadRequest,
  prepareRewriting,
  type RewriteResult,
} from './rewriting';
import {
  callOnce,
  createNodeCommand,
  type BackendCommand,
  createPythonCommand,
  BackendProcess,
  getLibraryVersion,
} from './backend-process';
import type { T5Files } from './t5-files';

/** Starts a peer library on its conversion of the weights in `files`, warmed up for `request`. */
export type T5PeerFactory = (
  files: T5Files,
  loadRequest: LoadRequest,
  request: RewriteRequest,
  context: BenchContext,
) => Promise<PeerBackend<RewriteResult>>;

/** The command that starts the `transformers` backend. */
export const TRANSFORMERS_COMMAND: BackendCommand = createPythonCommand(
  't5_transformers.py',
  'torch and transformers',
);

// optimum-onnx pins an older `transformers`, so it may need a separate Python environment.
const ONNX_EXPORT_COMMAND = createPythonCommand(
  'to_onnx.py',
  'optimum-onnx[onnxruntime]',
  'BUNTAI_ONNX_PYTHON',
);

const TRANSFORMERS_JS_COMMAND: BackendCommand = {
  ...createNodeCommand('transformers-js-main.js'),
  hint: 'Set --transformers-js to a directory in which npm has installed it.',
};

/** Starts the Python `transformers` backend. */
export const startTransformers: T5PeerFactory = (files, loadRequest, request) =>
  tryStartPeer('transformers', async () => {
    const modelDirectory = await files.getCheckpointDirectory();
    const backend = await BackendProcess.start(TRANSFORMERS_COMMAND, {
      threads: loadRequest.threads,
    });
    return prepareRewriting(
      `transformers ${backend.version}`,
      backend,
      { ...loadRequest, modelDirectory },
      request,
    );
  });

/** Starts transformers.js on ONNX Runtime, with weights that Optimum exports. */
export const startTransformersJs: T5PeerFactory = (files, loadRequest, request, context) =>
  tryStartPeer('transformers.js', async () => {
    const startParameters = { installDirectory: context.transformersJs };
    const name = `transformers.js ${await getLibraryVersion(TRANSFORMERS_JS_COMMAND, startParameters)}`;
    const modelDirectory = await files.getOrCreateArtifact('onnx', async (outputDirectory) => {
      context.onStage('  Exporting to ONNX');
      await callOnce(ONNX_EXPORT_COMMAND, 'convert', {
        modelDirectory: await files.getCheckpointDirectory(),
        outputDirectory,
      });
    });
    const backend = await BackendProcess.start(TRANSFORMERS_JS_COMMAND, startParameters);
    return prepareRewriting(name, backend, { ...loadRequest, modelDirectory }, request);
  });
