/** The maximum delay before a retry. The Hub's rate limit window is five minutes. */
export const MAX_RATE_LIMIT_SECONDS = 300;

/** In a header such as `"api";r=0;t=55`, `r` requests remain and the window resets in `t` seconds. */
const EXHAUSTED_QUOTA_PATTERN = /;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/;

/**
 * The retry delay in seconds from the headers of a 429 response, if they specify one. The Hub sends
 * `RateLimit` with every response, so that header applies only if `r` is 0.
 */
export function parseRetrySeconds(headers: Pick<Headers, 'get'>): number | undefined {
  const resetSeconds = EXHAUSTED_QUOTA_PATTERN.exec(headers.get('RateLimit') ?? '')?.[1];
  const value = resetSeconds ?? headers.get('Retry-After') ?? '';
  if (/^\d+$/.test(value)) return Number(value);
  const date = Date.parse(value);
  return Number.isNaN(date) ? undefined : Math.max(Math.ceil((date - Date.now()) / 1000), 0);
}
