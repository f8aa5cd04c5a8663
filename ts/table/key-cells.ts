// What a cell in a key's column holds: no key, one, or several. In a list, the cell is a whole line.
import { HASH_AND_COUNT, MAX_ITEM_BYTES } from '../blocks/keys/index.ts';
import type { Normalizer } from '../runtime/index.ts';
import { addNote, BETWEEN_VALUES, isFilled, problem } from './reading.ts';
import { COMMENT_LINE, HOSTS_LINE } from './shapes.ts';
import type { Row, Table } from './types.ts';

export const BLANK = 'blank';
const MISSING = 'a mark for a missing value';
const COMMENT = 'a comment';
const OWN_NAME = "a hosts file's name for the machine itself";
/** Reasons to skip a line that was never meant as an entry of its list. */
export const NOT_ENTRIES: readonly string[] = [COMMENT, OWN_NAME];

/**
 * What databases, pandas, R, SAS, spreadsheets and public registers write for nothing. Case counts, since
 * Null, Nan and Na are people's names.
 */
const MISSING_MARKS: readonly string[] = [
  ...[
    'NULL',
    'null',
    '(null)',
    '(NULL)',
    '<null>',
    '<NULL>',
    '[NULL]',
    '\\N',
    'nil',
    'NIL',
    '<nil>',
    'undefined',
  ],
  ...[
    'NaN',
    'nan',
    'NAN',
    '-nan',
    '-NaN',
    'NaT',
    'None',
    'none',
    'NONE',
    '(none)',
    '<NA>',
    '#NA',
    '[]',
    '{}',
  ],
  ...['NA', 'N/A', 'n/a', 'N.A.', 'n.a.', '-0-', '-', '--', '–', '—', '.', '?', '(blank)', '(not set)'],
  ...['unknown', 'Unknown', 'UNKNOWN'],
];

const ROUNDED_ID = /^\s*\d(?:[.,]\d+)?E\+\d{2,3}\s*$/i;
const ERROR_CELL = /^#(?:N\/A|NULL!|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|NV|WERT!)$/;

