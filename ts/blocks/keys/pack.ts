import {
  abortable,
  isBytes,
  keepLocal,
  PsiError,
  type Run,
  type RunOptions,
  type Source,
} from '../../runtime/index.ts';
import { JoinedKeys, KeyList, MappedList } from './key-list.ts';
import { loadRules, type NormalizeOptions } from './normalizers.ts';
import { type Kind, loadKinds, RecordWriter } from './records.ts';
import { BLANK, isKinds } from './rules.ts';
import { describeType, KeyWriter } from './writer.ts';

const BATCH_KEYS = 4096;
const BATCH_BYTES = 1 << 20;
const KEYS_BETWEEN_CLOCK_READS = 32;
const SLICE_MS = 4;

/** Encoded keys, back to back. The arrays are the caller's to keep. */
export interface KeyBatch<T = unknown> {
  readonly count: number;
  readonly bytes: Uint8Array;
  /** Key `i` is `bytes[offsets[i] .. offsets[i + 1]]`. */
  readonly offsets: Uint32Array;
  /** Each key's position in the input. A record's keys follow each other, in one batch. */
  readonly indexes: Uint32Array;
  /** For records: each key's kind, by its place in the order of priority. */
  readonly kinds?: Uint8Array;
  /** With `keyOf`: the entry that each key came from. Otherwise empty. */
  readonly entries: readonly T[];
}

/** How many positions were read, and how many of them gave no key. */
export interface KeyTally {
  total: number;
  skipped: number;
}

export interface PackOptions<T> extends NormalizeOptions {
  readonly onSkip?: RunOptions['onSkip'];
  /** What messages call the input. The default is `items`. */
  readonly name?: string;
  /** The most keys in a batch. Its last record may add more, and it also ends once it holds a megabyte. */
  readonly batchKeys?: number;
  /** Is added to as the input is read. */
  readonly tally?: KeyTally;
  /** Receives every entry as the caller gave it, skipped ones too, so that a position finds it. */
  readonly given?: T[];
  /** Finds the key or record in an entry that carries more, such as a label. */
  readonly keyOf?: (entry: T, index: number) => unknown;
}

/** Refuses anything that is not a list of keys, without reading from it. */
export function checkSource(source: unknown, name: string): void {
  const iterable =
    typeof source === 'object' &&
    source !== null &&
    (Symbol.iterator in source || Symbol.asyncIterator in source);
  if (iterable && !isBytes(source) && !(source instanceof String)) return;
  const single = typeof source === 'string' || isBytes(source);
  throw new PsiError(
    'INVALID_INPUT',
    `"${name}" must be an array or another iterable, but is ${describeType(source)}.${single ? ' Wrap a single item in a list: [item].' : ''}`,
  );
}

/** The number of entries, where a source tells it without being read. */
export function lengthOf(source: unknown): number | undefined {
  if (Array.isArray(source) || source instanceof KeyList || source instanceof MappedList)
    return source.length;
  return source instanceof Set ? source.size : undefined;
}

function doubled(words: Uint32Array): Uint32Array {
  const larger = new Uint32Array(2 * words.length);
  larger.set(words);
  return larger;
}

class Batcher<T> {
  private readonly writer: KeyWriter;
  private readonly options: PackOptions<T>;
  private readonly tally: KeyTally;
  private readonly limit: number;
  private readonly records: RecordWriter | undefined;
  private offsets: Uint32Array;
  private indexes: Uint32Array;
  private kinds: number[] = [];
  /** The keys that the normalizers refused in the record at hand. */
  private readonly refused: { reason: string; kind: string }[] = [];
  private entries: T[] = [];
  private deadline = performance.now() + SLICE_MS;
  position = 0;
  count = 0;

  constructor(writer: KeyWriter, options: PackOptions<T>, kinds?: readonly Kind[]) {
    this.writer = writer;
    this.options = options;
    this.tally = options.tally ?? { total: 0, skipped: 0 };
    this.limit = options.batchKeys ?? BATCH_KEYS;
    this.indexes = new Uint32Array(this.limit);
    this.offsets = new Uint32Array(this.limit + 1);
    this.records =
      kinds &&
      new RecordWriter(
        kinds,
        writer,
        {
          written: (kind) => this.noteRecordKey(kind),
          refused: (kind, reason) => this.refused.push({ reason, kind: kinds[kind].name }),
        },
        options.name ?? 'items',
      );
  }

  /** The most keys to offer at once. A normalizer may be slow, and the clock is not read among them. */
  get stride(): number {
    const room = this.limit - this.count;
    return this.writer.mayBeSlow ? Math.min(room, KEYS_BETWEEN_CLOCK_READS) : room;
  }

  get full(): boolean {
    return this.count >= this.limit || this.writer.length >= BATCH_BYTES;
  }

  /** Takes one entry. True means that the batch is full, or the event loop is due a turn. */
  add(entry: T): boolean {
    const { given, keyOf } = this.options;
    const index = this.position++;
    const before = this.count;
    this.tally.total++;
    given?.push(entry);
    const input = keyOf ? keyOf(entry, index) : entry;
    if (this.records) this.addRecord(this.records, input, index);
    else this.addKey(input, index);
    if (keyOf) for (let key = before; key < this.count; key++) this.entries.push(entry);
    return this.full || (index % KEYS_BETWEEN_CLOCK_READS === 0 && this.overdue());
  }

