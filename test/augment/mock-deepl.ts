import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

export const AUTH_KEY = '0d1e2a3d-test-only';

/**
 * A loopback server for `/v2/translate`, with DeepL's documented limits and status codes. Its
 * translation of a text is the text prefixed with the target language.
 */
export class MockDeepL {
  /** The texts of each billed request. */
  billedRequests: string[][] = [];
  /** The character quota in code points, as DeepL counts it. */
  quota = Infinity;
  /** Faults to inject into the next requests: an HTTP status, or a dropped connection. */
  faults: (number | 'disconnect')[] = [];
  onRequest = () => {};

  private readonly server = createServer(async (request, response) => {
    const body = await buffer(request);
    this.onRequest();
    const fault = this.faults.shift();
    if (fault === 'disconnect') return request.socket.destroy();
    const [status, responseBody] = fault
      ? [fault, { message: 'Try again' }]
      : this.handleRequest(request, body);
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(JSON.stringify(responseBody));
  });

  /** Returns the environment variables that point a client directly at this loopback server. */
  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const DEEPL_SERVER_URL = `http://127.0.0.1:${this.server.address().port}`;
    return { DEEPL_SERVER_URL, DEEPL_AUTH_KEY: AUTH_KEY, no_proxy: '*', npm_config_no_proxy: '*' };
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  private handleRequest({ method, url, headers }, body) {
    if (method !== 'POST' || url !== '/v2/translate') return [404, {}];
    if (headers.authorization !== `DeepL-Auth-Key ${AUTH_KEY}`) {
      return [403, { message: `Rejected ${headers.authorization}` }];
    }
    if (body.length > 128 * 1024) return [413, {}];
    const form = new URLSearchParams(body.toString());
    const texts = form.getAll('text');
    const [from, to] = ['source_lang', 'target_lang'].map((name) => form.get(name).toUpperCase());
    if (texts.length > 50 || !['JA EN-US', 'EN JA'].includes(`${from} ${to}`)) return [400, {}];
    if ([...[...this.billedRequests, texts].flat().join('')].length > this.quota) return [456, {}];
    this.billedRequests.push(texts);
    const translate = (text) => ({ detected_source_language: from, text: to.slice(0, 2) + text });
    return [200, { translations: texts.map(translate) }];
  }
}
