import type { Entry } from '../lookup/index.ts';
import type { Key, Kinds, Normalize } from '../runtime/index.ts';
import { findColumn } from '../table/columns.ts';
import { toItem } from '../table/lines.ts';
import { Picker, withRawBytes } from '../table/picker.ts';
import type { Context } from './context.ts';
import { atRow } from './errors.ts';
import type { FileFlags } from './flags.ts';
import { openInput, readTable } from './input.ts';
import { type KeyColumns, takesFourBytes, toFourBytes } from './key-columns.ts';
import { reportAlternatives, reportNotes, Skips } from './skips.ts';

/** A file whose rows stream into a sender, so that it is never in memory. */
export interface EntryFile {
  readonly entries: AsyncIterable<Entry>;
  /** How many entries the whole file seems to hold, judging by the part read so far. */
  estimate(): number | undefined;
  skipped(): number;
  /** Whether there were rows, and all were skipped. */
  allSkipped(): boolean;
  onSkip(skip: { index: number; reason: string; kind?: string }): void;
  explain(error: unknown): unknown;
  report(): void;
  hint(): string | undefined;
}

export interface EntryOptions {
  readonly columns: string[];
  readonly label?: string | undefined;
  readonly method?: string;
  readonly normalize: Normalize | Kinds;
  /** With --match, the entries hold records. */
  readonly match?: KeyColumns['match'];
  /** For a second file of one command, which may be a bare list, or lack the label's column. */
  readonly lenient?: { readonly ignoredLabel?: string | undefined };
}

export async function openEntryFile(
  path: string,
  flags: FileFlags,
  options: EntryOptions,
  context: Context,
): Promise<EntryFile> {
  const { label, normalize, lenient } = options;
  const labels = label === undefined ? [] : [label];
  const input = await openInput(path, context);
  const wanted = { columns: [...options.columns, ...labels], normalize };
  const table = await readTable(input.name, input.chunks(), flags, wanted, context);
  const columns = lenient && table.format === 'list' && options.columns.length === 1 ? [] : options.columns;
  const ignored =
    lenient?.ignoredLabel !== undefined && columns.length === 0 && table.columns.length > 1
      ? [lenient.ignoredLabel]
      : [];
  const skips = new Skips();
  const picker = new Picker(table, {
    columns,
    match: options.match?.columns,
    others: [...labels, ...ignored],
    normalize,
    missing: flags.missing,
    onSkip: skips.add,
  });
  const labelAt = label === undefined ? undefined : findColumn(table, label);
  const rowOf = (position: number): number => picker.locate(position).number;
  const packed = takesFourBytes(options);
  let finished = false;

  async function* entries(): AsyncGenerator<Entry> {
    for await (const rows of picker.rows()) {
      for (const row of rows) {
        const cells = picker.itemOf(row);
        const key = (table.rawBytes ? withRawBytes(cells) : cells) as Key;
        const item = packed ? toFourBytes(key) : key;
        if (labelAt === undefined) yield item;
        else yield { item, label: table.rawBytes ? toItem(row.cells[labelAt]) : row.cells[labelAt] };
      }
    }
    finished = true;
  }

  return {
    entries: entries(),
    estimate() {
      if (finished) return picker.count;
      // A workbook is read whole before its first row.
      return input.size && table.format !== 'xlsx'
        ? (picker.count * input.size) / input.bytesRead
        : undefined;
    },
    skipped: () => skips.count,
    allSkipped: () => skips.count > 0 && skips.count === picker.count + picker.skipped,
    onSkip: ({ index, ...skip }) => skips.add({ row: rowOf(index), ...skip }),
    explain: (error) => atRow(error, input.name, rowOf),
    report() {
      reportNotes(table, picker.dataRows, context.reporter);
      if (picker.hasAlternatives()) reportAlternatives(flags.column ?? [], context.reporter);
      skips.report(input.name, context.reporter);
    },
    hint: () => picker.hint(normalize, { isBeforeQuery: true }),
  };
}