/** A key under `text` may start with #, so there a comment needs a space or a rule after its mark. */
const SPACED_COMMENT = /^\s*(?:[#;!]|\/\/)(?:[\s#;!=*-]|$)/;
const OWN_HOST = /^(?:localhost\d?(?:\.localdomain\d?)?|local|broadcasthost|ip6-[a-z]+|0\.0\.0\.0)$/i;
const ADBLOCK_RULE = /^\|\|([^\s^/*]+)\^$/;

const BETWEEN_ADDRESSES = /(?<=@[^\s@,;|]{1,255}) ?(?:[,;|\n]|\/ | (?=[^\s@<(]+@))\s*/;
/** After fewer digits, or before fewer, a comma or a semicolon starts an extension. */
const BETWEEN_PHONES = /\s?(?:[,;|\n]|\/ ?(?=\+))\s*(?=[+(]{0,2}(?:\d[ ()./-]{0,3}){7})/;

/** Spellings that the normalizer keeps apart, and a sister of it joins. */
const CAUTIONS: Partial<Record<Normalizer, readonly [RegExp, string]>> = {
  email: [
    // It looks for the rare part first, and only then back to the @, which halves its time on plain addresses.
    /(?:[@.]xn--|[\xc0-\u1fff\u3040-\ud7ff])(?<=@[\w.-]{0,255}.)/i,
    'Some addresses have an international domain, which has two spellings. With the normalizer "email-idn" on both sides, either matches.',
  ],
  phone: [
    /^\W{0,2}(?:\+|00) ?5[45]/,
    'Mobile numbers of Argentina and Brazil are written with and without a 9. With the normalizer "phone-latam" on both sides, either matches.',
  ],
};

function startsWithLetter(cell: string): boolean {
  const lower = cell.charCodeAt(0) | 0x20;
  return lower >= 0x61 && lower <= 0x7a;
}

function before(mark: RegExp, line: string): string {
  const at = line.search(mark);
  return at < 0 ? line : line.slice(0, at).trimEnd();
}

/** The names on a line of a hosts file or a block list. */
function domainsOn(line: string): string[] {
  // Adblock's example.com##.ad hides a part of a page, and does not list the domain.
  const entry = before(/(?<![#@?$])#(?![#@?$])|\s[#;]/, line).trim();
  if (!HOSTS_LINE.test(entry)) return [ADBLOCK_RULE.exec(entry)?.[1] ?? entry];
  return entry.split(/\s+/).filter((name, at) => at > 0 && !OWN_HOST.test(name));
}

/** The strings and numbers of a flat JSON array, which arrives as its text. */
function elementsOf(cell: string): string[] | undefined {
  const elements = cell.slice(1, -1).match(/"(?:[^"\\]|\\.)*"|[^,]+/g) ?? [];
  if (!cell.endsWith(']') || !elements.every((element) => /^(?:".*"|-?\d+|null)$/s.test(element)))
    return undefined;
  try {
    return elements.map((element) => (element.startsWith('"') ? JSON.parse(element) : element));
  } catch {
    return undefined;
  }
}

export class MissingMarks {
  readonly #marks: ReadonlySet<string>;
  readonly #longest: number;

  constructor(marks = MISSING_MARKS) {
    this.#marks = new Set(marks.map((mark) => mark.trim()));
    this.#longest = Math.max(0, ...marks.map(({ length }) => length));
  }

  has(cell: string): boolean {
    const text = cell.trim();
    return text.length <= this.#longest && this.#marks.has(text);
  }
}

/** Reads the cells of one column, for keys that are meant for one normalizer. */
export class KeyCells {
  readonly #table: Table;
  /** The normalizer without its variant: `email` for `email-idn`. */
  readonly #family: string;
  readonly #missing: MissingMarks;
  readonly #isList: boolean;
  /** A plain list under `none` keeps every line, whatever it looks like. */
  readonly #isExact: boolean;
  /** The column's name, where a row of the file gives it. */
  readonly #header: string | undefined;
  #caution: readonly [RegExp, string] | undefined;
  /** For lists of free text: whether the first line was a comment, which shows that the list has them. */
  #hasComments: boolean | undefined;

  constructor(
    table: Table,
    readonly at: number,
    normalizer: Normalizer | undefined,
    missing: MissingMarks,
  ) {
    this.#table = table;
    this.#family = normalizer?.split('-')[0] ?? 'text';
    this.#missing = missing;
    this.#isList = table.format === 'list';
    this.#isExact = this.#isList && normalizer === 'none';
    this.#header = table.hasHeader && ['csv', 'xlsx'].includes(table.format) ? table.columns[at] : undefined;
    this.#caution = normalizer && CAUTIONS[normalizer];
  }

  /** Why the row's cell holds no key, if so. Refuses a file that has lost an ID's digits. */
  refusal(row: Row): string | undefined {
    const cell = row.cells[this.at];
    if (cell.length > MAX_ITEM_BYTES) {
      throw problem(
        this.#table.name,
        row.number,
        'the key is longer than 65,535 bytes. Shorten it, or hash it first on both sides.',
      );
    }
    if (this.#isExact) return undefined;
    if (!isFilled(cell)) return BLANK;
    if (this.#missing.has(cell)) return MISSING;
    if (cell === this.#header && this.#repeatsHeader(row)) return 'the header again';
    if (cell.charCodeAt(0) === 0x23 && ERROR_CELL.test(cell)) return 'a spreadsheet error';
    if (this.#isList && this.#isComment(cell)) return COMMENT;
    // No number starts with a letter.
    if (startsWithLetter(cell) || !ROUNDED_ID.test(cell)) return undefined;
    throw problem(
      this.#table.name,
      row.number,
      `a spreadsheet has rounded the ID in column "${this.#table.columns[this.at]}" to scientific notation, as in 1.23E+15, and its digits are lost. Export the column again as text.`,
    );
  }

  /** The keys in a cell that has no refusal, or undefined where the cell is itself the one key. */
  keysIn(cell: string): string[] | undefined {
    if (this.#isExact) return undefined;
    if (this.#caution?.[0].test(cell)) {
      addNote(this.#table, this.#caution[1]);
      this.#caution = undefined;
    }
    if (this.#isList && this.#family === 'domain') return domainsOn(cell);
    const entry = this.#isList ? this.#withoutRemarks(cell) : cell;
    const values = this.#valuesIn(entry)?.filter((value) => isFilled(value) && !this.#missing.has(value));
    return values ?? (entry === cell ? undefined : [entry]);
  }

  /** Why a cell for which `keysIn` found nothing is skipped. */
  get whyEmpty(): string {
    return this.#isList && this.#family === 'domain' ? OWN_NAME : MISSING;
  }

  #repeatsHeader({ cells }: Row): boolean {
    const { columns } = this.#table;
    return columns.length > 1 && columns.slice(0, 3).every((name, at) => cells[at]?.trim() === name);
  }

  #isComment(line: string): boolean {
    if (this.#family !== 'text' && this.#family !== 'name') return COMMENT_LINE.test(line);
    this.#hasComments ??= SPACED_COMMENT.test(line);
    return this.#hasComments && SPACED_COMMENT.test(line);
  }

  #withoutRemarks(line: string): string {
    const family = this.#family;
    if (family === 'text' || family === 'name') {
      const entry = this.#hasComments ? before(/\s[#;]\s/, line) : line;
      if (entry !== line)
        addNote(this.#table, 'What follows " # " or " ; " on a line is taken as a comment.');
      return entry;
    }
    // A display name may hold a #, as in Team #1.
    const entry = line.includes('#') ? before(family === 'email' ? /\s#\s/ : /\s#/, line) : line;
    const hash = family === 'hex' || family === 'digest' ? HASH_AND_COUNT.exec(entry)?.[1] : undefined;
    if (hash) addNote(this.#table, 'The lines are read as HASH:COUNT, and only the hash is the key.');
    return hash ?? entry;
  }

  #valuesIn(cell: string): string[] | undefined {
    if (!this.#isList && cell.includes(BETWEEN_VALUES)) return cell.split(BETWEEN_VALUES);
    if (this.#table.format === 'jsonl' && cell.startsWith('[')) return elementsOf(cell);
    if (this.#family === 'phone') return BETWEEN_PHONES.test(cell) ? cell.split(BETWEEN_PHONES) : undefined;
    const hasTwo = this.#family === 'email' && cell.includes('@', cell.indexOf('@') + 1);
    return hasTwo ? cell.split(BETWEEN_ADDRESSES) : undefined;
  }
}
