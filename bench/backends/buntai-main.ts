// The buntai backend. Like the peers, it runs in its own process, so that its memory is measurable.
import { VERSION } from '../../lib/core/package';
import { score } from '../../lib/metrics/score';
import { Rewriter } from '../../lib/inference/rewriter';
import { loadEngine } from '../../lib/native/load';
import { measureTime } from '../timing';
import { type RewriteRequest, type LoadRequest, timeCalls } from './rewriting';
import { serveRequests } from './serve';

let rewriter: Rewriter;

void serveRequests({
  async start() {
    await loadEngine();
    return VERSION;
  },

  async load({ modelDirectory, ...options }: LoadRequest) {
    rewriter = await Rewriter.load(modelDirectory, options);
  },

  rewrite(request: RewriteRequest) {
    const options = request.search && { raw: true, ...request.search };
    return timeCalls(request, (sources) => rewriter.rewrite(sources, options));
  },

  score: ({ hypotheses, references }: Record<'hypotheses' | 'references', string[]>) =>
    measureTime(async () => {
      const { bleu, chrf } = await score(hypotheses, references);
      return { bleu, chrf };
    }),
});
