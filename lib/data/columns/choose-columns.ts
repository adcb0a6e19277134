import type { BuntaiError } from '../../core/errors';
import { formatValue } from '../../core/options';
import { isStyleName, normalizeName, type ColumnRole, getColumnRole } from './column-names';
import { createFileError } from '../../io/file-errors';
import { isBlank, type Row } from './row';

/** Selects the source and target columns. */
export interface ColumnOptions {
  /** A column name or 1-based column number. Default: the column with a recognized source name. */
  readonly sourceColumn?: string | number;
  /** A column name or 1-based column number. Default: the column with a recognized target name. */
  readonly targetColumn?: string | number;
}

/** The 0-based column index of each field of a pair. */
export interface Columns {
  readonly source: number;
  readonly target: number;
  readonly english?: number;
  readonly augmentedFrom?: number;
}

/** The header and the sample rows from which the columns are chosen. */
export interface TableLayout {
  readonly path: string;
  /** Absent if the file has no header. */
  readonly names?: readonly string[];
  readonly columnCount: number;
  /** The first rows below the header. */
  readonly sample: readonly Row[];
}

type Side = 'source' | 'target';

const MAX_LISTED_COLUMNS = 12;

/**
 * Chooses the columns by option, then by role name, then by style name. A remaining side is
 * assigned only if it has exactly one candidate, ignoring numeric columns.
 */
export function chooseColumns(layout: TableLayout, options: ColumnOptions): Columns {
  const { names, path, sample, columnCount } = layout;
  let source = resolveColumnOption(layout, 'source', options.sourceColumn);
  let target = resolveColumnOption(layout, 'target', options.targetColumn);
  if (source !== undefined && source === target) {
    throw createFileError(
      'INVALID_OPTION',
      { path },
      `the source and the target are both column ${source + 1}. ` +
        `Choose two of: ${formatColumnList(layout)}.`,
    );
  }
  const hasColumnOption = source !== undefined || target !== undefined;
  const allIndices = Array.from({ length: columnCount }, (_, index) => index);
  const getUnassigned = (): number[] =>
    allIndices.filter((index) => index !== source && index !== target);
  const isStyle = (index: number): boolean => isStyleName(names?.[index]);
  const findByRole = (role: ColumnRole): number | undefined => {
    const roleMatches = getUnassigned().filter(
      (index) => getColumnRole(names?.[index]) === role && !isStyle(index),
    );
    const exactMatches = roleMatches.filter((index) => normalizeName(names![index]!) === role);
    // In a table with `input` and `output`, a `source` column usually holds the text's provenance.
    const isExactMatchReliable =
      role === 'english' || names?.some((name) => normalizeName(name) === 'target');
    return (
      getSoleIndex(roleMatches) ?? (isExactMatchReliable ? getSoleIndex(exactMatches) : undefined)
    );
  };
  source ??= findByRole('source');
  target ??= findByRole('target');

  const styleIndices = getUnassigned().filter(isStyle);
  // A side that matches several role names is ambiguous, regardless of the style names.
  const hasNoRoleColumn = (side: Side): boolean =>
    getUnassigned().every((index) => isStyle(index) || getColumnRole(names?.[index]) !== side);
  if (source !== undefined) {
    if (hasNoRoleColumn('target')) target ??= getSoleIndex(styleIndices);
  } else if (target !== undefined) {
    if (hasNoRoleColumn('source')) source = getSoleIndex(styleIndices);
  } else if (styleIndices.length === 2 && hasNoRoleColumn('source') && hasNoRoleColumn('target')) {
    const [firstRole, secondRole] = styleIndices.map((index) => getColumnRole(names![index]));
    if (firstRole === 'target' && secondRole === 'source')
      throw createDirectionError(layout, styleIndices);
    if (firstRole !== secondRole) [source, target] = styleIndices;
  }

  if (source === undefined || target === undefined) {
    const containsText = (index: number): boolean =>
      sample.some(({ cells }) => isText(cells[index]));
    const textIndices = getUnassigned().filter(containsText);
    const missingCount = [source, target].filter((index) => index === undefined).length;
    // Tabs in a minority of the lines of plain text do not make a second column.
    const isMostlySingleCell =
      sample.filter(({ cells }) => cells.length < 2).length > sample.length / 2;
    if (
      names
        ? textIndices.length < missingCount && columnCount < 2
        : textIndices.length < missingCount || isMostlySingleCell
    ) {
      throw createSingleColumnError(layout);
    }
    if (textIndices.length !== missingCount || (names && !hasColumnOption)) {
      throw createAmbiguousColumnsError(layout, { source, target });
    }
    source ??= textIndices.shift()!;
    target ??= textIndices.shift()!;
  }
  return {
    source,
    target,
    english: findByRole('english'),
    augmentedFrom: findByRole('augmentedFrom'),
  };
}

