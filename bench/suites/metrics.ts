import { compareScores } from '../agreement';
import type { BenchContext } from '../bench-context';
import { compareBackends, type Backend, tryStartPeer } from '../compare';
import { getTexts } from '../corpus';
import type { Comparison } from '../results';
import { BUNTAI_COMMAND } from '../backends/buntai';
import {
  callOnce,
  type BackendCommand,
  createPythonCommand,
  getLibraryVersion,
} from '../backends/backend-process';
import { createDistinctPairs } from '../text/distinct-pairs';

type Scores = Readonly<Record<'bleu' | 'chrf', number>>;

const SACREBLEU_COMMAND = createPythonCommand('sacre_bleu.py', 'sacrebleu[ja]');
const MAX_LINE_COUNT = 100_000;

/**
 * Times corpus BLEU (MeCab tokens) and chrF, with sources as hypotheses and targets as references.
 */
export async function benchMetrics(context: BenchContext): Promise<Comparison[]> {
  const pairs = await createDistinctPairs(
    context.corpus,
    Math.min(MAX_LINE_COUNT, context.sentences ?? MAX_LINE_COUNT),
  );
  const request = { hypotheses: getTexts(pairs, 'source'), references: getTexts(pairs, 'target') };
  // Each round starts a new process, because sacreBLEU caches tokenized lines.
  const createScoringBackend = (name: string, backendCommand: BackendCommand): Backend<Scores> => ({
    name,
    run: () => callOnce(backendCommand, 'score', request),
  });
  const peer = await tryStartPeer('sacreBLEU', async () =>
    createScoringBackend(
      `sacreBLEU ${await getLibraryVersion(SACREBLEU_COMMAND)}`,
      SACREBLEU_COMMAND,
    ),
  );
  const comparison = await compareBackends<Scores>(
    {
      name: `BLEU and chrF of ${pairs.length} lines`,
      itemCount: { count: pairs.length, unit: 'lines' },
      buntai: createScoringBackend('buntai', BUNTAI_COMMAND),
      peers: {
        backends: [peer],
        checkAgreement: (buntaiScores, peerScores) =>
          compareScores({
            BLEU: [buntaiScores.bleu, peerScores.bleu],
            chrF: [buntaiScores.chrf, peerScores.chrf],
          }),
      },
    },
    context,
  );
  return [comparison];
}
