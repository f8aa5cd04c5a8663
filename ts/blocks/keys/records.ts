// Finds a record's keys. Each is encoded behind its kind's name, so keys of different kinds never match.
import { type Item, isBytes, type Kinds, PsiError } from '../../runtime/index.ts';
import { loadRules, type NormalizeOptions, type Rules } from './normalizers.ts';
import { BLANK, listKinds, type Refusal } from './rules.ts';
import { describeType, type KeyWriter } from './writer.ts';

export interface Kind {
  readonly name: string;
  /** One for each part. */
  readonly rules: Rules;
}

/** Where the keys of a record go. A kind's number is its place in the order of priority. */
export interface RecordSink {
  written(kind: number): void;
  refused(kind: number, reason: string): void;
}

export function loadKinds(kinds: Kinds, options: NormalizeOptions): Promise<Kind[]> {
  return Promise.all(
    listKinds(kinds).map(async ([name, normalize]) => ({
      name,
      rules: await loadRules({ ...options, normalize }),
    })),
  );
}

const isItem = (value: unknown): value is Item => typeof value === 'string' || isBytes(value);

/** An empty item is nothing under any normalizer, or all records without such a key would match. */
function isNothing(value: unknown): boolean {
  return value === undefined || value === null || (isItem(value) && value.length === 0);
}

const looseName = (name: string): string => name.toLowerCase().replace(/[ _.-]|s$/g, '');

export class RecordWriter {
  readonly #kinds: readonly Kind[];
  readonly #writer: KeyWriter;
  readonly #sink: RecordSink;
  /** What messages call the input. */
  readonly #input: string;
  readonly #otherFields = new Set<string>();
  #index = 0;

  constructor(kinds: readonly Kind[], writer: KeyWriter, sink: RecordSink, input: string) {
    this.#kinds = kinds;
    this.#writer = writer;
    this.#sink = sink;
    this.#input = input;
  }

  /** Writes the keys in order of priority. Fields that are no kind are ignored. */
  write(record: unknown, index: number): void {
    this.#index = index;
    if (typeof record !== 'object' || record === null || Array.isArray(record) || isBytes(record)) {
      const fields = this.#kinds.map(({ name }) => name).join(', ');
      throw this.#fault('', `is ${describeType(record)}, but must be a record: { ${fields} }`);
    }
    let complete = true;
    for (let number = 0; number < this.#kinds.length; number++) {
      const value = (record as Record<string, unknown>)[this.#kinds[number].name];
      if (value === undefined) complete = false;
      else this.#writeField(value, number);
    }
    if (!complete) this.#checkSpelling(record);
  }

  #writeField(value: unknown, number: number): void {
    const { name, rules } = this.#kinds[number];
    const isList = Array.isArray(value) && (rules.length === 1 || value.some(Array.isArray));
    for (const key of isList ? value : [value]) {
      if (isNothing(key)) continue;
      const parts = this.#partsOf(key, name, rules.length);
      if (parts.every(isNothing)) continue;
      const refusal: Refusal | undefined = parts.some(isNothing)
        ? BLANK
        : this.#writer.writeOfKind(name, parts as Item[], rules);
      if (!refusal) this.#sink.written(number);
      else if (refusal.fatal) throw this.#fault(`.${name}`, refusal.reason);
      else if (refusal !== BLANK) this.#sink.refused(number, refusal.reason);
      else if (parts.length > 1) this.#sink.refused(number, 'a blank part');
    }
  }

  #partsOf(key: unknown, name: string, count: number): readonly unknown[] {
    if (count === 1) {
      if (isItem(key)) return [key];
      const advice = Array.isArray(key)
        ? 'For a compound key, give its kind one normalizer for each part'
        : 'A key is a string or a Uint8Array';
      throw this.#fault(`.${name}`, `holds ${describeType(key)} where a key belongs. ${advice}`);
    }
    if (!Array.isArray(key) || (key.length !== count && key.length > 0)) {
      const found = Array.isArray(key) ? `a list of ${key.length}` : describeType(key);
      throw this.#fault(
        `.${name}`,
        `holds ${found}, but its keys have ${count} parts. Give each key as a list of ${count} items`,
      );
    }
    const wrong = key.find((part) => !isItem(part) && !isNothing(part));
    if (wrong === undefined) return key;
    throw this.#fault(
      `.${name}`,
      `has a part that is ${describeType(wrong)}. A part is a string or a Uint8Array`,
    );
  }

  /** A field `Emails` beside no field `email` is a mistake, which would otherwise lose its keys unseen. */
  #checkSpelling(record: object): void {
    for (const field in record) {
      if (this.#otherFields.has(field)) continue;
      const alike = this.#kinds.filter(({ name }) => looseName(name) === looseName(field));
      if (alike.length === 0 || alike.some(({ name }) => name === field)) this.#otherFields.add(field);
      else if (!(alike[0].name in record)) {
        throw this.#fault(`.${field}`, `is not a kind of key. Call the field "${alike[0].name}"`);
      }
    }
  }

  #fault(field: string, text: string): PsiError {
    const index = this.#index;
    return new PsiError('INVALID_INPUT', `${this.#input}[${index}]${field} ${text}.`, { index });
  }
}
