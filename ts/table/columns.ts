import { is } from '../runtime/index.ts';
import { problem } from './reading.ts';
import type { Column, Table } from './types.ts';

const NAMES_LISTED = 20;

export const IS_COLUMN = is.either(is.string, is.integer(1, Number.MAX_SAFE_INTEGER));

/** "E-Mail ", "e_mail", "# email" and "email" are one name. */
export function foldName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/^#(?=.)|[\s\p{Cc}\p{Cf}_-]/gu, '');
}

/** Whether a row could be the header with these names. Numbers are positions, which any row has. */
export function holdsAll(cells: readonly string[], wanted: readonly Column[]): boolean {
  const names = wanted
    .map(String)
    .filter((name) => !/^\d+$/.test(name))
    .map(foldName);
  return names.length > 0 && names.every((name) => cells.some((cell) => foldName(cell) === name));
}

export function listColumns({ columns, hasHeader }: Table): string {
  if (columns.length === 0) return 'The file is empty';
  if (!hasHeader) return `It has no header, so its columns go by number, 1 to ${columns.length}`;
  const names = columns.slice(0, NAMES_LISTED).map((name) => JSON.stringify(name.slice(0, 40)));
  return `Its columns are ${names.join(', ')}${columns.length > NAMES_LISTED ? ', …' : ''}`;
}

/** The positions of the columns with this exact name, else this name in any case and spacing, else this number. */
export function findColumns(table: Table, wanted: Column): number[] {
  const { columns } = table;
  for (const fold of typeof wanted === 'string' ? [String, foldName] : []) {
    const folded = fold(String(wanted));
    const found = columns.flatMap((name, at) => (fold(name) === folded ? [at] : []));
    if (found.length > 0) return found;
  }
  if (/^[1-9]\d*$/.test(String(wanted)) && Number(wanted) <= columns.length) return [Number(wanted) - 1];
  throw problem(table.name, undefined, `there is no column "${wanted}". ${listColumns(table)}.`);
}

export function findColumn(table: Table, wanted: Column, otherChoice = ''): number {
  const found = findColumns(table, wanted);
  if (found.length === 1) return found[0];
  const numbers = found.slice(0, NAMES_LISTED).map((at) => at + 1);
  throw problem(
    table.name,
    undefined,
    `several columns are named "${wanted}". Choose one by number: ${numbers.join(' or ')}${otherChoice}.`,
  );
}
