import type { ByMetric } from '../../metrics/statistics/statistics-table';

/** Each metric's display name and decimal places. Each value is a valid `TableColumn`. */
export const METRIC_LABELS: ByMetric<{ readonly heading: string; readonly digits: number }> = {
  bleu: { heading: 'BLEU', digits: 2 },
  chrf: { heading: 'chrF', digits: 2 },
  meteor: { heading: 'METEOR', digits: 3 },
  sari: { heading: 'SARI', digits: 2 },
};
