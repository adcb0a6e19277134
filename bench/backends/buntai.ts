import type { Backend } from '../compare';
import {
  type RewriteRequest,
  type LoadRequest,
  prepareRewriting,
  type RewriteResult,
} from './rewriting';
import { createNodeCommand, type BackendCommand, BackendProcess } from './backend-process';

/** The command that starts the buntai backend. */
export const BUNTAI_COMMAND: BackendCommand = createNodeCommand('buntai-main.js');

/** Starts buntai in a new process, loads the model and warms it up for `request`. */
export async function startBuntaiRewriting(
  loadRequest: LoadRequest,
  request: RewriteRequest,
): Promise<Backend<RewriteResult>> {
  return prepareRewriting(
    'buntai',
    await BackendProcess.start(BUNTAI_COMMAND),
    loadRequest,
    request,
  );
}
