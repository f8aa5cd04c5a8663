// The visitor's rows through one run: their keys, which were skipped, which matched, and the downloads.
import {
  type Item,
  type Key,
  type Kinds,
  type Normalize,
  normalizeKey,
  PsiError,
  type RunOptions,
  type Stats,
} from 'veilset';
import {
  csvLine,
  inertCell,
  type Row,
  type RowSkip,
  type Selection,
  selectKeys,
  type TableRecord,
} from 'veilset/table';
import { count, quoted } from '../common/format.ts';
import { chosenKeys, describeKeys, isKinds, normalizeOf, titleOf, uses } from '../common/key-types.ts';
import type { Excerpt, Matching, RowReport } from '../common/model.ts';
import { checkUnchanged, openSource, type Source } from './source.ts';
import { Problem, withoutOptions } from './wording.ts';

const SHOWN_ROWS = 200;
/** Without it, Excel reads UTF-8 as the system's code page. */
const BYTE_ORDER_MARK = '\ufeff';

/** What the result adds to the visitor's matching rows. The names and cells may be the peer's text. */
export interface Found<Match extends { index: number; by?: string }> {
  matches: readonly Match[];
  names: readonly string[];
  cellsOf(match: Match): readonly Item[];
}

/** Some of the visitor's rows, each with a few cells more. */
interface Listing {
  names: string[];
  total: number;
  added(row: Row): string[] | undefined;
}

/** As many decimals as the first rows show, and at least those of money. The other side learns this number. */
function decimalsOf({ sample }: Source, positions: readonly number[]): number {
  const places = sample.flatMap(({ cells }) =>
    positions.map((at) => /[.,](\d+)\D*$/.exec(cells[at])?.[1].length ?? 0),
  );
  return Math.min(Math.max(2, ...places), 9);
}

export class OwnRows {
  readonly normalize: Normalize | Kinds;
  selection!: Selection<Key | TableRecord>;
  readonly #source: Source;
  readonly #matching: Matching;
  /** Why, by a row's number. */
  readonly #skips = new Map<number, string>();
  readonly #listings: { matches?: Listing; skips?: Listing } = {};
  /** How many keys are skipped, by the index of a row that has several. */
  readonly #lostKeys = new Map<number, number>();
  #skippedRows = 0;
  #notes: readonly string[] = [];

  private constructor(source: Source, matching: Matching) {
    this.normalize = normalizeOf(matching);
    this.#source = { ...source, options: { ...source.options, normalize: this.normalize } };
    this.#matching = matching;
  }

