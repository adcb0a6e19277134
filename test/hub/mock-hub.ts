import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  createServer,
  get,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from 'node:http';
import { type AddressInfo } from 'node:net';

type Handler = (request: IncomingMessage, response: ServerResponse) => void;

const computeDigest = (algorithm: string, ...parts: (string | Buffer)[]) =>
  parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest('hex');

type ServerRole = 'hub' | 'storage' | 'proxy';

const isLfsFile = (name: string) => /\.(safetensors|bin|model)$/.test(name);

/** A loopback Hub with one model. Like the real Hub, it serves LFS files from another origin. */
export class MockHub {
  files: Record<string, Buffer> = {};
  /** Runs before the default handler, which is skipped if this returns true. */
  intercept?: (url: string, response: ServerResponse) => boolean;
  readonly requests: { server: ServerRole; url: string; authorization?: string; range?: string }[] =
    [];
  url = '';
  proxyUrl = '';
  private storageUrl = '';
  private readonly servers: Server[] = [];

  get commit(): string {
    return computeDigest('sha1', ...Object.values(this.files));
  }

  /** The names of the requested files, in order. */
  get downloads(): string[] {
    return this.requests.flatMap(({ url }) => /\/resolve\/\w+\/(.*)/.exec(url)?.[1] ?? []);
  }

  async start(): Promise<void> {
    this.url = await this.listen('hub', (request, response) =>
      this.handleHubRequest(request.url!, response),
    );
    this.storageUrl = await this.listen('storage', ({ url }, response) =>
      response.end(this.files[url!.replace('/storage/', '')]),
    );
    this.proxyUrl = await this.listen('proxy', ({ url, headers }, response) =>
      get(url!, { headers }, (upstream) =>
        upstream.pipe(response.writeHead(upstream.statusCode!, upstream.headers)),
      ),
    );
  }

  stop(): void {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  private async listen(name: ServerRole, handler: Handler): Promise<string> {
    const server = createServer((request, response) => {
      const { url = '', headers } = request;
      this.requests.push({
        server: name,
        url,
        authorization: headers.authorization,
        range: headers.range,
      });
      if (!this.intercept?.(url, response)) handler(request, response);
    });
    this.servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  private handleHubRequest(url: string, response: ServerResponse): unknown {
    const sendError = (status: number, code: string) =>
      response.writeHead(status, { 'X-Error-Code': code }).end();
    const [, action, revision, name] =
      /\/acme\/tiny\/(revision|tree|resolve)\/([^/?]+)\/?([^?]*)/.exec(url) ?? [];
    if (!action) return sendError(401, 'RepoNotFound');
    if (!['main', 'refs%2Fpr%2F1', this.commit].includes(revision)) {
      return sendError(404, 'RevisionNotFound');
    }
    if (action === 'revision') return response.end(JSON.stringify({ sha: this.commit }));
    if (action === 'tree') return response.end(JSON.stringify(this.listTree()));
    if (!isLfsFile(name)) return response.end(this.files[name]);
    return response.writeHead(302, { Location: `${this.storageUrl}/storage/${name}` }).end();
  }

  private listTree(): object[] {
    return Object.entries(this.files).map(([path, bytes]) => ({
      type: 'file',
      path,
      size: bytes.length,
      oid: computeDigest('sha1', `blob ${bytes.length}\0`, bytes),
      lfs: isLfsFile(path) ? { oid: computeDigest('sha256', bytes) } : undefined,
    }));
  }
}
