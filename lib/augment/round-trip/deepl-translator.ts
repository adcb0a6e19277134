import { z } from 'zod';
import { BuntaiError, type ErrorCode, getErrorMessage } from '../../core/errors';
import { parseOptions, formatValue } from '../../core/options';
import { VERSION } from '../../core/package';
import { throwIfAborted } from '../../core/progress';
import type { TranslationRequest, Translator } from './translator';

/** The options of {@link deeplTranslator}. */
export interface DeepLOptions {
  /** The maximum number of retries after HTTP status 429 or 5xx, or no response. Default: 5. */
  readonly maxRetries?: number;
}

/**
 * The subset of `deepl-node` in use. Importing its types would break builds that omit the package.
 */
interface DeepLClient {
  translateText(texts: readonly string[], from: string, to: string): Promise<{ text: string }[]>;
}
interface DeepLModule {
  readonly DeepLClient: new (authKey: string, options: object) => DeepLClient;
}

const MAX_REQUEST_TEXTS = 50;
// A request is limited to 128 KiB, of which 1 KiB is reserved for the other form fields.
const MAX_TEXT_BYTES = 127 * 1024;
// The client's default of 10 s is too short for a full request, and a retry is billed again.
const TIMEOUT_MS = 60_000;
const MAX_DETAIL_LENGTH = 200;

const AUTH_FAILURE = ['TRANSLATOR_UNAVAILABLE', 'Check DEEPL_AUTH_KEY.'] as const;
const DEFAULT_FAILURE = ['TRANSLATION_FAILED', 'Retry later.'] as const;
const FAILURES_BY_STATUS: Record<number, readonly [code: ErrorCode, hint: string]> = {
  401: AUTH_FAILURE,
  403: AUTH_FAILURE,
  456: ['QUOTA_EXCEEDED', 'Retry after the character quota is raised or the billing period ends.'],
};

const optionsSchema = z.strictObject({ maxRetries: z.int().min(0).max(20).default(5) });

/**
 * Creates a translator that sends texts to DeepL. The API key comes from `DEEPL_AUTH_KEY`, and
 * `DEEPL_SERVER_URL` overrides the server. An in-flight request is not aborted, so every billed
 * translation is cached.
 * @throws {@link BuntaiError} `TRANSLATOR_UNAVAILABLE` if the key or the package `deepl-node` is
 *   missing. The translator throws that code, `QUOTA_EXCEEDED`, `INPUT_TOO_LARGE` or
 *   `TRANSLATION_FAILED`.
 * @example
 * await augmentRoundTrip(examples, { translator: deeplTranslator() });
 */
export function deeplTranslator(options: DeepLOptions = {}): Translator {
  const { maxRetries } = parseOptions('deeplTranslator', optionsSchema, options);
  const { authKey, serverUrl } = readEnvironment();
  const client = new (loadClient().DeepLClient)(authKey, {
    serverUrl,
    maxRetries,
    minTimeout: TIMEOUT_MS,
    sendPlatformInfo: false,
    appInfo: { appName: 'buntai', appVersion: VERSION },
  });
  const translate = async (
    texts: readonly string[],
    { from, to, signal }: TranslationRequest,
  ): Promise<string[]> => {
    const translations: string[] = [];
    for (const batch of splitIntoRequests(texts)) {
      throwIfAborted(signal);
      const results = await client
        .translateText(batch, from, to === 'en' ? 'en-US' : to)
        .catch((error: unknown) => Promise.reject(createTranslationError(error, authKey)));
      translations.push(...results.map(({ text }) => text));
    }
    return translations;
  };
  return Object.assign(translate, {
    id: `deepl ${serverUrl ?? ''}`.trim(),
    batches: splitIntoRequests,
  });
}

/** Error messages omit both values, because either variable may contain the API key. */
function readEnvironment(): { authKey: string; serverUrl?: string } {
  const authKey = process.env.DEEPL_AUTH_KEY?.trim();
  const serverUrl = process.env.DEEPL_SERVER_URL || undefined;
  if (!authKey)
    throw createUnavailableError(
      'DeepL requires an API key. Set the environment variable DEEPL_AUTH_KEY.',
    );
  if (/[^!-~]/.test(authKey)) {
    throw createUnavailableError(
      'DEEPL_AUTH_KEY contains whitespace or a character outside printable ASCII. Copy the key again.',
    );
  }
  if (serverUrl && !(/^https?:\/\//.test(serverUrl) && URL.canParse(serverUrl))) {
    throw createUnavailableError('DEEPL_SERVER_URL must be an http or https URL.');
  }
  return { authKey, serverUrl };
}

function loadClient(): DeepLModule {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- optional, and slow to load
    return require('deepl-node') as DeepLModule;
  } catch (cause) {
    throw createUnavailableError(
      `The package deepl-node cannot be loaded (${getErrorMessage(cause).split('\n')[0]}). Install it with ` +
        '`npm install deepl-node`.',
    );
  }
}

function createUnavailableError(message: string): BuntaiError {
  return new BuntaiError('TRANSLATOR_UNAVAILABLE', message);
}

/** Splits `texts` by count and by URL-encoded size, in which a Japanese character takes 9 bytes. */
function splitIntoRequests(texts: readonly string[]): string[][] {
  const requests: string[][] = [];
  let requestBytes = Infinity;
  for (const text of texts) {
    const textBytes = `&${new URLSearchParams({ text }).toString()}`.length;
    if (textBytes > MAX_TEXT_BYTES) {
      throw new BuntaiError(
        'INPUT_TOO_LARGE',
        `${formatValue(text)} exceeds DeepL's request size limit of 128 KiB. Split it into paragraphs.`,
      );
    }
    if (
      requestBytes + textBytes > MAX_TEXT_BYTES ||
      requests.at(-1)!.length === MAX_REQUEST_TEXTS
    ) {
      requests.push([]);
      requestBytes = 0;
    }
    requests.at(-1)!.push(text);
    requestBytes += textBytes;
  }
  return requests;
}

/** The result has no `cause`, because the client's error includes headers with the API key. */
function createTranslationError(error: unknown, authKey: string): BuntaiError {
  const [code, hint] =
    FAILURES_BY_STATUS[(error as { httpStatusCode?: number }).httpStatusCode ?? 0] ??
    DEFAULT_FAILURE;
  // The response body may quote the API key.
  const detail = getErrorMessage(error).replaceAll(authKey, '[the key]').replace(/\s+/g, ' ');
  return new BuntaiError(
    code,
    `The DeepL request failed (${detail.slice(0, MAX_DETAIL_LENGTH)}). ${hint}`,
  );
}