  /** Reads the whole list. Fails if it cannot give a single key, so that nobody takes that for "no match". */
  static async read(
    source: Source,
    matching: Matching,
    { labels = [], values = [], signal }: { labels?: string[]; values?: string[]; signal: AbortSignal },
  ): Promise<OwnRows> {
    const rules = matching.rules.filter((rule) => chosenKeys(rule).length > 0);
    if (rules.length === 0) throw new Problem('Choose the column to match by.');
    await checkUnchanged(source);
    const own = new OwnRows(source, matching);
    const table = await openSource(own.#source, signal);
    const options = {
      normalize: own.normalize,
      labels,
      values,
      decimals: decimalsOf(
        source,
        values.map((name) => table.columns.indexOf(name)),
      ),
      blankValues: 'zero' as const,
      onSkip: ({ row, reason, kind }: RowSkip) => own.#skip(row, reason, kind === undefined),
    };
    own.selection = await (matching.isRecords
      ? selectKeys(table, {
          ...options,
          match: Object.fromEntries(rules.map((rule) => [rule.kind, chosenKeys(rule)])),
        })
      : selectKeys(table, { ...options, columns: chosenKeys(rules[0])[0] }));
    own.#notes = table.notes;
    await own.#checkKeys(signal);
    return own;
  }

  /** What every call of the library takes for these rows. */
  get runOptions(): Pick<RunOptions, 'country' | 'dateOrder' | 'onSkip'> {
    const { country, dateOrder } = this.#matching;
    return {
      country,
      dateOrder,
      onSkip: ({ index, reason, kind }) =>
        this.#skip(this.selection.locate(index).number, reason, kind === undefined && this.#losesRow(index)),
    };
  }

  async report<Match extends { index: number; by?: string }>(
    stats: Stats,
    found?: Found<Match>,
  ): Promise<RowReport> {
    const { dataRows: rows, zeroed } = this.selection;
    if (this.#skippedRows === rows) throw this.#nothingUsable();
    const skips = this.#skips;
    this.#listings.skips = {
      names: ['Row', 'Skipped as'],
      total: skips.size,
      added: ({ number }) => (skips.has(number) ? [String(number), skips.get(number)!] : undefined),
    };
    this.#listings.matches = found && this.#listMatches(found);
    const hint = found?.matches.length === 0 ? this.selection.hint(this.normalize) : undefined;
    const blanks = zeroed > 0 ? `Blank numbers count as 0, and you have ${count(zeroed)}.` : '';
    return {
      rows,
      skippedRows: this.#skippedRows,
      skips: await this.#excerpt(this.#listings.skips),
      matches: this.#listings.matches && (await this.#excerpt(this.#listings.matches)),
      notes: [...this.#notes, hint ?? '', blanks].map(withoutOptions).filter(Boolean),
      stats,
    };
  }

  /** A file that opens in the spreadsheet which saved the visitor's own. A plain list stays a list. */
  async download(which: 'matches' | 'skips'): Promise<File> {
    const listing = this.#listings[which]!;
    const table = await openSource(this.#source);
    await table.close();
    const isList = table.format === 'list' && listing.names.length === 0;
    // Where the list has no separator of its own, Excel expects the one that goes with the decimal mark.
    const local = (1.5).toLocaleString().includes(',') ? ';' : ',';
    const separator = (this.#source.file && table.separator) || local;
    const line = (cells: readonly string[]): string =>
      isList ? `${cells[0]}\n` : csvLine(cells, { separator });
    const parts = [BYTE_ORDER_MARK];
    if (table.hasHeader || listing.names.length > 0) parts.push(line([...table.header, ...listing.names]));
    for await (const rows of this.#rowsOf(listing)) parts.push(rows.map(line).join(''));
    const stem = this.#source.file?.name.replace(/\.\w+(?:\.gz)?$/, '') ?? 'list';
    // Excel asks for the separator of a .txt file, and never splits a .csv file at tabs.
    const extension = isList || separator === '\t' ? 'txt' : 'csv';
    return new File(parts, `${stem}-${which === 'skips' ? 'skipped' : 'matches'}.${extension}`);
  }

  /** Names the visitor's row, where the library names a position. */
  locateError(error: unknown): unknown {
    if (!(error instanceof PsiError) || error.index === undefined) return error;
    const fault = withoutOptions(error.message.replace(/^\S+\[\d+\]\S*/, 'A cell'));
    return new Problem(`Row ${this.selection.locate(error.index).number}: ${fault}`);
  }

  #skip(row: number, reason: string, isWhole: boolean): void {
    if (isWhole) this.#skippedRows++;
    this.#skips.set(row, isWhole ? reason : `${reason} (the rest of the row was used)`);
  }

  /** Whether a skipped key was the last of its row. One cell may hold several, which then stand side by side. */
  #losesRow(position: number): boolean {
    const { count: keys, locate } = this.selection;
    const { index } = locate(position);
    let [first, end] = [position, position + 1];
    while (first > 0 && locate(first - 1).index === index) first--;
    while (end < keys && locate(end).index === index) end++;
    if (end - first === 1) return true;
    this.#lostKeys.set(index, (this.#lostKeys.get(index) ?? 0) + 1);
    return this.#lostKeys.get(index) === end - first;
  }

  /** Finds the visitor's own mistakes before the other side is involved. */
  async #checkKeys(signal: AbortSignal): Promise<void> {
    const { rules, country, dateOrder } = this.#matching;
    const mayBeAmbiguous = uses(this.#matching, 'date') && !dateOrder;
    let hasKey = false;
    let position = 0;
    for (const item of this.selection.keys) {
      if (signal.aborted) throw new Problem('Cancelled.');
      for (const { kind, normalize } of rules) {
        for (const key of isKinds(this.normalize) ? ((item as TableRecord)[kind] ?? []) : [item as Key]) {
          const usable = await normalizeKey(key, normalize, { country, dateOrder }).catch(
            ({ message }: Error) => {
              throw new Problem(`Row ${this.selection.locate(position).number}: ${withoutOptions(message)}`);
            },
          );
          hasKey ||= usable !== null;
        }
      }
      if (hasKey && !mayBeAmbiguous) return;
      // Lets a cancellation in.
      if (++position % 4096 === 0) await new Promise((resolve) => setTimeout(resolve));
    }
    if (!hasKey) throw this.#nothingUsable();
  }

  #nothingUsable(): Problem {
    const columns = [...new Set(this.#matching.rules.flatMap(chosenKeys).flat())];
    const needsCountry = uses(this.#matching, 'phone') && !this.#matching.country;
    const advice = needsCountry ? 'the country of your phone numbers, or another column' : 'another column';
    return new Problem(
      `No row has a usable ${describeKeys(this.normalize)} in ${quoted(columns)}, so nothing was compared. Choose ${advice}.`,
    );
  }

  #listMatches<Match extends { index: number; by?: string }>({
    matches,
    names,
    cellsOf,
  }: Found<Match>): Listing {
    const byRow: Match[] = new Array(this.selection.dataRows);
    let total = 0;
    for (const match of matches) {
      const { index } = this.selection.locate(match.index);
      if (!byRow[index]) total++;
      byRow[index] ??= match;
    }
    const { rules } = this.#matching;
    const titles = new Map(rules.map(({ kind, normalize }) => [kind, titleOf(normalize)]));
    const showsKind = rules.length > 1;
    return {
      names: [...names.map(inertCell), ...(showsKind ? ['Matched by'] : [])],
      total,
      added({ index }) {
        const match = byRow[index];
        return match && [...cellsOf(match).map(inertCell), ...(showsKind ? [titles.get(match.by!)!] : [])];
      },
    };
  }

  async *#rowsOf({ added }: Listing): AsyncGenerator<string[][]> {
    const table = await openSource(this.#source);
    try {
      for await (const rows of table.rows()) {
        yield rows.flatMap((row) => {
          const more = added(row);
          return more ? [[...row.cells, ...more]] : [];
        });
      }
    } finally {
      await table.close();
    }
  }

  async #excerpt(listing: Listing): Promise<Excerpt> {
    const { names, total } = listing;
    const rows: string[][] = [];
    if (total === 0) return { header: [], rows, total };
    for await (const batch of this.#rowsOf(listing)) {
      if (rows.push(...batch.slice(0, SHOWN_ROWS - rows.length)) === Math.min(total, SHOWN_ROWS)) break;
    }
    const table = await openSource(this.#source);
    await table.close();
    return { header: [...table.columns, ...names], rows, total };
  }
}