function resolveColumnOption(
  layout: TableLayout,
  side: Side,
  selector?: string | number,
): number | undefined {
  if (selector === undefined) return undefined;
  const { names = [], path, columnCount } = layout;
  const findByName = (normalize: (name: string) => string): number | undefined =>
    getSoleIndex(
      [...names.keys()].filter((index) => normalize(names[index]!) === normalize(String(selector))),
    );
  const index =
    typeof selector === 'number' ? selector - 1 : (findByName(String) ?? findByName(normalizeName));
  if (index !== undefined && index < columnCount) return index;
  throw createFileError(
    'INVALID_OPTION',
    { path },
    `${formatOptionName(side)} is ${formatValue(selector)}, which does not match exactly one ` +
      `column. Choose one of: ${formatColumnList(layout)}.`,
  );
}

function getSoleIndex(indices: readonly number[]): number | undefined {
  return indices.length === 1 ? indices[0] : undefined;
}

/** Row numbers and dates are not text. */
function isText(cell: unknown): boolean {
  return typeof cell === 'string' && !isBlank(cell) && !/^\s*\d[\d\s.,:/-]*$/.test(cell);
}

function createSingleColumnError({ path, sample }: TableLayout): BuntaiError {
  return createFileError(
    'MALFORMED_PAIR',
    { path, line: sample[0]?.line },
    'the file has one column of text, but a pair needs a source and a target. ' +
      'Put both in every row (in a text file, separated by a tab or a comma), or ' +
      'specify a file of targets with --target-file (targetFile).',
  );
}

function createAmbiguousColumnsError(
  layout: TableLayout,
  indices: Record<Side, number | undefined>,
): BuntaiError {
  const missingSides = (['source', 'target'] as const).filter(
    (side) => indices[side] === undefined,
  );
  return createFileError(
    'AMBIGUOUS_COLUMNS',
    { path: layout.path },
    `cannot determine the ${missingSides.join(' column and the ')} column. ` +
      `The columns are: ${formatColumnList(layout)}. ` +
      `Choose by name or number with ${missingSides.map(formatOptionName).join(' and ')}.`,
  );
}

function createDirectionError(
  { names, path }: TableLayout,
  styleIndices: readonly number[],
): BuntaiError {
  const [firstName, secondName] = styleIndices.map((index) => formatValue(names![index]));
  const [firstNumber, secondNumber] = styleIndices.map((index) => index + 1);
  return createFileError(
    'AMBIGUOUS_COLUMNS',
    { path },
    `the direction is ambiguous: the column order suggests ${firstName} to ${secondName}, and ` +
      `the names suggest the opposite. For ${firstName} to ${secondName}, pass ` +
      `--source-column ${firstNumber} --target-column ${secondNumber} ` +
      '(sourceColumn, targetColumn); for the opposite, swap the numbers.',
  );
}

function formatOptionName(side: Side): string {
  return `--${side}-column (${side}Column)`;
}

/** Formats each column as its number and its name, or a sample cell if it has no name. */
function formatColumnList({ names, sample, columnCount }: TableLayout): string {
  const widestRowCells = sample.find(({ cells }) => cells.length >= columnCount)?.cells ?? [];
  const labels = [...(names ?? []), ...widestRowCells.slice(names?.length ?? 0, columnCount)];
  const listedLabels = labels
    .slice(0, MAX_LISTED_COLUMNS)
    .map((cell, index) => `${index + 1} ${formatValue(cell)}`);
  return [...listedLabels, ...(labels.length > MAX_LISTED_COLUMNS ? ['…'] : [])].join(', ');
}
