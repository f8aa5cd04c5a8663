// JSON Lines, or one JSON array, as a stream of rows. Numbers keep their digits as written, since an ID may
// be longer than a double holds.
import { type ParsedTokenInfo, Tokenizer, TokenParser, TokenType } from '@streamparser/json';
import { PsiError } from '../runtime/index.ts';
import { BETWEEN_VALUES, isFilled, lookAhead, MAX_ROW_CHARACTERS, problem } from './reading.ts';
import type { Reading, Row, RowBatches } from './types.ts';

const MAX_VALUE_CHARACTERS = 1 << 26;
const MAX_VALUE_TOKENS = 1 << 21;
const MAX_DEPTH = 1024;
const MAX_NAMES = 16_384;
/** A short row can still take 12 KB, if its one name is the thousandth. So few rows are made at a time. */
const CHARACTERS_A_BATCH = 1 << 14;

class DigitsAsWritten extends Tokenizer {
  protected override parseNumber(digits: string): number {
    return digits as unknown as number;
  }
}

/** Makes a row of each value at one depth: an object's cells go by name, and an array's by position. */
class RowBuilder {
  readonly rows: Row[] = [];
  /** The number that the next row gets: its line, or its place in the array. */
  next = 1;
  /** The row that is being read. */
  row: Row | undefined;
  /** The characters that were read since a row last ended. */
  characters = 0;
  #depth = 0;
  #tokens = 0;
  #filled = false;
  #isObject = false;
  /** In an object: undefined until the next cell's name is read. */
  #column: number | undefined;
  /** The text so far of a cell that is itself an object or an array. */
  #nested: string[] = [];
  #arrayEnded = false;

  constructor(
    private readonly reading: Reading,
    private readonly names: Map<string, number>,
    /** 1 in an array, 0 in JSON Lines. */
    private readonly rowDepth: number,
  ) {}

  fault(text: string): PsiError {
    return problem(this.reading.name, this.row?.number ?? this.next, text);
  }

  /** Takes tokens that are known to be in a valid order. */
  add({ token, value }: ParsedTokenInfo): void {
    const opens = token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET;
    const closes = token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET;
    const isMark = token === TokenType.COMMA || token === TokenType.COLON;
    if (closes) this.#depth--;
    const level = this.#depth - this.rowDepth;
    if (opens && ++this.#depth > MAX_DEPTH) throw this.fault('the JSON is nested over 1,024 levels deep.');
    if (++this.#tokens > MAX_VALUE_TOKENS) throw this.fault('the JSON value has over 2 million parts.');

    if (level < 0) {
      if (this.#arrayEnded)
        throw this.fault('more JSON follows the array. Write one value a line, or one array.');
      this.#arrayEnded = closes;
    } else if (level > 1 || (level === 1 && (opens || closes))) {
      this.#nested.push(token === TokenType.STRING ? JSON.stringify(value) : String(value));
      if (level === 1 && closes) this.#addCell(this.#nested.splice(0).join(''));
    } else if (level === 1 && !isMark) {
      if (this.#isObject && this.#column === undefined) this.#column = this.#columnOf(value as string);
      else this.#addCell(String(value ?? ''));
    } else if (!isMark) {
      if (!closes) this.#startRow(token === TokenType.LEFT_BRACE);
      if (!closes && !opens) this.#addCell(String(value ?? ''));
      if (!opens) this.#endRow();
    }
  }

  #startRow(isObject: boolean): void {
    this.row = { index: 0, number: this.next, cells: [] };
    this.#isObject = isObject;
    this.#filled = false;
  }

  #endRow(): void {
    if (this.#filled) this.rows.push(this.row as Row);
    this.row = undefined;
    this.next += this.rowDepth;
    this.#tokens = 0;
    this.characters = 0;
  }

  #columnOf(name: string): number {
    const known = this.names.get(name);
    if (known !== undefined) return known;
    if (this.names.size === MAX_NAMES) throw this.fault('the objects have more than 16,384 different names.');
    return this.names.set(name, this.names.size).size - 1;
  }

  #addCell(text: string): void {
    const { cells } = this.row as Row;
    const at = this.#column ?? cells.length;
    const earlier = cells[at];
    this.#column = undefined;
    this.#filled ||= isFilled(text);
    if (!earlier) {
      cells[at] = text;
    } else if (text !== '' && text !== earlier) {
      cells[at] = earlier + BETWEEN_VALUES + text;
      this.reading.note('An object has a name twice. Its cell holds both values.');
    }
  }
}

/** Whether text that starts with a bracket has a whole array on its first line, and more after that. */
function hasArrayLines(start: string): boolean {
  const text = start.trim();
  const end = text.indexOf('\n');
  return end > 0 && text.slice(0, end).trimEnd().endsWith(']') && text.slice(end).trimStart().startsWith('[');
}

export async function* readJson(
  text: AsyncGenerator<string>,
  reading: Reading,
  names: Map<string, number>,
): RowBatches {
  const { head, all } = await lookAhead(text, MAX_ROW_CHARACTERS);
  const start = head.join('');
  const isArray = start.trimStart().startsWith('[') && !hasArrayLines(start);
  const builder = new RowBuilder(reading, names, isArray ? 1 : 0);
  // Partial tokens make it join the pieces of a long string as it goes, each of which takes 8 bytes or more.
  const tokenizer = new DigitsAsWritten({ emitPartialTokens: true });
  // With no paths to keep, this parser only checks the order of the tokens.
  const grammar = new TokenParser({ paths: [], keepStack: false, separator: '' });
  grammar.onValue = (): void => undefined;
  tokenizer.onToken = (token): void => {
    if (token.partial) return;
    grammar.write(token);
    builder.add(token);
  };
  const writeLines = (piece: string): void => {
    for (const line of piece.split(/(?<=\n)/)) {
      tokenizer.write(line);
      if (line.endsWith('\n')) builder.next++;
    }
  };
  const checked = (step: () => void): Row[] => {
    try {
      step();
      return builder.rows.splice(0);
    } catch (error) {
      if (error instanceof PsiError) throw error;
      const what = isArray ? 'the array is not valid JSON here' : 'the line is not valid JSON';
      throw builder.fault(
        `${what}. Write one value a line, or one array, with no comments and no comma before a closing bracket.`,
      );
    }
  };

  for await (const chunk of all) {
    for (let from = 0, to = 0; from < chunk.length; from = to) {
      to = from + CHARACTERS_A_BATCH;
      // The two halves of a character stay together.
      if ((chunk.charCodeAt(to) & 0xfc00) === 0xdc00) to++;
      const piece = chunk.slice(from, to);
      builder.characters += piece.length;
      if (builder.characters > MAX_VALUE_CHARACTERS)
        throw builder.fault('the JSON value is over 64 million characters long.');
      yield checked(() => (isArray ? tokenizer.write(piece) : writeLines(piece)));
    }
  }
  yield checked(() => {
    tokenizer.end();
    grammar.end();
  });
}
