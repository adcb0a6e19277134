import { formatValue } from '../../../core/options';
import { getColumnRole } from '../../columns/column-names';
import { createFileError } from '../../../io/file-errors';
import { parseEntry, type JsonText, iterateMembers, parseValue } from './json-text';
import { LIMITS, createLimitError } from '../../limits';

/** One record of JSON: an object whose keys name the columns, or an array of cells. */
export interface JsonRecord {
  readonly line: number;
  readonly value: unknown;
}

/** Yields records, and `undefined` at points where the caller may yield to the event loop. */
export type RecordIterator = Generator<JsonRecord | undefined>;

/** A member of the document's outermost object. */
interface Field {
  readonly name: string;
  readonly json: JsonText;
  /** The members by index or by key, if the value is an array or an object. */
  readonly members?: Map<string | number, JsonText>;
}

/**
 * Yields the records of a document. It is an array of records, or an object that has one such
 * array, an array for each column or a record for each ID (the pandas orientations), or it is a
 * single record.
 */
export function* iterateDocumentRecords(document: JsonText): RecordIterator {
  if (document.text.startsWith('[')) {
    for (const member of iterateMembers(document)) yield member && parseRecord(member);
    return;
  }
  const fields = document.text.startsWith('{') ? yield* scanFields(document) : [];
  const recordArrays = fields.filter(({ members }) => /^[[{]/.test(members?.get(0)?.text ?? ''));
  const columns = fields.filter(({ members }) => members?.size);
  const hasRecognizedName = (names: Iterable<unknown>): boolean => [...names].some(getColumnRole);
  if (fields.some(({ name, members }) => !members && getColumnRole(name) === 'target')) {
    yield parseRecord(document);
  } else if (columns.filter(({ name }) => getColumnRole(name)).length > 1) {
    yield* iterateColumnRecords(columns);
  } else if (recordArrays.length > 0) {
    yield* iterateArrayRecords(recordArrays, fields);
  } else if (columns.length > 0 && hasRecognizedName(columns[0]!.members!.keys())) {
    for (const { json } of fields) yield parseRecord(json);
  } else if (columns.length > 1 && columns.length === fields.length) {
    yield* iterateColumnRecords(columns);
  } else {
    yield parseRecord(document);
  }
}

function parseRecord(json: JsonText): JsonRecord {
  return { line: json.line, value: parseValue(json) };
}

function* scanFields(document: JsonText): Generator<undefined, Field[]> {
  const fields: Field[] = [];
  let memberCount = 0;
  const countMember = (member: JsonText): JsonText => {
    if (++memberCount > LIMITS.lineCount)
      throw createLimitError('lineCount', { path: member.path });
    return member;
  };
  for (const member of iterateMembers(document)) {
    yield;
    if (!member) continue;
    const [name, json] = parseEntry(countMember(member));
    const members = /^[[{]/.test(json.text) ? new Map<string | number, JsonText>() : undefined;
    fields.push({ name, json, members });
    if (!members) parseValue(json);
    for (const child of members ? iterateMembers(json) : []) {
      yield;
      if (child && json.text.startsWith('[')) members!.set(members!.size, countMember(child));
      else if (child) members!.set(...parseEntry(countMember(child)));
    }
  }
  return fields;
}

/** If the records are arrays, a sibling `columns` field supplies the header (pandas' `split`). */
function* iterateArrayRecords(
  recordArrays: readonly Field[],
  fields: readonly Field[],
): RecordIterator {
  const { json, members } = recordArrays[0]!;
  if (recordArrays.length > 1) {
    throw createFileError(
      'MALFORMED_PAIR',
      { path: json.path },
      'the document contains several arrays of records, ' +
        `${formatValue(recordArrays.map(({ name }) => name))}. ` +
        'Save the array to read as a separate file.',
    );
  }
  const header = fields.find(({ name }) => name === 'columns');
  const names = header && members!.get(0)!.text.startsWith('[') && parseValue(header.json);
  for (const member of members!.values()) {
    const { line, value } = parseRecord(member);
    const hasColumnNames = Array.isArray(names) && Array.isArray(value);
    yield {
      line,
      value: hasColumnNames
        ? Object.fromEntries(names.map((name, index) => [name, value[index]]))
        : value,
    };
  }
}

function* iterateColumnRecords(columns: readonly Field[]): RecordIterator {
  const getSize = ({ members }: Field): number => members!.size;
  const recognizedColumns = columns.filter(({ name }) => getColumnRole(name));
  const [firstColumn, ...otherColumns] = recognizedColumns.length > 1 ? recognizedColumns : columns;
  const mismatchedColumn = otherColumns.find((column) => getSize(column) !== getSize(firstColumn!));
  if (mismatchedColumn) {
    throw createFileError(
      'COUNT_MISMATCH',
      { path: mismatchedColumn.json.path, line: mismatchedColumn.json.line },
      `${formatValue(mismatchedColumn.name)} has ${getSize(mismatchedColumn)} values, but ` +
        `${formatValue(firstColumn!.name)} has ${getSize(firstColumn!)}. ` +
        'Each column needs one value for each pair.',
    );
  }
  if (columns.length > LIMITS.columnCount)
    throw createLimitError('columnCount', { path: firstColumn!.json.path });
  for (const [key, { line }] of firstColumn!.members!) {
    const cells = columns.map(({ name, members }) => {
      const cell = members!.get(key);
      return [name, cell && parseValue(cell)];
    });
    yield { line, value: Object.fromEntries(cells) };
  }
}
