import { formatValue } from '../../../core/options';
import { forEachYielding } from '../../../core/iteration';
import { createFileError } from '../../../io/file-errors';
import { type JsonRecord, type RecordIterator, iterateDocumentRecords } from './json-records';
import { EXAMPLE_RECORD, parseValue } from './json-text';
import { LIMITS, createLimitError } from '../../limits';
import { isBlank, type RowSink, SAMPLE_ROWS } from '../../columns/row';

/** Whether a file is JSON or JSON Lines. A TSV can also start with `[速報]` or `{name}`. */
export function isJson(lines: readonly string[], path: string): boolean {
  const firstLineIndex = lines.findIndex((line) => !isBlank(line));
  const linePrefixes = lines
    .slice(firstLineIndex, firstLineIndex + SAMPLE_ROWS)
    .map((line) => line.trim().slice(0, 80));
  return (
    /\.(jsonl?|ndjson)$/i.test(path) ||
    /^(\[\s*)*(\{\s*["']|\[\s*"|\[\]$)/.test(linePrefixes.join(''))
  );
}

/**
 * Passes JSON or JSON Lines records to `sink`. The keys of the first `SAMPLE_ROWS` name the
 * columns.
 */
export async function parseJson(
  lines: readonly string[],
  path: string,
  sink: RowSink,
  signal?: AbortSignal,
): Promise<void> {
  const firstLineIndex = lines.findIndex((line) => !isBlank(line));
  const records = isJsonLines(lines, firstLineIndex)
    ? iterateLineRecords(lines, path)
    : iterateDocumentRecords({
        text: lines.join('\n').trim(),
        path,
        line: firstLineIndex + 1,
        depth: 0,
      });

  const addRecord = ({ line, value }: JsonRecord): void => {
    const { names } = sink;
    if (names ? !isObject(value) : !Array.isArray(value)) {
      const problem = `${formatValue(value)} is not a pair. Write every record as ${EXAMPLE_RECORD}.`;
      throw createFileError('MALFORMED_PAIR', { path, line }, problem);
    }
    const cells = names?.map((name) => (value as Record<string, unknown>)[name]);
    const row = { line, cells: cells ?? (value as unknown[]) };
    if (row.cells.length > LIMITS.columnCount)
      throw createLimitError('columnCount', { path, line });
    sink.add(row);
  };
  const sample: JsonRecord[] = [];
  const flushSample = (): void => {
    const values = sample.map(({ value }) => value);
    if (!Array.isArray(values[0])) {
      sink.names = [...new Set(values.filter(isObject).flatMap(Object.keys))];
    }
    sample.forEach(addRecord);
  };
  let recordCount = 0;
  const visitRecord = (record: JsonRecord | undefined): void => {
    if (!record) return;
    if (++recordCount > LIMITS.lineCount) throw createLimitError('lineCount', { path });
    if (recordCount > SAMPLE_ROWS) addRecord(record);
    else if (sample.push(record) === SAMPLE_ROWS) flushSample();
  };
  await forEachYielding(records, visitRecord, signal);
  if (recordCount < SAMPLE_ROWS) flushSample();
}

/**
 * Whether the first line is a complete record. A single line is parsed as a document if possible.
 */
function isJsonLines(lines: readonly string[], firstLineIndex: number): boolean {
  if (firstLineIndex === lines.findLastIndex((line) => !isBlank(line)))
    return /^\s*\[\s*"/.test(lines[firstLineIndex]!);
  return /^\s*(\{.*\}|\[\s*".*\])\s*$/s.test(lines[firstLineIndex]!);
}

function* iterateLineRecords(lines: readonly string[], path: string): RecordIterator {
  for (const [index, text] of lines.entries()) {
    const line = index + 1;
    yield isBlank(text) ? undefined : { line, value: parseValue({ text, path, line, depth: 0 }) };
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
