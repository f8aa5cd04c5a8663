import {
  copyInput,
  EncodedKeys,
  KeyIndex,
  lengthOf,
  type PackedKeys,
  type PackOptions,
} from '../../blocks/keys/index.ts';
import {
  concatBytes,
  PsiError,
  type Run,
  type RunOptions,
  randomBytes,
  type Source,
} from '../../runtime/index.ts';
import { MAX_QUERY_ITEMS } from '../protocol.ts';

const DUMMY_BYTES = 32;
/** A page can draw between batches. Before V8 has optimised the loop, this many take 2 ms. */
const BATCH_KEYS = 512;

function checkCount(count: number): void {
  if (count <= MAX_QUERY_ITEMS) return;
  throw new PsiError(
    'LIMIT',
    `A query holds at most ${MAX_QUERY_ITEMS} items. Split it, or use veilset/pair.`,
  );
}

/** A query's distinct keys, and the way back to the caller's items or records. */
export class QueryKeys {
  private constructor(
    readonly index: KeyIndex<EncodedKeys>,
    /** Every input as the caller gave it. */
    readonly given: readonly unknown[],
    /** Every input as it was when read, since a stream may reuse its buffers. */
    private readonly originals: readonly unknown[],
    /** The inputs that `onSkip` has heard of. */
    private readonly reported: ReadonlySet<number>,
  ) {}

  static async read(run: Run, items: Source<unknown>, options: PackOptions<unknown>): Promise<QueryKeys> {
    checkCount(lengthOf(items) ?? 0);
    const given: unknown[] = [];
    const copies: unknown[] = [];
    const reported = new Set<number>();
    const streamed = !Array.isArray(items);
    const keep = (input: unknown): unknown => {
      copies.push(copyInput(run, input));
      return input;
    };
    const index = await KeyIndex.read(run, items, {
      ...options,
      given,
      batchKeys: BATCH_KEYS,
      keyOf: streamed ? keep : undefined,
      newStore: () => new EncodedKeys(),
      onBatch: (inputs, keys) => checkCount(Math.max(inputs, keys)),
      onSkip(skip) {
        reported.add(skip.index);
        options.onSkip?.(skip);
      },
    });
    return new QueryKeys(index, given, streamed ? copies : given, reported);
  }

  /** The same inputs under other normalizers. One that was skipped before is not reported again. */
  async reread(run: Run, options: PackOptions<unknown>): Promise<QueryKeys> {
    const onSkip: RunOptions['onSkip'] = (skip) => {
      if (!this.reported.has(skip.index)) options.onSkip?.(skip);
    };
    const { index, originals, reported } = await QueryKeys.read(run, this.originals, { ...options, onSkip });
    return new QueryKeys(index, this.given, originals, reported);
  }

  get count(): number {
    return this.index.lists[0].count;
  }

  /** Packs keys `start` to `end`. Past the real ones come fresh random dummies. */
  batch(run: Run, start: number, end: number, numbers?: readonly number[]): PackedKeys {
    const { encodings, firstPositions } = this.index.lists[0].store;
    const pick = <T>(all: readonly T[]): T[] =>
      numbers?.slice(start, end).map((key) => all[key]) ?? all.slice(start, end);
    const real = pick(encodings);
    const count = end - start;
    const offsets = new Uint32Array(count + 1);
    for (let i = 0; i < count; i++) offsets[i + 1] = offsets[i] + (real[i]?.length ?? DUMMY_BYTES);
    const bytes = run.secret(concatBytes([...real, randomBytes((count - real.length) * DUMMY_BYTES)]));
    return { count, bytes, offsets, indexes: Uint32Array.from(pick(firstPositions)) };
  }

  /** The keys with these numbers, as if there were no others. */
  only(numbers: readonly number[]): Pick<QueryKeys, 'batch'> {
    return { batch: (run, start, end) => this.batch(run, start, end, numbers) };
  }
}

/** A public size: the least positive multiple of `padTo` that holds so many keys. */
export function paddedCount(count: number, padTo: number | undefined): number {
  const padded = padTo ? Math.max(1, Math.ceil(count / padTo)) * padTo : count;
  checkCount(padded);
  return padded;
}