  private addKey(key: unknown, index: number): void {
    const refusal = this.writer.write(key);
    if (!refusal) {
      this.indexes[this.count++] = index;
      this.offsets[this.count] = this.writer.length;
    } else if (refusal.fatal) {
      const { name = 'items' } = this.options;
      throw new PsiError('INVALID_INPUT', `${name}[${index}] ${refusal.reason}.`, { index });
    } else {
      this.skip(index, refusal.reason);
    }
  }

  private addRecord(records: RecordWriter, record: unknown, index: number): void {
    const before = this.count;
    this.refused.length = 0;
    records.write(record, index);
    if (this.count === before) this.skip(index, this.refused[0]?.reason ?? BLANK.reason);
    else for (const refused of this.refused) this.options.onSkip?.({ index, ...refused });
  }

  private noteRecordKey(kind: number): void {
    if (this.count === this.indexes.length) {
      this.indexes = doubled(this.indexes);
      this.offsets = doubled(this.offsets);
    }
    this.kinds.push(kind);
    this.indexes[this.count++] = this.position - 1;
    this.offsets[this.count] = this.writer.length;
  }

  private skip(index: number, reason: string): void {
    this.tally.skipped++;
    this.options.onSkip?.({ index, reason });
  }

  /** Takes at once those leading keys that are their own encoding, and says how many. */
  addVerbatim(keys: JoinedKeys): number {
    const { offsets, length } = keys;
    const shift = this.writer.length - offsets[0];
    const taken = offsets[length] - offsets[0] > BATCH_BYTES ? 0 : this.writer.writeVerbatim(keys);
    for (let at = 1; at <= taken; at++) {
      this.indexes[this.count++] = this.position++;
      this.offsets[this.count] = offsets[at] + shift;
    }
    this.tally.total += taken;
    return taken;
  }

  async yieldIfDue(run: Run): Promise<void> {
    await run.yieldIfDue();
    this.deadline = performance.now() + SLICE_MS;
  }

  take(): KeyBatch<T> {
    const { count, entries } = this;
    this.count = 0;
    this.entries = [];
    return {
      count,
      bytes: this.writer.take(),
      offsets: this.offsets.slice(0, count + 1),
      indexes: this.indexes.slice(0, count),
      entries,
      ...(this.records && { kinds: Uint8Array.from(this.kinds.splice(0)) }),
    };
  }

  overdue(): boolean {
    return performance.now() > this.deadline;
  }
}

/** The `fill` functions feed the batcher until it asks for a pause, and say whether more may come. */
function fill<T>(batcher: Batcher<T>, iterator: Iterator<T>): boolean {
  for (let next = iterator.next(); !next.done; next = iterator.next()) {
    if (batcher.add(next.value)) return true;
  }
  return false;
}

function fillFromList<T>(batcher: Batcher<T>, list: KeyList): boolean {
  while (batcher.position < list.length) {
    const keys = list.stretch(batcher.position, batcher.stride);
    const rest = keys instanceof JoinedKeys ? keys.slice(batcher.addVerbatim(keys), keys.length) : keys;
    if (fill(batcher, rest[Symbol.iterator]() as Iterator<T>) || batcher.full || batcher.overdue())
      return true;
  }
  return false;
}

async function fillAsync<T>(
  batcher: Batcher<T>,
  iterator: AsyncIterator<T>,
  signal: AbortSignal,
): Promise<boolean> {
  for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
    if (signal.aborted || batcher.add(next.value)) return true;
  }
  return false;
}

/**
 * Validates, normalizes, encodes and packs keys, in input order, repeats included. No batch is empty.
 * Where `normalize` names kinds, each input is a record, and gives any number of keys.
 */
export async function* packKeys<T>(
  run: Run,
  source: Source<T>,
  options: PackOptions<T> = {},
): AsyncGenerator<KeyBatch<T>> {
  checkSource(source, options.name ?? 'items');
  const kinds = isKinds(options.normalize) ? await loadKinds(options.normalize, options) : undefined;
  const writer = new KeyWriter(kinds ? [] : await loadRules(options));
  const batcher = new Batcher(writer, options, kinds);
  const isPlain = !kinds && !options.given && !options.keyOf;
  const isSync = Symbol.iterator in source;
  const iterator = isSync ? source[Symbol.iterator]() : source[Symbol.asyncIterator]();
  let more = true;
  try {
    while (more) {
      await batcher.yieldIfDue(run);
      if (source instanceof KeyList && isPlain) more = fillFromList(batcher, source);
      else if (isSync) more = fill(batcher, iterator as Iterator<T>);
      else more = await abortable(fillAsync(batcher, iterator as AsyncIterator<T>, run.signal), run.signal);
      if (more ? batcher.full : batcher.count > 0) yield batcher.take();
    }
  } catch (error) {
    throw keepLocal(error);
  } finally {
    writer.wipe();
    // Not awaited, since a stalled source would hold the error back.
    if (more) Promise.resolve(iterator.return?.()).catch(() => undefined);
  }
}
