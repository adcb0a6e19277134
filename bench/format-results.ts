import {
  type Comparison,
  type BackendStatistics,
  isUnavailable,
  type PeerStatistics,
  type BenchEnvironment,
  type Suite,
} from './results';
import { padColumn, joinColumns } from '../lib/cli/output/table';

const COLUMN_PADDING = {
  Workload: 'end',
  Backend: 'end',
  'Median (range)': 'start',
  Ratio: 'start',
  Utilization: 'start',
  'Peak memory': 'start',
  'BLEU (loss)': 'start',
  SARI: 'start',
  Notes: 'end',
} as const;

type Heading = keyof typeof COLUMN_PADDING;
type Row = Partial<Record<Heading, string>>;

const LEGEND = [
  "Ratio: buntai's speedup over the peer.",
  'Utilization: required FLOP/s as a percentage of the peak matrix rate, or weight bytes read per',
  '  second as a percentage of the peak bandwidth. Drafts, caches and int8 can exceed 100%.',
  'Peak memory: increase over the process with no model. In parentheses: buntai / peer.',
  'BLEU: against the references. In parentheses: the decrease from fp32.',
];

/** Formats the environment of a run, followed by the legend of the tables. */
export function formatEnvironment(environment: BenchEnvironment): string {
  const { version, libTorch, matrixKernel, cpu, device, threads, limits, corpus } = environment;
  const peakLines = limits && [
    `Measured peak: ${formatNumber(limits.flops / 1e9)} GFLOP/s in fp32 matrix products, ` +
      `${formatNumber(limits.bytesPerSecond / 1e9)} GB/s from memory`,
  ];
  return [
    `buntai ${version} on LibTorch ${libTorch} (${matrixKernel}); ${cpu}, ${device}, ` +
      `${threads} thread${threads > 1 ? 's' : ''}; Japanese from ${corpus}`,
    ...(peakLines ?? []),
    ...LEGEND,
  ].join('\n');
}

/** Formats a table with one row for each backend of each workload, then any unavailable peers. */
export function formatSuite({ name, title, comparisons, missing }: Suite): string {
  if (missing !== undefined) return `${name}: ${title}\nThe model is missing. ${missing}`;
  const rows = comparisons.flatMap(createComparisonRows);
  const columns = (Object.keys(COLUMN_PADDING) as Heading[])
    .filter((heading) => rows.some((row) => row[heading]))
    .map((heading) =>
      padColumn([heading, ...rows.map((row) => row[heading] ?? '')], COLUMN_PADDING[heading]),
    );
  const unavailableNotes = comparisons
    .flatMap(({ peers }) => peers.filter(isUnavailable))
    .map((peer) => `${peer.name} is missing: ${peer.missing}`);
  const rounds = comparisons[0]!.rounds;
  return [
    `${name}: ${title} (${rounds} round${rounds > 1 ? 's' : ''})`,
    joinColumns(columns).replace(/ +$/gm, ''),
    ...new Set(unavailableNotes),
  ].join('\n');
}

function createComparisonRows({
  name,
  unit,
  buntai,
  peers,
  share: utilization,
}: Comparison): Row[] {
  const buntaiRow = {
    ...createBackendRow(buntai),
    Workload: `${name} (${unit})`,
    Utilization: utilization && `${formatNumber(100 * utilization.value, 0)}% of ${utilization.of}`,
  };
  return [
    buntaiRow,
    ...peers.map((peer) =>
      isUnavailable(peer)
        ? { Backend: peer.name, 'Median (range)': 'missing' }
        : createBackendRow(peer),
    ),
  ];
}

function createBackendRow(statistics: BackendStatistics & Partial<PeerStatistics>): Row {
  const { median, minimum, maximum, ratio, peakBytes, memoryRatio, agreement } = statistics;
  const range = minimum < maximum ? `${formatNumber(minimum)}-${formatNumber(maximum)}` : undefined;
  const formatRatio = (value?: number): string | undefined =>
    value ? `${value.toFixed(2)}x` : undefined;
  const megabytes = peakBytes === undefined ? undefined : `${formatNumber(peakBytes / 1e6, 0)} MB`;
  const agreementNote = agreement && `${agreement.agrees ? '' : 'DISAGREES: '}${agreement.detail}`;
  return {
    Backend: statistics.name,
    'Median (range)': appendParenthetical(formatNumber(median), range),
    Ratio: formatRatio(ratio),
    'Peak memory': appendParenthetical(megabytes, formatRatio(memoryRatio)),
    'BLEU (loss)': appendParenthetical(
      statistics.bleu?.toFixed(2),
      statistics.bleuLoss?.toFixed(2),
    ),
    SARI: statistics.sari?.toFixed(2),
    Notes: [agreementNote, statistics.settings].filter(Boolean).join('; '),
  };
}

function appendParenthetical(text?: string, note?: string): string | undefined {
  return text && note ? `${text} (${note})` : text;
}

/** Formats `value` with three significant digits by default, or as an integer from 100 upward. */
function formatNumber(value: number, decimals = value < 10 ? 2 : value < 100 ? 1 : 0): string {
  return value.toLocaleString('en', { maximumFractionDigits: decimals });
}
