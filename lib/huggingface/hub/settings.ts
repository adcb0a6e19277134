import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { BuntaiError } from '../../core/errors';

const DEFAULT_TIMEOUT_SECONDS = 30;
const MAX_TIMEOUT_SECONDS = 86_400;

/** Connection settings for the Hub. */
export interface HubSettings {
  /** The base URL, without a trailing slash. */
  readonly endpoint: string;
  readonly token?: string;
  /** The maximum time between bytes of a response. */
  readonly timeoutMs: number;
}

function isEnvFlagSet(name: string): boolean {
  return /^(1|on|yes|true)$/i.test(process.env[name] ?? '');
}

function readEnvPath(name: string): string | undefined {
  const path = process.env[name];
  return path ? resolve(path.replace(/^~(?=$|[/\\])/, homedir)) : undefined;
}

function getHfHome(): string {
  const cacheHome = readEnvPath('XDG_CACHE_HOME') ?? join(homedir(), '.cache');
  return readEnvPath('HF_HOME') ?? join(cacheHome, 'huggingface');
}

/** The cache directory that `huggingface_hub` would use in this environment. */
export function getHubCacheDirectory(): string {
  return (
    readEnvPath('HF_HUB_CACHE') ?? readEnvPath('HUGGINGFACE_HUB_CACHE') ?? join(getHfHome(), 'hub')
  );
}

/** The name of the environment variable that enables offline mode, if one is set. */
export function findOfflineVariable(): string | undefined {
  return ['HF_HUB_OFFLINE', 'TRANSFORMERS_OFFLINE'].find(isEnvFlagSet);
}

/**
 * Reads the same environment variables as `huggingface_hub`.
 * @throws {@link BuntaiError} `DOWNLOAD_FAILED` for an invalid value, which the message omits.
 */
export async function readHubSettings(): Promise<HubSettings> {
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  if (!/^https?:\/\/[^/@]+(\/|$)/.test(endpoint) || !URL.canParse(endpoint)) {
    const message = 'HF_ENDPOINT must be an http or https URL with no user name or password.';
    throw new BuntaiError('DOWNLOAD_FAILED', message);
  }
  const seconds = Number(process.env.HF_HUB_DOWNLOAD_TIMEOUT);
  const timeoutSeconds =
    seconds > 0 ? Math.min(seconds, MAX_TIMEOUT_SECONDS) : DEFAULT_TIMEOUT_SECONDS;
  return { endpoint, token: await readToken(), timeoutMs: Math.ceil(timeoutSeconds * 1000) };
}

async function readToken(): Promise<string | undefined> {
  if (isEnvFlagSet('HF_HUB_DISABLE_IMPLICIT_TOKEN')) return undefined;
  const path = readEnvPath('HF_TOKEN_PATH') ?? join(getHfHome(), 'token');
  const envToken = (process.env.HF_TOKEN || process.env.HUGGING_FACE_HUB_TOKEN)?.trim();
  const token = envToken || (await readFile(path, 'utf8').catch(() => '')).trim();
  // `fetch` would reject such a header with a message that contains the token.
  if (/[^!-~]/.test(token)) {
    const message = `The token in ${envToken ? 'HF_TOKEN' : path} contains a character that is not printable ASCII.`;
    throw new BuntaiError('DOWNLOAD_FAILED', `${message} Copy the token again.`);
  }
  return token || undefined;
}
