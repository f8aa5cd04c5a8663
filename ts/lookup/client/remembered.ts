// The OPRF outputs of items that were asked before, so that only new ones are evaluated and charged. This is the
// relaxed forward secrecy of Resende and Aranha 2018, section 4.5: whoever reads them can test what was asked.
import { hashPacked } from '../../blocks/hash.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { OUTPUT_BYTES } from '../../blocks/oprf/index.ts';
import { concatBytes, type Ids, type Run, randomBytes, toHex } from '../../runtime/index.ts';
import { field, message } from '../../wire/index.ts';
import { CacheEntries, type CachePlace } from '../cache-entries.ts';
import { domain } from '../checksum.ts';
import { Mutex } from '../mutex.ts';
import { ID_BYTES } from '../set/records.ts';
import type { Described } from './described.ts';
import type { QueryKeys } from './query-keys.ts';

const FORMAT = 'veilset-outputs-1';
/** Past this many, those that were asked longest ago are forgotten. */
export const MAX_REMEMBERED = 2 ** 18;
const HASH_BYTES = 16;
/** A row is an item's hash, whether its output was proved, and that output. */
const OUTPUT_OFFSET = HASH_BYTES + 1;
const ROW_BYTES = OUTPUT_OFFSET + OUTPUT_BYTES;

const Stored = message('saved.outputs', { oprf: field.string, rows: field.bytes });

/** Which function the outputs are of. */
const oprfOf = ({ suite, publicKey, rules }: Described): string => `${suite} ${publicKey} ${rules}`;

/** What is known of one query's keys. */
export interface Recalled {
  /** The numbers of the keys that need evaluating. */
  readonly missing: readonly number[];
  /**
   * Takes their outputs, in that order, and gives those of all keys, with `items` ids. Undefined if the sender's key
   * has changed, so that the recalled outputs are useless.
   */
  complete(
    described: Described,
    fresh: Uint8Array,
    items: number,
  ): Promise<{ outputs: Uint8Array; ids: Ids } | undefined>;
}

export class RememberedOutputs {
  readonly #entries: CacheEntries | undefined;
  readonly #isProved: boolean;
  readonly #turns = new Mutex();
  /** By the item's hash, in the order of their last use. */
  readonly #rows = new Map<string, Uint8Array>();
  #oprf: string | undefined;
  #unsaved = false;

  /** A client that has outputs proved reuses no others. */
  constructor(place: CachePlace | undefined, isProved: boolean) {
    this.#entries = place && new CacheEntries(place, FORMAT);
    this.#isProved = isProved;
  }

  async recall(run: Run, described: Described, keys: QueryKeys): Promise<Recalled> {
    const oprf = oprfOf(described);
    await this.#turns.run(run.signal, () => this.#load(run, oprf));
    const hadRows = this.#rows.size > 0;
    const hashes = run.secret(
      await hashPacked(run, domain(FORMAT), keys.batch(run, 0, keys.count), HASH_BYTES),
    );
    const hashOf = (key: number): Uint8Array => hashes.subarray(key * HASH_BYTES, (key + 1) * HASH_BYTES);
    const outputs = run.secret(new Uint8Array(keys.count * OUTPUT_BYTES));
    const missing: number[] = [];
    await forEachIndex(run, keys.count, (key) => {
      const row = this.#oprf === oprf ? this.#rows.get(toHex(hashOf(key))) : undefined;
      if (!row || (this.#isProved && !row[HASH_BYTES])) return void missing.push(key);
      outputs.set(row.subarray(OUTPUT_OFFSET), key * OUTPUT_BYTES);
      this.#keep(row);
    });

    const complete: Recalled['complete'] = async (answering, fresh, items) => {
      // What follows a new key must not depend on which items were recalled, since padding hides that.
      const isNewKey = oprfOf(answering) !== oprf;
      this.#use(oprfOf(answering));
      this.#unsaved ||= isNewKey;
      await forEachIndex(run, missing.length, (at) => {
        const output = fresh.subarray(at * OUTPUT_BYTES, (at + 1) * OUTPUT_BYTES);
        outputs.set(output, missing[at] * OUTPUT_BYTES);
        this.#use(oprfOf(answering));
        this.#keep(concatBytes([hashOf(missing[at]), Uint8Array.of(Number(this.#isProved)), output]));
        this.#unsaved = true;
      });
      if (isNewKey && (hadRows || missing.length < keys.count)) return undefined;
      // The dummies' ids are random, as their outputs would be.
      const ids = run.secret(randomBytes(items * ID_BYTES));
      await forEachIndex(run, keys.count, (key) => {
        ids.set(outputs.subarray(key * OUTPUT_BYTES, key * OUTPUT_BYTES + ID_BYTES), key * ID_BYTES);
      });
      return { outputs, ids };
    };
    return { missing, complete };
  }

  /** Call it once a query has ended, also in failure, since what it evaluated is paid for. */
  save(run: Run): Promise<void> {
    return this.#turns.run(run.signal, async () => {
      const entries = this.#entries;
      if (!this.#unsaved || !entries) return;
      this.#unsaved = false;
      const rows = run.secret(concatBytes([...this.#rows.values()]));
      const body = run.secret(Stored.encode({ oprf: this.#oprf!, rows }));
      await entries.attempt(run, (name) => entries.setChecked(run, name, body));
    });
  }

  wipe(): void {
    for (const row of this.#rows.values()) row.fill(0);
    this.#rows.clear();
    this.#unsaved = false;
  }

  #use(oprf: string): void {
    if (this.#oprf !== oprf) this.wipe();
    this.#oprf = oprf;
  }

  #keep(row: Uint8Array): void {
    const name = toHex(row.subarray(0, HASH_BYTES));
    const replaced = this.#rows.get(name);
    if (replaced !== row) replaced?.fill(0);
    this.#rows.delete(name);
    this.#rows.set(name, row);
    if (this.#rows.size <= MAX_REMEMBERED) return;
    // To find a Map's first entry, V8 walks over all those deleted before it. So rows go in batches.
    for (const [oldest, forgotten] of this.#rows) {
      if (this.#rows.size <= (15 / 16) * MAX_REMEMBERED) break;
      forgotten.fill(0);
      this.#rows.delete(oldest);
    }
  }

  async #load(run: Run, oprf: string): Promise<void> {
    if (this.#oprf === oprf) return;
    const entries = this.#entries;
    const stored = await entries?.attempt(run, async (name) =>
      Stored.decode(await entries.getChecked(run, name)),
    );
    this.#use(oprf);
    if (!stored) return;
    const rows = run.secret(stored.rows);
    const count = stored.oprf === oprf ? Math.floor(rows.length / ROW_BYTES) : 0;
    await forEachIndex(run, count, (row) => this.#keep(rows.slice(row * ROW_BYTES, (row + 1) * ROW_BYTES)));
  }
}
