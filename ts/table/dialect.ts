// Guesses the separator and the quoting of delimited text from its start.
import { holdsAll } from './columns.ts';
import { parseRows, type Syntax } from './delimited.ts';
import { isFilled, SAMPLE_ROWS } from './reading.ts';
import type { Column } from './types.ts';

/** In order of preference: a file with semicolons often has commas too, as decimal marks. */
const SEPARATORS = ['\t', ';', ',', '|'];
/** No text holds this, so it stands in where a file has no quoting. */
const NO_QUOTE = '\x1e';
const SEPARATOR_LINE = /^"?sep=([^\n"])"?[,;\t]*\n/i;

export interface Dialect extends Syntax {
  /** The sample's rows that are not blank. */
  readonly rows: readonly string[][];
  /** The share of those rows that have the commonest number of cells, if that is above 1. */
  readonly evenness: number;
  /** Another separator that fits as well. */
  readonly rival?: string | undefined;
}

/** RFC 4180, unless the sample plainly follows one of the other habits of databases. */
function guessQuoting(sample: string, separator: string | undefined): Syntax {
  const lines = sample.split('\n', SAMPLE_ROWS).slice(0, -1).filter(isFilled);
  if (/^'.*'$/.test(lines[0] ?? '') && lines.every((line) => line.includes("'")))
    return { separator, quoteChar: "'" };
  const standard = { separator, quoteChar: '"' };
  const others = [
    ...(sample.includes('\\"') ? [{ ...standard, escapeChar: '\\' }] : []),
    ...(separator === '\t' && !lines[0]?.includes('"') ? [{ separator, quoteChar: NO_QUOTE }] : []),
  ];
  const fits = (syntax: Syntax): boolean => {
    const { faultyRow, firstRepaired } = parseRows(`${lines.join('\n')}\n`, syntax, true);
    return (faultyRow ?? firstRepaired) === undefined;
  };
  return others.length === 0 ? standard : ([standard, ...others].find(fits) ?? standard);
}

function trySeparator(sample: string, separator: string | undefined): Dialect {
  const syntax = guessQuoting(sample, separator);
  const rows = parseRows(sample, syntax, false)
    .rows.filter((cells) => cells.some(isFilled))
    .slice(0, SAMPLE_ROWS);
  const rowsOfWidth = new Map<number, number>();
  for (const { length } of rows) {
    if (length > 1) rowsOfWidth.set(length, (rowsOfWidth.get(length) ?? 0) + 1);
  }
  return { ...syntax, rows, evenness: Math.max(0, ...rowsOfWidth.values()) / (rows.length || 1) };
}

/** A space may follow every separator. The parser must then take it as part of it, to see a quote behind it. */
function withSpace(sample: string, dialect: Dialect): Dialect {
  if (sample.includes(`${dialect.separator} "`)) {
    const longer = trySeparator(sample, `${dialect.separator} `);
    if (longer.evenness >= Math.max(dialect.evenness, 0.5)) return longer;
  }
  const spaced = dialect.rows.every((cells) =>
    cells.slice(1).every((cell) => cell === '' || cell.startsWith(' ')),
  );
  return { ...dialect, spaced };
}

/** A comma that always has a space after it may be that of "Lovelace, Ada". */
function isProse({ spaced, separator = '' }: Dialect): boolean {
  return spaced === true && /[,;]/.test(separator);
}

export function declaredSeparator(sample: string): string | undefined {
  return SEPARATOR_LINE.exec(sample)?.[1];
}

/** The separator under which the wanted columns appear, or else the one that gives the evenest rows. */
export function guessDialect(
  sample: string,
  wanted: readonly Column[],
  given = declaredSeparator(sample),
): Dialect {
  if (given) return trySeparator(sample, given);
  const candidates = SEPARATORS.map((separator) => withSpace(sample, trySeparator(sample, separator)))
    .filter(({ evenness }) => evenness > 0)
    .sort((a, b) => b.evenness - a.evenness || Number(isProse(a)) - Number(isProse(b)));
  const headed = candidates.find(({ rows }) =>
    rows.some((cells) => cells.length > 1 && holdsAll(cells, wanted)),
  );
  if (headed) return headed;
  const single = trySeparator(sample, undefined);
  if (holdsAll(single.rows[0] ?? [], wanted)) return single;
  const best = candidates.find(({ rows, evenness }) => evenness >= 0.5 || rows[0]?.length !== 1);
  const equal = candidates.find(
    (other) => other !== best && other.evenness === best?.evenness && !isProse(other),
  );
  // A file with tabs or semicolons often has commas in every row, as decimal marks.
  const isDoubt = equal && (best?.separator === ',' || equal.separator !== ',');
  return best ? { ...best, rival: isDoubt ? equal.separator : undefined } : single;
}
