import type { Section } from './section';

/** A system's BLEU, to show beside its band. */
export interface NamedBleu {
  readonly name: string;
  readonly bleu: number;
}

const BAND_WIDTH = 10;
const BANDS = [
  ['Under 10', 'Useless'],
  ['10 to 19', 'Hard to follow'],
  ['20 to 29', 'Clear but faulty'],
  ['30 to 39', 'Understandable'],
  ['40 to 49', 'High quality'],
  ['50 to 59', 'Very high quality'],
  ['60 and over', "Often above a person's"],
] as const;

/** Builds the BLEU interpretation table of Kyogoku (2021), with `systems` listed in their bands. */
export function buildBleuGuideSection(systems: readonly NamedBleu[] = []): Section {
  const formatSystemsInBand = (bandIndex: number): string =>
    systems
      .filter(({ bleu }) => Math.min(Math.floor(bleu / BAND_WIDTH), BANDS.length - 1) === bandIndex)
      .map(({ name, bleu }) => `${name} (${bleu.toFixed(2)})`)
      .join('\n');
  return {
    title: 'Reading BLEU',
    note:
      'These bands were made for translation. A rewrite shares most of its words with its source, ' +
      'so copying the input can reach the top band: judge a model by its lead over copying, and by ' +
      'SARI too.',
    table: {
      columns: ['BLEU', 'As a translation', ...(systems.length > 0 ? ['Here'] : [])],
      rows: BANDS.map((cells, bandIndex) => [...cells, formatSystemsInBand(bandIndex)]),
    },
  };
}
