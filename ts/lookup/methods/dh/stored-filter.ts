// A filter in a FilterCache: one entry for each part, so that no write is large and a delta rewrites
// little, and a manifest of their checksums, written last. Whatever does not add up is ignored.
import {
  abortable,
  bytesOf,
  concatBytes,
  equalBytes,
  isBytes,
  type Run,
  toHex,
  utf8,
  within,
} from '../../../runtime/index.ts';
import { field, message } from '../../../wire/index.ts';
import { CHECKSUM_BYTES, checksum, domain } from '../../checksum.ts';
import { setVersion } from '../../protocol.ts';
import type { FilterCache } from '../../types.ts';
import { type Cuckoo, fitsShape } from './cuckoo.ts';
import type { Shape } from './shape.ts';

/** A new format takes a new number, and so new keys. */
const FORMAT = 'veilset-filter-1';
/** Storage that hangs, as IndexedDB can, counts as absent. */
const PATIENCE_MS = 5000;

const Manifest = message('dh.manifest', {
  family: field.string,
  version: setVersion,
  shape: field.struct({ slots: field.u32, lowBits: field.u8, partBits: field.u8, sealedBytes: field.u16 }),
  parts: field.list(field.struct({ count: field.u32, checksum: field.fixed(CHECKSUM_BYTES) })),
});

export interface Filter {
  /** What successive versions of one set share: its key, normalizers and width of labels. */
  readonly family: string;
  readonly version: string;
  readonly shape: Shape;
  readonly tables: ReadonlyMap<number, Cuckoo>;
}

function unusable(): never {
  throw new Error('The cache is unusable.');
}

export class StoredFilter {
  readonly #cache: FilterCache;
  readonly #scope: string;
  /** The checksums of the tables that the cache is known to hold. */
  #stored = new WeakMap<Cuckoo, Uint8Array>();

  /** Entries of different scopes never meet, so that one sender cannot plant a filter for another. */
  constructor(cache: FilterCache, scope: string) {
    this.#cache = cache;
    this.#scope = scope;
  }

  load(run: Run): Promise<Filter | undefined> {
    return this.#attempt(run, async (name) => {
      const entry = await this.#get(name);
      const body = entry.subarray(CHECKSUM_BYTES);
      if (
        !equalBytes(entry.subarray(0, CHECKSUM_BYTES), await checksum(run, domain(FORMAT), utf8(name), body))
      )
        unusable();
      const { parts, ...filter } = Manifest.decode(body);
      if (parts.length !== 2 ** filter.shape.partBits) unusable();
      const tables = new Map<number, Cuckoo>();
      await run.each(parts.length, 1, async (index) => {
        const table = { cells: await this.#get(`${name}-${index}`), count: parts[index].count };
        const sum = await checksum(run, domain(FORMAT), table.cells);
        if (!equalBytes(sum, parts[index].checksum) || !fitsShape(filter.shape, table)) unusable();
        this.#stored.set(table, sum);
        tables.set(index, table);
      });
      return { ...filter, tables };
    });
  }

  async save(run: Run, filter: Filter): Promise<void> {
    await this.#attempt(run, async (name) => {
      const parts: { count: number; checksum: Uint8Array }[] = [];
      await run.each(filter.tables.size, 1, async (index) => {
        const table = filter.tables.get(index)!;
        let sum = this.#stored.get(table);
        if (!sum) {
          sum = await checksum(run, domain(FORMAT), table.cells);
          await this.#set(`${name}-${index}`, table.cells);
          this.#stored.set(table, sum);
        }
        parts[index] = { count: table.count, checksum: sum };
      });
      const body = Manifest.encode({ ...filter, parts });
      await this.#set(name, concatBytes([await checksum(run, domain(FORMAT), utf8(name), body), body]));
    });
  }

  /** Only the run's own end is an error. */
  async #attempt<T>(run: Run, work: (name: string) => Promise<T>): Promise<T | undefined> {
    const scope = await checksum(run, domain(FORMAT), utf8(this.#scope));
    try {
      return await abortable(work(`${FORMAT}-${toHex(scope.subarray(0, 16))}`), run.signal);
    } catch {
      this.#stored = new WeakMap();
      run.signal.throwIfAborted();
      return undefined;
    }
  }

  async #get(key: string): Promise<Uint8Array> {
    const value = await within(Promise.resolve(this.#cache.get(key)), PATIENCE_MS, unusable);
    return isBytes(value) ? bytesOf(value) : unusable();
  }

  #set(key: string, value: Uint8Array): Promise<void> {
    return within(Promise.resolve(this.#cache.set(key, value)), PATIENCE_MS, unusable);
  }
}
