import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../processes';

const listMarkdownFiles = (directory: string) =>
  readdirSync(join(ROOT, directory))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(directory, name));

export const readProjectFile = (path: string) => readFileSync(join(ROOT, path), 'utf8');

/** The text of each page of the manual, by its path in the package. */
export const PAGES: Record<string, string> = Object.fromEntries(
  ['.', 'docs'].flatMap(listMarkdownFiles).map((path) => [path, readProjectFile(path)]),
);

/** The part of docs/api.md that is not generated from lib/. */
export const API_INTRODUCTION = readProjectFile('scripts/docs/api-introduction.md');

/** Returns the contents of the fenced code blocks of `page` that are in `language`. */
export function extractCodeBlocks(page: string, language: string): string[] {
  return [...page.matchAll(/^```(\w*)\n(.*?)^```/gms)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}

/** Returns the text under the level-2 `heading` of `page`, including its subsections. */
export function extractSection(page: string, heading: string): string {
  return page.split(`\n## ${heading}\n`)[1].split('\n## ')[0];
}

/** Returns the anchors of `page` as GitHub derives them: a repeated slug gets `-1`, `-2` and so on. */
export function listAnchors(page: string): string[] {
  const slugCounts = new Map<string, number>();
  const prose = page.replace(/^```.*?^```/gms, '');
  const headingAnchors = [...prose.matchAll(/^#+ (.*)/gm)].map(([, heading]) => {
    const slug = heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    const count = slugCounts.get(slug) ?? 0;
    slugCounts.set(slug, count + 1);
    return count === 0 ? slug : `${slug}-${count}`;
  });
  return [...headingAnchors, ...[...prose.matchAll(/<a id="(.*?)">/g)].map(([, id]) => id)];
}
