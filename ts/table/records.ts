// From a row's cells to a record with several kinds of key.
import { findColumn, findColumns } from './columns.ts';
import { BETWEEN_VALUES, problem } from './reading.ts';
import type { Column, Table } from './types.ts';

/** For each kind, its keys. A key is a column, or a list of columns for the parts of a compound key. */
export type MatchColumns = Readonly<Record<string, readonly (Column | readonly Column[])[]>>;

/** For each kind, the row's keys. */
export type TableRecord = Record<string, (string | string[])[]>;

export function columnsOf(match: MatchColumns): string[] {
  return [...new Set(Object.values(match).flat(2).map(String))];
}

export class RecordLayout {
  /** The positions of all columns that hold a key or a part of one. */
  readonly columns: number[] = [];
  /** For each kind, its keys, as places in `columns`. */
  readonly kinds: { name: string; keys: number[][] }[];

  constructor(table: Table, match: MatchColumns) {
    const place = (at: number): number => {
      if (!this.columns.includes(at)) this.columns.push(at);
      return this.columns.indexOf(at);
    };
    this.kinds = Object.entries(match).map(([name, written]) => {
      const keys = written.flatMap((key) => {
        const parts = [key].flat();
        // Exports repeat a column's name for a second address or number.
        return parts.length === 1
          ? findColumns(table, parts[0]).map((at) => [place(at)])
          : [parts.map((part) => place(findColumn(table, part)))];
      });
      if (keys.length > 0 && keys.every(({ length }) => length > 0 && length === keys[0].length)) {
        return { name, keys };
      }
      throw problem(table.name, undefined, `give "${name}" one or more keys, each of as many columns.`);
    });
    if (this.kinds.length === 0) throw problem(table.name, undefined, '`match` names no kind of key.');
  }

  /** Takes the cells of `columns`. */
  recordOf(cells: readonly string[]): TableRecord {
    const record: TableRecord = {};
    for (const { name, keys } of this.kinds) {
      const found: TableRecord[string] = [];
      for (const places of keys) {
        if (places.every((place) => cells[place] === '')) continue;
        if (places.length > 1) found.push(places.map((place) => cells[place]));
        else if (!cells[places[0]].includes(BETWEEN_VALUES)) found.push(cells[places[0]]);
        else for (const value of cells[places[0]].split(BETWEEN_VALUES)) found.push(value);
      }
      record[name] = found;
    }
    return record;
  }
}
