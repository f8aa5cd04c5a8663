// Zip files and bare workbooks, for tests and benchmarks.
import { TextReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js/lib/zip-core-native.js';

export const TYPES = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

export async function zip(files: Record<string, string>): Promise<Uint8Array> {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
  for (const [path, text] of Object.entries(files)) await writer.add(path, new TextReader(text));
  return writer.close();
}

/** A workbook from the XML of its rows. Style n + 1 has the format `formats[n]`. */
export function sheetOf(
  rowsXml: string,
  { formats = [] as string[], strings = '', target = 'sheet.xml' } = {},
): Promise<Uint8Array> {
  const codes = formats.map(
    (code, at) => `<numFmt numFmtId="${164 + at}" formatCode='${code.replaceAll('<', '&lt;')}'/>`,
  );
  const styles = formats.map((_, at) => `<xf numFmtId="${164 + at}"/>`);
  return zip({
    'xl/workbook.xml': `<workbook xmlns:r="${TYPES}"><sheets><sheet name="Data" r:id="r"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="r" Type="${TYPES}/worksheet" Target="${target}"/></Relationships>`,
    'xl/sheet.xml': `<worksheet><sheetData>${rowsXml}</sheetData></worksheet>`,
    'xl/sharedStrings.xml': `<sst>${strings}</sst>`,
    'xl/styles.xml': `<styleSheet><numFmts>${codes.join('')}</numFmts><cellXfs><xf/>${styles.join('')}</cellXfs></styleSheet>`,
  });
}

export const textCell = (text: string): string => `<c t="inlineStr"><is><t>${text}</t></is></c>`;
