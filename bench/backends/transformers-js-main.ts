// The transformers.js backend. It is not a dependency, so it is resolved from `installDirectory`.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { type RewriteRequest, type LoadRequest, timeCalls } from './rewriting';
import { serveRequests } from './serve';

type Pipeline = (texts: string[], options: object) => Promise<{ generated_text: string }[]>;

/** The subset of `@huggingface/transformers` that this file uses. */
interface Library {
  readonly env: { readonly version: string; allowRemoteModels: boolean };
  pipeline(
    task: 'text2text-generation',
    modelDirectory: string,
    options: object,
  ): Promise<Pipeline>;
}

let library: Library;
let generate: (sources: string[], options: object) => ReturnType<Pipeline>;

void serveRequests({
  start({ installDirectory }: { installDirectory: string }) {
    const require = createRequire(resolve(installDirectory, 'package.json'));
    library = require('@huggingface/transformers') as Library;
    library.env.allowRemoteModels = false;
    return Promise.resolve(library.env.version);
  },

  async load({ modelDirectory, precision, prefix = '', device, threads }: LoadRequest) {
    const pipeline = await library.pipeline('text2text-generation', modelDirectory, {
      dtype: precision,
      device: device.split(':')[0],
      session_options: { intraOpNumThreads: threads, interOpNumThreads: 1 },
    });
    generate = (sources, options) =>
      pipeline(
        sources.map((source) => prefix + source),
        options,
      );
  },

  rewrite(request: RewriteRequest) {
    const options = { max_new_tokens: request.search?.maxTokens, do_sample: false };
    return timeCalls(request, async (sources) =>
      (await generate(sources, options)).map((output) => output.generated_text),
    );
  },
});
