// An HTTP rewriting service. Usage: node http-service.js MODEL [PORT]
// POST a JSON array of texts in UTF-8. The response has the `rewriteDetailed` result for each.
import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { BuntaiError, Rewriter } from 'buntai';

const MAX_BODY_BYTES = 1_000_000;

type HttpResult = readonly [status: number, body: unknown];

async function handleRequest(
  rewriter: Rewriter,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<HttpResult> {
  if (request.method !== 'POST') return [405, { error: 'POST a JSON array of texts.' }];
  const contentLength = request.headers['content-length'];
  if (contentLength === undefined)
    return [411, { error: 'The Content-Length header is required.' }];
  if (Number(contentLength) > MAX_BODY_BYTES) return [413, { error: 'The body exceeds 1 MB.' }];
  try {
    const body = await buffer(request);
    if (!isUtf8(body)) return [400, { error: 'The body is not valid UTF-8.' }];
    // TextDecoder removes a byte-order mark, which JSON.parse rejects.
    const texts = JSON.parse(new TextDecoder().decode(body)) as string[];
    // buntai validates `texts`, and merges concurrent calls into batches.
    return [200, await rewriter.rewriteDetailed(texts, { signal })];
  } catch (error) {
    const isClientError =
      error instanceof SyntaxError ||
      (error instanceof BuntaiError && error.code === 'INVALID_ARGUMENT');
    if (isClientError) return [400, { error: error.message }];
    if (!signal.aborted) console.error(error);
    return [500, { error: 'The texts could not be rewritten.' }];
  }
}

async function runServer(model: string, port: number): Promise<void> {
  const rewriter = await Rewriter.load(model);
  const server = createServer((request, response: ServerResponse) => {
    // Cancel the rewrite if the client disconnects.
    const abortController = new AbortController();
    response.on('close', () => abortController.abort());
    void handleRequest(rewriter, request, abortController.signal).then(([status, body]) => {
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    });
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);

  await once(process, 'SIGTERM');
  await once(server.close(), 'close');
  await rewriter.dispose();
}

const [model = 'polite', port = '8080'] = process.argv.slice(2);
void runServer(model, Number(port));
