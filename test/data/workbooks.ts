import { strToU8, zipSync } from 'fflate';

/**
 * Creates an xlsx file. `sheets` maps each name to the XML of its rows, and a name that starts with
 * a dot is hidden. `sharedStrings` is XML too. `extraParts` adds or replaces archive entries.
 */
export function createWorkbook(
  sheets: Record<string, string>,
  sharedStrings = '',
  extraParts = {},
): Buffer {
  const sheetNames = Object.keys(sheets);
  const mapSheets = (formatSheet) => sheetNames.map(formatSheet).join('');
  const namespaceUri = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
  const createRelationship = (kind, target, id = kind) =>
    `<Relationship Id="${id}" Type="${namespaceUri}/${kind}" Target="${target}"/>`;
  const parts = {
    '_rels/.rels': `<Relationships>${createRelationship('officeDocument', 'xl/workbook.xml')}</Relationships>`,
    'xl/workbook.xml': `<workbook xmlns:r="${namespaceUri}"><sheets>${mapSheets(
      (name, index) =>
        `<sheet name="${name}" state="${name.startsWith('.') ? 'hidden' : 'visible'}" sheetId="${index + 1}" r:id="s${index}"/>`,
    )}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${mapSheets((_, index) =>
      createRelationship('worksheet', `sheet${index}.xml`, `s${index}`),
    )}${createRelationship('sharedStrings', 'sharedStrings.xml')}${createRelationship('styles', '/xl/styles.xml')}</Relationships>`,
    'xl/sharedStrings.xml': `<sst>${sharedStrings}</sst>`,
    'xl/styles.xml': '<styleSheet/>',
    ...Object.fromEntries(
      sheetNames.map((name, index) => [
        `xl/sheet${index}.xml`,
        `<worksheet><sheetData>${sheets[name]}</sheetData></worksheet>`,
      ]),
    ),
    ...extraParts,
  };
  const files = Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]);
  return Buffer.from(zipSync(Object.fromEntries(files)));
}

/** Returns the XML of `rows` as inline strings, starting at A1. */
export function createRowsXml(rows: string[][]): string {
  const createCell = (text, columnIndex, rowNumber) =>
    `<c r="${'ABCDE'[columnIndex]}${rowNumber}" t="inlineStr"><is><t>${String(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</t></is></c>`;
  return rows
    .map(
      (cells, index) =>
        `<row>${cells.map((text, columnIndex) => createCell(text, columnIndex, index + 1)).join('')}</row>`,
    )
    .join('');
}
