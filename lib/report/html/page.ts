import { VERSION } from '../../core/package';
import { renderPlots } from '../../plot/draw-plots';
import { Html, markup } from './html';
import { PAGE_STYLE } from './page-style';
import type { Report, ReportPlot } from '../types';
import type { Section } from '../sections/section';
import { renderTableCsv, renderTableHtml } from './table';

/** The contents of a report, before rendering. */
export interface Page {
  readonly title: string;
  /** A paragraph of plain text under the title. */
  readonly summary?: string;
  readonly sections: readonly Section[];
}

// Defense in depth: even if escaping fails, the browser runs no script and makes no request.
const CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'";
const MAX_STEM_CHARACTERS = 60;

/** Renders `page` and its plots. The output is deterministic. */
export async function renderPage(page: Page, signal?: AbortSignal): Promise<Report> {
  const { title, summary, sections } = page;
  const svgDocuments = await renderPlots(
    sections.flatMap(({ plots = [] }) => plots),
    signal,
  );
  const usedFileNames = new Set<string>();
  const plots: ReportPlot[] = [];
  const fragments = sections.map((section) => {
    const sectionPlots = (section.plots ?? []).map(({ title }, index) => ({
      title,
      file: reserveFileName(usedFileNames, title, 'svg'),
      svg: svgDocuments[plots.length + index]!,
    }));
    plots.push(...sectionPlots);
    return renderSection(section, sectionPlots, usedFileNames);
  });
  const document = markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${CONTENT_SECURITY_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${PAGE_STYLE}</style>
</head>
<body><main>
<h1>${title}</h1>
${renderParagraph(summary)}${fragments}<footer>Made by buntai ${VERSION}.</footer>
</main></body>
</html>
`;
  return { html: document.markup, plots };
}

function renderSection(
  section: Section,
  plots: readonly ReportPlot[],
  usedFileNames: Set<string>,
): Html {
  const { title, note, table, body } = section;
  const figures = plots.map(({ title, file, svg }) => {
    const link = renderDownloadLink('SVG', file, 'image/svg+xml', svg);
    return markup`<figure aria-label="${title}">${new Html(svg)}${link}</figure>\n`;
  });
  const fragments = [
    renderParagraph(note),
    figures.length > 0 && markup`<div class="plots">${figures}</div>\n`,
    table && markup`<div class="table">${renderTableHtml(table)}</div>\n`,
    table &&
      renderDownloadLink(
        'CSV',
        reserveFileName(usedFileNames, title, 'csv'),
        'text/csv',
        renderTableCsv(table),
      ),
    body,
  ];
  return markup`<section>\n<h2>${title}</h2>\n${fragments}</section>\n`;
}

function renderParagraph(text: string | undefined): Html | undefined {
  return text === undefined ? text : markup`<p>${text}</p>\n`;
}

function renderDownloadLink(
  format: string,
  file: string,
  mimeType: string,
  contents: string,
): Html {
  const dataUrl = `data:${mimeType};base64,${Buffer.from(contents).toString('base64')}`;
  return markup`<a download="${file}" href="${dataUrl}">Save as ${format}</a>`;
}

/**
 * Derives an unused file name from the letters and digits of `title`, and adds it to
 * `usedFileNames`.
 */
function reserveFileName(usedFileNames: Set<string>, title: string, extension: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['untitled'];
  const stem = [...words.join('-')].slice(0, MAX_STEM_CHARACTERS).join('');
  let file = `${stem}.${extension}`;
  for (let suffix = 2; usedFileNames.has(file); suffix++) file = `${stem}-${suffix}.${extension}`;
  usedFileNames.add(file);
  return file;
}
