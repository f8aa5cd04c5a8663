// Not part of index.ts, so that a page that only looks keys up does not load the kernels of bins.
import { Pipeline, type Run, type RunOptions, randomBytes } from '../../runtime/index.ts';
import { dedupe, gatherRows } from '../bins/index.ts';
import { hashPacked } from '../hash.ts';
import { forEachIndex } from '../loop.ts';
import { GrowingBytes } from './growing-bytes.ts';
import { type KeyIndex, type KeyStore, NO_KEY, type PackedKeys } from './key-index.ts';
import type { KeyBatch } from './pack.ts';

/** Two of 2^27 keys share a digest with probability below 2^-74. The seed rules out prepared collisions. */
export const DIGEST_BYTES = 16;

/** Keeps each distinct key's digest, which suits the millions of keys of a pairing. */
export class DigestedKeys implements KeyStore {
  /** DIGEST_BYTES for each distinct key, once finished. */
  digests: Uint8Array = new Uint8Array(0);
  /** The normalized keys in input order, if they are to be kept. */
  readonly encodings: KeyBatch[] = [];
  readonly #run: Run;
  readonly #seed: Promise<Uint8Array>;
  readonly #keepsEncodings: boolean;
  readonly #hashed: GrowingBytes;
  readonly #hashing: Pipeline<Uint8Array>;

  constructor(run: Run, seed: Promise<Uint8Array>, { expected = 0, keepsEncodings = false } = {}) {
    this.#run = run;
    this.#seed = seed;
    this.#keepsEncodings = keepsEncodings;
    this.#hashed = new GrowingBytes(run, DIGEST_BYTES * expected);
    this.#hashing = new Pipeline<Uint8Array>(run, (piece) => {
      this.#hashed.append(piece);
      run.wipe(piece);
    });
  }

  async add(keys: PackedKeys): Promise<void> {
    const batch = { ...keys, entries: [] };
    if (this.#keepsEncodings) this.encodings.push(batch);
    await this.#hashing.push(this.#hash(batch));
  }

  async finish(): ReturnType<KeyStore['finish']> {
    const run = this.#run;
    await this.#hashing.drain();
    const all = this.#hashed.bytes;
    const rows = { data: run.allocate(all.length), count: all.length / DIGEST_BYTES, width: DIGEST_BYTES };
    await rows.data.write(0, all);
    const { firsts, classes } = await dedupe(run, rows);
    this.digests = all;
    if (firsts.length < rows.count) {
      this.#hashed.wipe();
      this.digests = run.secret(await gatherRows(run, rows, firsts));
    }
    rows.data.free();
    return { count: firsts.length, numbers: classes };
  }

  async #hash(batch: KeyBatch): Promise<Uint8Array> {
    const digests = this.#run.secret(await hashPacked(this.#run, await this.#seed, batch, DIGEST_BYTES));
    if (!this.#keepsEncodings) this.#run.wipe(batch.bytes);
    return digests;
  }
}

/** Records with all the same keys have one number. The numbers are in order of first appearance. */
export interface DistinctRecords {
  readonly count: number;
  /** By input position. */
  readonly numbers: Uint32Array;
}

/**
 * Finds the records that repeat another. Each stands for the XOR of its distinct keys' digests, which ignores
 * their order, and collides as rarely as a digest does. Call it before `dropSharedKeys` replaces any.
 */
export async function numberRecords(run: Run, index: KeyIndex<DigestedKeys>): Promise<DistinctRecords> {
  const { lists, total } = index;
  if (lists.every(({ count, numbers }) => count === numbers.length)) {
    return { count: total, numbers: new Uint32Array(total).map((_, position) => position) };
  }
  const combined = run.secret(new Uint8Array(total * DIGEST_BYTES));
  for (const { store, count, numbers, positions } of lists) {
    const lastHolders = new Uint32Array(count).fill(NO_KEY);
    await forEachIndex(run, numbers.length, (key) => {
      const [number, position] = [numbers[key], positions[key]];
      if (lastHolders[number] === position) return;
      lastHolders[number] = position;
      for (let byte = 0; byte < DIGEST_BYTES; byte++) {
        combined[position * DIGEST_BYTES + byte] ^= store.digests[number * DIGEST_BYTES + byte];
      }
    });
  }
  const { firsts, classes } = await dedupe(run, { data: combined, count: total, width: DIGEST_BYTES });
  run.wipe(combined);
  return { count: firsts.length, numbers: classes };
}

const SHARED = 'a key that another record has too';
const LABELLED_TWICE = 'a key that another entry has with a different label';

/**
 * A key that several of a sender's records share identifies none of them. Its digest becomes a random one,
 * so the lists keep their public sizes. Reports each such key, and returns how many records have no other.
 * Inputs that `areAlike` count as one, and keep their keys.
 */
export async function dropSharedKeys(
  run: Run,
  index: KeyIndex<DigestedKeys>,
  onSkip?: RunOptions['onSkip'],
  areAlike?: (first: number, later: number) => boolean,
): Promise<number> {
  const reason = index.kinds ? SHARED : LABELLED_TWICE;
  const owners = index.lists.map((_, list) => index.owners(list, areAlike));
  const hasOwnKey = new Uint8Array(index.total);
  for (const [list, { store, count }] of index.lists.entries()) {
    await forEachIndex(run, count, (number) => {
      if (owners[list][number] !== NO_KEY) hasOwnKey[owners[list][number]] = 1;
      else store.digests.set(randomBytes(DIGEST_BYTES), number * DIGEST_BYTES);
    });
  }
  let emptied = 0;
  const isShared = (number: number, list: number): boolean => owners[list][number] === NO_KEY;
  await index.forEachMatch(run, isShared, (position, _number, kind) => {
    if (hasOwnKey[position]) return onSkip?.({ index: position, reason, kind });
    emptied++;
    onSkip?.({ index: position, reason });
  });
  return emptied;
}
