import type { PsiError } from '../runtime/index.ts';
import { type Decimal, type DecimalMark, parseDecimal, scale } from './decimal.ts';
import { problem } from './reading.ts';
import type { Table } from './types.ts';

const CURRENCY = /[$€£¥₹]/;

/** Reads one column of numbers exactly, as integers in units of its last decimal. */
export class ValueColumn {
  readonly name: string;
  readonly decimals: number;
  private readonly table: Table;
  private readonly assumePoint: boolean;
  private values = new BigInt64Array(1024);
  private count = 0;
  private mark: DecimalMark | undefined;
  private currency: string | undefined;
  /** Numbers such as 1,234, which wait for another row to show what the mark means. */
  private readonly undecided: { position: number; row: number; text: string }[] = [];

  constructor(
    table: Table,
    name: string,
    decimals: number,
    mark: DecimalMark | undefined,
    assumePoint: boolean,
  ) {
    this.table = table;
    this.name = name;
    this.decimals = decimals;
    this.mark = mark;
    this.assumePoint = assumePoint;
  }

  add(cell: string, row: number): void {
    if (this.count === this.values.length) {
      const larger = new BigInt64Array(2 * this.count);
      larger.set(this.values);
      this.values = larger;
    }
    const position = this.count++;
    const text = this.withoutCurrency(cell, row);
    const mark = this.markOf(text, row);
    if (mark) this.store(position, text, mark, row);
    else this.undecided.push({ position, row, text });
  }

  finish(): BigInt64Array {
    for (const { position, row, text } of this.undecided) {
      // Points that group thousands come with decimal commas, and so with semicolons between cells.
      const isPoint = this.assumePoint && text.includes('.') && !this.table.separator?.startsWith(';');
      const mark = this.mark ?? (isPoint ? '.' : undefined);
      if (!mark) {
        throw this.fault(
          row,
          'could have a decimal mark or a thousands mark, as 1,234 does. Set `decimalMark` to "." or ",".',
        );
      }
      this.store(position, text, mark, row);
    }
    return this.values.slice(0, this.count);
  }

  /** The mark under which to read a number, or undefined if that is still open. */
  private markOf(text: string, row: number): DecimalMark | undefined {
    if (!/[.,．，]/.test(text)) return '.';
    if (this.mark && !this.isTyped(text)) return this.mark;
    const withPoint = parseDecimal(text, '.');
    const withComma = parseDecimal(text, ',');
    if (!withPoint && !withComma) throw this.notNumber(row);
    if (withPoint && withComma) return this.isTyped(text) ? '.' : undefined;
    if (this.isTyped(text)) return withPoint ? '.' : ',';
    this.mark = withPoint ? '.' : ',';
    return this.mark;
  }

  /** Workbooks and JSON write their own numbers with a point, whatever their text cells do. */
  private isTyped(text: string): boolean {
    const { format } = this.table;
    return (format === 'xlsx' || format === 'jsonl') && /^-?\d+\.\d+(?:e[-+]?\d+)?$/i.test(text);
  }

  private withoutCurrency(cell: string, row: number): string {
    const currency = CURRENCY.exec(cell)?.[0];
    if (!currency) return cell;
    this.currency ??= currency;
    if (currency !== this.currency)
      throw this.fault(row, 'is in another currency than the rows above it. Convert it first.');
    return cell.replace(currency, ' ');
  }

  private store(position: number, text: string, mark: DecimalMark, row: number): void {
    const value = scale(this.parse(text, mark, row), this.decimals);
    if (value === undefined) {
      throw this.fault(
        row,
        `has more than ${this.decimals} decimals, and nothing is rounded. Raise \`decimals\`.`,
      );
    }
    if (value !== BigInt.asIntN(64, value))
      throw this.fault(row, 'does not fit in 64 bits. Use a larger unit, or lower `decimals`.');
    this.values[position] = value;
  }

  private parse(text: string, mark: DecimalMark, row: number): Decimal {
    const number = parseDecimal(text, mark);
    if (number) return number;
    if (!parseDecimal(text, mark === '.' ? ',' : '.')) throw this.notNumber(row);
    throw this.fault(
      row,
      `does not use the column's decimal mark, "${mark}". Write all its numbers in one way.`,
    );
  }

  private notNumber(row: number): PsiError {
    return this.fault(row, 'is not a number. Correct it, or remove the row.');
  }

  private fault(row: number, text: string): PsiError {
    return problem(this.table.name, row, `the value in column "${this.name}" ${text}`);
  }
}
