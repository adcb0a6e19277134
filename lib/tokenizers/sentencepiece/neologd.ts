import type { NeologdTables } from '../../native/text-addon';

// Each entry is a character class and the single character that replaces a run of its members.
const COLLAPSED_RUNS = [
  [' \t\u3000', ' '],
  ['˗֊‐‑‒–⁃⁻₋−', '-'],
  ['﹣ｰ—―─━ー', 'ー'],
  ['~∼∾〜〰～', '〜'],
] as const;

const SYMBOL_REPLACEMENTS = { '=': '＝', '’': "'", '”': '"' };
// The full-width and half-width forms, except those that NEologd's normalization preserves.
const WIDTH_VARIANT_PATTERN = /(?![＂＇＝＼])[！-｝｡-ﾟ￥]/;

/** The tables of NEologd's normalization as sonoisa's T5 notebooks apply it, with lower-casing. */
export function buildNeologdTables(): NeologdTables {
  const characters: Record<string, string> = { ...SYMBOL_REPLACEMENTS };
  for (let codeUnit = 0; codeUnit <= 0xffff; codeUnit++) {
    const character = String.fromCharCode(codeUnit);
    const normalized = WIDTH_VARIANT_PATTERN.test(character)
      ? character.normalize('NFKC')
      : character;
    if (normalized.toLowerCase() !== character) characters[character] = normalized.toLowerCase();
    for (const voicingMark of normalized === character ? '' : 'ﾞﾟ') {
      const voiced = (character + voicingMark).normalize('NFKC');
      if (voiced.length === 1) characters[character + voicingMark] = voiced;
    }
  }
  const runs = COLLAPSED_RUNS.flatMap(([members, replacement]) =>
    [...members].map((member) => [member, replacement] as const),
  );
  return { characters, runs: Object.fromEntries(runs) };
}
