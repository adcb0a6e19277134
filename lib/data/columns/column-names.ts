/** The field of a pair that a column contains. */
export type ColumnRole = 'source' | 'target' | 'english' | 'augmentedFrom';

/**
 * Recognized names, in the form that {@link normalizeName} returns. docs/data.md lists them too.
 */
const ROLE_NAMES: Record<ColumnRole, string> = {
  source:
    'source src input original before from ' +
    '原文 元文 元の文 入力 入力文 ソース 日本語原文 ' +
    '変換前 変更前 修正前 校正前 書き換え前 言い換え前',
  target:
    'target tgt trg output rewrite rewritten reference after to ' +
    '訳文 変換文 出力 出力文 ターゲット ' +
    '変換後 変更後 修正後 校正後 書き換え後 言い換え後',
  english: 'english en 英語 英文 英訳 英語原文',
  augmentedFrom: 'augmentedfrom',
};

/** Style names, by their typical role. Either style can be the source. */
const STYLE_NAMES = {
  source: 'complex casual informal 常体',
  target: 'simple simplified polite formal やさしい日本語 敬体 丁寧語 敬語',
};

const indexByName = (table: Partial<Record<ColumnRole, string>>): Map<string, ColumnRole> =>
  new Map(
    Object.entries(table).flatMap(([role, names]) =>
      names.split(' ').map((name) => [name, role as ColumnRole]),
    ),
  );
const ROLE_BY_NAME = indexByName(ROLE_NAMES);
const ROLE_BY_STYLE_NAME = indexByName(STYLE_NAMES);

const MAX_LABEL_LENGTH = 30;

/** Applies NFKC and lower case, and removes everything but letters and digits. */
export function normalizeName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** Whether a cell could be the name of a column: short, and not punctuated as a sentence. */
export function isColumnName(cell: unknown): cell is string {
  return (
    typeof cell === 'string' && cell.trim().length <= MAX_LABEL_LENGTH && !/[。、！？!?]/.test(cell)
  );
}

/** Whether a cell looks like a header label, which unlike a sentence rarely ends in hiragana. */
export function isHeaderLabel(cell: unknown): boolean {
  return isColumnName(cell) && !/\p{Script=Hiragana}\P{L}*$/u.test(cell);
}

/** Returns the typical role of a recognized role name or style name. */
export function getColumnRole(cell: unknown): ColumnRole | undefined {
  return lookUpName(ROLE_BY_NAME, cell) ?? lookUpName(ROLE_BY_STYLE_NAME, cell);
}

/** Whether a column is named for a style, such as `敬体`, which does not state a direction. */
export function isStyleName(cell: unknown): boolean {
  return lookUpName(ROLE_BY_STYLE_NAME, cell) !== undefined;
}

function lookUpName(roles: ReadonlyMap<string, ColumnRole>, cell: unknown): ColumnRole | undefined {
  if (!isColumnName(cell)) return undefined;
  const key = normalizeName(cell);
  return roles.get(key) ?? roles.get(key.replace(/(text|sentence|テキスト|の文章?)?s?$/, ''));
}
