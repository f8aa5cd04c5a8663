// One side's keys: which of them are equal, and the way back to the positions and kinds that they came from.
import { bytesOf, type Run, type Source } from '../../runtime/index.ts';
import { forEachIndex } from '../loop.ts';
import { GrowingBytes } from './growing-bytes.ts';
import { type KeyBatch, lengthOf, type PackOptions, packKeys } from './pack.ts';
import { isKinds } from './rules.ts';

/** In place of a key's number or a position: there is none. */
export const NO_KEY = 0xffffffff;

export type PackedKeys = Omit<KeyBatch, 'entries'>;

/** Keeps a list of keys in some form, and numbers the distinct ones in order of first appearance. */
export interface KeyStore {
  add(batch: PackedKeys): void | Promise<void>;
  /** How many keys are distinct, and the number of each key that was added. */
  finish(): Promise<{ count: number; numbers: Uint32Array }>;
}

/** The keys that went into one store. The arrays have an element for each, repeats included, in input order. */
export interface IndexedList<Store> {
  readonly store: Store;
  /** Distinct keys. */
  readonly count: number;
  readonly numbers: Uint32Array;
  /** The input position that each key came from. They never descend. */
  readonly positions: Uint32Array;
  /** Each key's kind, by its place in the order of priority. Empty unless the list mixes kinds. */
  readonly kinds: Uint8Array;
}

export interface IndexOptions<T, Store> extends PackOptions<T> {
  /** Makes the store of a list. */
  newStore(): Store;
  /** One list for each kind, as a pairing needs. Otherwise all kinds share one, as in a lookup. */
  readonly listPerKind?: boolean;
  /** Runs after each batch with the numbers of inputs and of keys so far, and may throw at a limit. */
  onBatch?(inputs: number, keys: number): void;
}

/** An input that matched, by key `number` of list `list`. `by` is that key's kind, where there are kinds. */
export type MatchVisitor = (position: number, number: number, by: string | undefined, list: number) => void;

function keysOfKind(run: Run, { count, bytes, offsets, indexes, kinds }: KeyBatch, kind: number): PackedKeys {
  const chosen: number[] = [];
  for (let key = 0; key < count; key++) if (kinds?.[key] === kind) chosen.push(key);
  const ends = new Uint32Array(chosen.length + 1);
  for (const [at, key] of chosen.entries()) ends[at + 1] = ends[at] + offsets[key + 1] - offsets[key];
  const joined = run.secret(new Uint8Array(ends[chosen.length]));
  for (const [at, key] of chosen.entries()) {
    for (let from = offsets[key], to = ends[at]; to < ends[at + 1]; ) joined[to++] = bytes[from++];
  }
  const positions = Uint32Array.from(chosen, (key) => indexes[key]);
  return { count: chosen.length, bytes: joined, offsets: ends, indexes: positions };
}

export class KeyIndex<Store extends KeyStore = KeyStore> {
  private constructor(
    /** The kinds' names in order of priority, or undefined where the inputs are bare keys. */
    readonly kinds: readonly string[] | undefined,
    readonly lists: readonly IndexedList<Store>[],
    /** Inputs, skipped ones too. */
    readonly total: number,
    /** Inputs without a usable key. */
    readonly skipped: number,
  ) {}

  /** Reads, normalizes and numbers the keys of bare keys or of records. */
  static async read<T, Store extends KeyStore>(
    run: Run,
    source: Source<T>,
    options: IndexOptions<T, Store>,
  ): Promise<KeyIndex<Store>> {
    const kinds = isKinds(options.normalize) ? Object.keys(options.normalize) : undefined;
    const apart = options.listPerKind ? kinds : undefined;
    const growing = (apart ?? ['']).map(() => ({
      store: options.newStore(),
      positions: new GrowingBytes(run, 4 * (lengthOf(source) ?? 0)),
      kinds: new GrowingBytes(run, 0),
    }));
    const tally = { total: 0, skipped: 0 };
    let keys = 0;
    for await (const batch of packKeys(run, source, { ...options, tally })) {
      run.secret(batch.bytes);
      keys += batch.count;
      options.onBatch?.(tally.total, keys);
      for (const [number, list] of growing.entries()) {
        const part = apart ? keysOfKind(run, batch, number) : batch;
        list.positions.append(bytesOf(part.indexes));
        if (!apart && batch.kinds) list.kinds.append(batch.kinds);
        if (part.count > 0) await list.store.add(part);
      }
      if (apart) run.wipe(batch.bytes);
    }
    options.onBatch?.(tally.total, keys);

    const lists: IndexedList<Store>[] = [];
    for (const list of growing) {
      const { count, numbers } = await list.store.finish();
      const positions = new Uint32Array(list.positions.bytes.buffer, 0, numbers.length);
      lists.push({ store: list.store, count, numbers, positions, kinds: list.kinds.bytes });
    }
    return new KeyIndex(kinds, lists, tally.total, tally.skipped);
  }

  /** For each input position, the number of its first key in a list, or NO_KEY. */
  firstNumbers(list = 0): Uint32Array {
    const { numbers, positions } = this.lists[list];
    if (!this.kinds && this.skipped === 0) return numbers;
    const spread = new Uint32Array(this.total).fill(NO_KEY);
    for (let key = numbers.length - 1; key >= 0; key--) spread[positions[key]] = numbers[key];
    return spread;
  }

  /**
   * For each distinct key of a list, the position of the one input that has it, or NO_KEY if several do. Inputs that
   * `areAlike` count as the first of them.
   */
  owners(list = 0, areAlike?: (first: number, later: number) => boolean): Uint32Array {
    const { count, numbers, positions } = this.lists[list];
    const owners = new Uint32Array(count);
    for (let key = 0, seen = 0; key < numbers.length; key++) {
      const number = numbers[key];
      if (number === seen) owners[seen++] = positions[key];
      else if (owners[number] === NO_KEY || owners[number] === positions[key]) continue;
      else if (!areAlike?.(owners[number], positions[key])) owners[number] = NO_KEY;
    }
    return owners;
  }

  /** Visits each input that has a found key, in input order: once, by its first such key. */
  async forEachMatch(
    run: Run,
    isFound: (number: number, list: number) => boolean,
    visit: MatchVisitor,
  ): Promise<void> {
    const next = this.lists.map(() => 0);
    await forEachIndex(run, this.total, (position) => {
      let matched = false;
      for (let list = 0; list < this.lists.length; list++) {
        const { numbers, positions, kinds } = this.lists[list];
        for (; next[list] < positions.length && positions[next[list]] === position; next[list]++) {
          const key = next[list];
          if (matched || !isFound(numbers[key], list)) continue;
          matched = true;
          visit(position, numbers[key], this.kinds?.[kinds.length > 0 ? kinds[key] : list], list);
        }
      }
    });
  }
}
