import type { Kinds, Match, Normalize, RunOptions } from '../runtime/index.ts';
import { findColumns } from '../table/columns.ts';
import {
  type Selection,
  type SelectOptions,
  selectKeys,
  type Table,
  type TableRecord,
} from '../table/index.ts';
import type { Context } from './context.ts';
import { atRow } from './errors.ts';
import type { FileFlags, ResultFlags } from './flags.ts';
import { type Input, openInput, readTable } from './input.ts';
import type { KeyColumns } from './key-columns.ts';
import { reportAlternatives, reportNotes, Skips } from './skips.ts';

const CELLS_AT_ONCE = 1 << 20;
/** A file counts as nearly read once this much has shown no fault, and the rest is due within this time. */
const NEARLY_READ = { afterBytes: 1 << 20, withinMs: 3000 };

/** A file of which only keys and values are in memory. Rows that a result needs are read again. */
export interface OwnFile {
  readonly selection: Selection;
  /** With --match: the selection's keys, which are then records. */
  readonly records: Iterable<TableRecord> | undefined;
  /** Undefined where the file has no header. */
  readonly header: readonly string[] | undefined;
  readonly keyHeader: readonly string[] | undefined;
  /** Whether the file is a plain list, of which a part is written as a list too, unless its name says CSV. */
  readonly staysList: boolean;
  readonly width: number;
  readonly dataRows: number;
  /** The data rows without a list's comments. */
  readonly entries: number;
  /** What every call of the library on these keys takes. */
  readonly runOptions: RunOptions;
  /** The cells of the rows at these positions among the keys, which must ascend. A row comes once for each. */
  rowsAt(positions: readonly number[]): AsyncGenerator<string[][]>;
  /** Matches whose `index` counts data rows, skipped ones too. */
  byDataRow(matches: readonly Match[]): Match[];
  explain(error: unknown): unknown;
  /** Shows the skipped rows, and where nothing matched, the likely cause. */
  report(matched: number | undefined, normalize: Normalize | Kinds): void;
}

export interface OwnFileOptions extends SelectOptions {
  readonly needsRows: boolean;
  /** Called, again and again, while a large file is within seconds of its end. */
  readonly whenNearlyRead?: (() => void) | undefined;
}

async function* withProgress(
  input: Input,
  { reporter }: Context,
  whenNearlyRead: () => void,
): AsyncGenerator<Uint8Array> {
  const start = performance.now();
  for await (const chunk of input.chunks()) {
    const { bytesRead, size } = input;
    reporter.progress({ phase: 'reading the file', done: bytesRead, total: size, bytes: true });
    const remainingMs = (performance.now() - start) * ((size ?? Number.POSITIVE_INFINITY) / bytesRead - 1);
    if (bytesRead > NEARLY_READ.afterBytes && remainingMs < NEARLY_READ.withinMs) whenNearlyRead();
    yield chunk;
  }
}

/** A plain loop, since `Array.from` would take most of the time of printing a large result. */
function filledTo(width: number, cells: readonly string[]): string[] {
  const filled = new Array<string>(width);
  for (let at = 0; at < width; at++) filled[at] = cells[at] ?? '';
  return filled;
}

async function* rowsAt(table: Table, width: number, indexes: readonly number[]): AsyncGenerator<string[][]> {
  let next = 0;
  for await (const rows of table.rows([])) {
    const found: string[][] = [];
    for (const { index, cells } of rows) {
      for (; index === indexes[next]; next++) {
        found.push(filledTo(width, cells));
        if (found.length * width > CELLS_AT_ONCE) yield found.splice(0);
      }
    }
    yield found;
    if (next === indexes.length) return;
  }
}

export async function readOwnFile(
  path: string,
  flags: FileFlags & ResultFlags,
  { names, normalize, match }: KeyColumns,
  { needsRows, whenNearlyRead, ...values }: OwnFileOptions,
  context: Context,
): Promise<OwnFile> {
  const { reporter, signal } = context;
  const input = await openInput(path, context, { twice: needsRows });
  const columns = [...names, ...(values.values ?? []), ...(values.labels ?? [])];
  const wanted = { columns, normalize: match?.kinds ?? normalize };
  const typing = path === '-' && context.stdin().isTTY;
  // A workbook is loaded whole before its rows are read, so its bytes tell nothing about the time that remains.
  let isStreaming = false;
  const table = await readTable(
    input.name,
    typing ? input.chunks() : withProgress(input, context, () => isStreaming && whenNearlyRead?.()),
    flags,
    wanted,
    context,
  );
  isStreaming = table.format !== 'xlsx';
  const skips = new Skips();
  const options = { ...values, normalize: wanted.normalize, missing: flags.missing, onSkip: skips.add };
  const selection = await selectKeys(table, {
    ...options,
    ...(match ? { match: match.columns } : { columns: names }),
  });
  const { dataRows } = selection;
  reporter.endProgress();
  reportNotes(table, dataRows, reporter);
  if (selection.hasAlternatives) reportAlternatives(flags.column ?? [], reporter);

  const rowOf = (position: number): number => selection.locate(position).number;
  const header = table.hasHeader ? table.columns : undefined;
  return {
    selection,
    records: match && (selection.keys as Iterable<unknown> as Iterable<TableRecord>),
    header,
    keyHeader:
      header && (names.length > 0 ? names.map((name) => header[findColumns(table, name)[0]]) : header),
    staysList: table.format === 'list' && !/\.csv$/i.test(flags.out ?? ''),
    width: table.columns.length,
    dataRows,
    entries: dataRows - skips.notEntries,
    runOptions: {
      signal,
      country: flags.country,
      dateOrder: flags.dateOrder,
      // The library cannot know how many keys an iterable holds.
      onProgress: (step) =>
        reporter.progress(step.phase.startsWith('read') ? { ...step, total: selection.count } : step),
      onSkip: ({ index, ...skip }) => skips.add({ row: rowOf(index), ...skip }),
    },
    async *rowsAt(positions) {
      if (positions.length === 0) return;
      const again = await readTable(input.name, input.chunks(), flags, wanted, context);
      yield* rowsAt(
        again,
        table.columns.length,
        positions.map((position) => selection.locate(position).index),
      );
    },
    byDataRow: (matches) =>
      matches.map((match) => ({ ...match, index: selection.locate(match.index).index })),
    explain: (error) => atRow(error, input.name, rowOf),
    report(matched, used) {
      skips.report(input.name, reporter);
      const hint = matched === 0 ? selection.hint(used) : undefined;
      if (hint) reporter.warn(`Nothing matched. ${hint}`);
    },
  };
}
