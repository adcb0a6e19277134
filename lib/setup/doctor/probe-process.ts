// The child process of probe.ts: `node probe-process.js NAME [DIRECTORY]` prints one line of JSON.
import { getErrorCode, getErrorMessage } from '../../core/errors';
import { loadEngine, loadTextAddon } from '../../native/load';

const probes = {
  text: async () => {
    await loadTextAddon();
    return { loaded: true };
  },
  dictionary: async (directory: string) => {
    const mecab = await (await loadTextAddon()).openMecab(directory);
    // `openMecab` only memory-maps the files, so corruption is detected only by tokenizing.
    await mecab.tokenize(['今日は雨が降っています。']);
    return mecab.getInfo();
  },
  engine: async () => (await loadEngine()).getEngineInfo(),
};

/** The probes, by name. */
export type Probes = typeof probes;

const [name, directory] = process.argv.slice(2) as [keyof Probes, string];
void probes[name](directory)
  .catch((error: unknown) => ({ errorMessage: getErrorMessage(error), code: getErrorCode(error) }))
  .then((result) => process.stdout.write(`\n${JSON.stringify(result)}\n`));
