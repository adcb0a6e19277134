import { type Edit, findEdits } from '../../text/edits';
import { type HtmlContent, type Html, markup } from '../html/html';
import type { Section } from './section';

/** A source, with its reference and its rewrites. */
export interface Sample {
  readonly source: string;
  /** The reference. */
  readonly target?: string;
  /** One for each system. */
  readonly rewrites: readonly { readonly name: string; readonly text: string }[];
}

/** The number of samples in a report. */
export const SAMPLE_COUNT = 20;

const MAX_DISPLAY_LENGTH = 1000;

/**
 * Builds a section that shows each rewrite and reference in `samples` as a diff from its source.
 */
export function buildSamplesSection(samples: readonly Sample[]): Section {
  return {
    title: 'Sample rewrites',
    note: 'What a rewrite drops from its source is struck out, and what it adds is underlined.',
    body: markup`<table class="samples">${samples.map(renderSample)}</table>\n`,
  };
}

function renderSample({ source, target, rewrites }: Sample): Html {
  const renderRow = (name: string, text: HtmlContent): Html =>
    markup`<tr><th>${name}</th><td lang="ja">${text}</td></tr>\n`;
  const displayedSource = truncateText(source);
  const reference = target === undefined ? [] : [{ name: 'reference', text: target }];
  const rows = [...rewrites, ...reference].map(({ name, text }) =>
    renderRow(
      name,
      highlightEdits(displayedSource, findEdits(displayedSource, truncateText(text))),
    ),
  );
  return markup`<tbody>${renderRow('source', displayedSource)}${rows}</tbody>\n`;
}

function truncateText(text: string): string {
  if (text.length <= MAX_DISPLAY_LENGTH) return text;
  return `${text.slice(0, MAX_DISPLAY_LENGTH).replace(/\p{Cs}$/u, '')}…`;
}

function highlightEdits(source: string, edits: readonly Edit[]): HtmlContent {
  const changes = edits.map(({ start, end, replacement }, index) => [
    source.slice(edits[index - 1]?.end ?? 0, start),
    end > start && markup`<del>${source.slice(start, end)}</del>`,
    replacement !== '' && markup`<ins>${replacement}</ins>`,
  ]);
  return [changes, source.slice(edits.at(-1)?.end ?? 0)];
}
