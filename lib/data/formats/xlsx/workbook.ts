import { LIMITS, createLimitError } from '../../limits';
import { isBlank, type RowSink } from '../../columns/row';
import { Archive, createInvalidWorkbookError } from './archive';
import { CellText } from './cell-text';
import { type NumberFormatter, createNumberFormatter, parseIsoDate } from './number-format';

/** A worksheet. `part` is the path of its XML in the archive. */
export interface Sheet {
  readonly name: string;
  readonly isHidden: boolean;
  readonly part: string;
}

/** An xlsx file, whose cells are read as Japanese Excel displays them. */
export class Workbook {
  readonly sheets: Sheet[] = [];
  private readonly sharedStrings: string[] = [];
  /** The number format ID of each style, by style index. */
  private readonly styleFormatIds: number[] = [];
  private readonly formatCodes = new Map<number, string | undefined>();
  private readonly formatters = new Map<number, NumberFormatter>();
  private isDate1904 = false;

  private constructor(private readonly archive: Archive) {}

  /** @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` or `INPUT_TOO_LARGE`. */
  static async open(bytes: Buffer, path: string, signal?: AbortSignal): Promise<Workbook> {
    const archive = await Archive.open(bytes, path, signal);
    const workbook = new Workbook(archive);
    const mainRelationship = (await archive.readRelationships()).find(
      ({ type }) => type === 'officeDocument',
    );
    if (!mainRelationship) throw createInvalidWorkbookError(path, 'no sheets were found');
    const relationships = await archive.readRelationships(mainRelationship.part);
    const sheetRelationships = relationships.filter(({ type }) => type === 'worksheet');
    await workbook.readSheetList(
      mainRelationship.part,
      new Map(sheetRelationships.map(({ id, part }) => [id, part])),
    );
    if (workbook.sheets.length === 0)
      throw createInvalidWorkbookError(path, 'no sheets were found');
    const [strings, styles] = ['sharedStrings', 'styles'].map((kind) =>
      relationships.find(({ type }) => type === kind),
    );
    if (strings) await workbook.readSharedStrings(strings.part);
    if (styles) await workbook.readStyles(styles.part);
    return workbook;
  }

  /**
   * Passes the non-blank rows to `sink` until `isDone` returns true. `line` is the sheet's row
   * number.
   */
  async readRows({ part }: Sheet, sink: RowSink, isDone?: () => boolean): Promise<void> {
    const { path } = this.archive;
    const cellText = new CellText();
    let [line, column, totalLength] = [0, 0, 0];
    let cells: string[] = [];
    let cellAttributes: Record<string, string | undefined> = {};
    const finishCell = (): void => {
      const text = this.formatCell(cellText.flush(), cellAttributes);
      if (text === '') return;
      // Every row can reuse a long shared string or a high column number, so the expanded size is
      // limited.
      totalLength += text.length + Math.max(column - cells.length, 0);
      if (totalLength > LIMITS.sizeMib * 2 ** 20) throw createLimitError('sizeMib', { path });
      if (column > LIMITS.columnCount) throw createLimitError('columnCount', { path, line });
      while (cells.length < column) cells.push('');
      cells[column - 1] = text;
    };
    await this.archive.parse(part, {
      onOpenTag(name, attributes) {
        if (name === 'row') {
          [line, column, cells] = [Number(attributes.r) || line + 1, 0, []];
        } else if (name === 'c') {
          [cellAttributes, column] = [
            attributes,
            parseColumnNumber(attributes.r ?? '') || column + 1,
          ];
          cellText.flush();
        } else cellText.onOpenTag(name);
      },
      onText: (text) => cellText.onText(text),
      onCloseTag(name) {
        cellText.onCloseTag(name);
        if (name === 'c') finishCell();
        if (name === 'row' && !cells.every(isBlank)) sink.add({ line, cells });
      },
      isDone,
    });
  }

  /** A formula gives its cached result, or '' if it has none or has an error such as #N/A. */
  private formatCell(
    value: string,
    { t: type, s: styleIndex }: Record<string, string | undefined>,
  ): string {
    if (value === '' || type === 'e') return '';
    if (type === 'str' || type === 'inlineStr') return value;
    if (type === 'b') return value === '1' || value === 'true' ? 'TRUE' : 'FALSE';
    if (type === 's') {
      const text = this.sharedStrings[Number(value)];
      if (text === undefined) throw new Error('a cell references a missing shared string');
      return text;
    }
    const number = type === 'd' ? parseIsoDate(value, this.isDate1904) : Number(value);
    if (!Number.isFinite(number)) return value;
    const formatId = this.styleFormatIds[Number(styleIndex ?? 0)] ?? 0;
    if (!this.formatters.has(formatId)) {
      this.formatters.set(
        formatId,
        createNumberFormatter(formatId, this.formatCodes.get(formatId), this.isDate1904),
      );
    }
    return this.formatters.get(formatId)!(number);
  }

  private readSheetList(workbookPart: string, partsById: Map<string, string>): Promise<void> {
    const seenParts = new Set<string>();
    return this.archive.parse(workbookPart, {
      onOpenTag: (element, { name = '', state = 'visible', date1904, ...rest }) => {
        if (element === 'workbookPr') this.isDate1904 ||= date1904 === '1' || date1904 === 'true';
        if (element !== 'sheet') return;
        const part = partsById.get(
          Object.entries(rest).find(([key]) => key.endsWith(':id'))?.[1] ?? '',
        );
        if (part === undefined || seenParts.has(part.toLowerCase())) return;
        seenParts.add(part.toLowerCase());
        this.sheets.push({ name, isHidden: state !== 'visible', part });
      },
    });
  }

  private readSharedStrings(part: string): Promise<void> {
    const cellText = new CellText();
    return this.archive.parse(part, {
      onOpenTag: (name) => cellText.onOpenTag(name),
      onText: (text) => cellText.onText(text),
      onCloseTag: (name) => {
        cellText.onCloseTag(name);
        if (name === 'si') this.sharedStrings.push(cellText.flush());
      },
    });
  }

  /** Conditional formats and named styles use the same element names under other parents. */
  private readStyles(part: string): Promise<void> {
    let parentElement = '';
    return this.archive.parse(part, {
      onOpenTag: (name, { numFmtId = '0', formatCode }) => {
        if (name === 'numFmts' || name === 'cellXfs') parentElement = name;
        if (parentElement === 'numFmts' && name === 'numFmt')
          this.formatCodes.set(Number(numFmtId), formatCode);
        if (parentElement === 'cellXfs' && name === 'xf')
          this.styleFormatIds.push(Number(numFmtId));
      },
      onCloseTag: (name) => void (name === parentElement && (parentElement = '')),
    });
  }
}

/** Returns the 1-based column number in a cell reference such as `AB12`, or 0 if it has none. */
function parseColumnNumber(reference: string): number {
  let column = 0;
  for (let index = 0; reference.charCodeAt(index) > 0x40; index++) {
    column = column * 26 + (reference.charCodeAt(index) & 0x1f);
  }
  return column;
}
