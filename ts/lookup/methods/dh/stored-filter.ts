// A filter in a FilterCache: one entry for each part, so that no write is large and a delta rewrites
// little, and a manifest of their checksums, written last. Whatever does not add up is ignored.
import { equalBytes, type Run } from '../../../runtime/index.ts';
import { field, message } from '../../../wire/index.ts';
import { CacheEntries, type CachePlace, unusable } from '../../cache-entries.ts';
import { CHECKSUM_BYTES } from '../../checksum.ts';
import { setVersion } from '../../protocol.ts';
import { type Cuckoo, fitsShape } from './cuckoo.ts';
import type { Shape } from './shape.ts';

const FORMAT = 'veilset-filter-1';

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

export class StoredFilter {
  readonly #entries: CacheEntries;
  /** The checksums of the tables that the cache is known to hold. */
  #stored = new WeakMap<Cuckoo, Uint8Array>();

  constructor(place: CachePlace) {
    this.#entries = new CacheEntries(place, FORMAT);
  }

  load(run: Run): Promise<Filter | undefined> {
    const entries = this.#entries;
    return this.#attempt(run, async (name) => {
      const { parts, ...filter } = Manifest.decode(await entries.getChecked(run, name));
      if (parts.length !== 2 ** filter.shape.partBits) unusable();
      const tables = new Map<number, Cuckoo>();
      await run.each(parts.length, 1, async (index) => {
        const table = { cells: await entries.get(`${name}-${index}`), count: parts[index].count };
        const sum = await entries.checksum(run, table.cells);
        if (!equalBytes(sum, parts[index].checksum) || !fitsShape(filter.shape, table)) unusable();
        this.#stored.set(table, sum);
        tables.set(index, table);
      });
      return { ...filter, tables };
    });
  }

  async save(run: Run, filter: Filter): Promise<void> {
    const entries = this.#entries;
    await this.#attempt(run, async (name) => {
      const parts: { count: number; checksum: Uint8Array }[] = [];
      await run.each(filter.tables.size, 1, async (index) => {
        const table = filter.tables.get(index)!;
        let sum = this.#stored.get(table);
        if (!sum) {
          sum = await entries.checksum(run, table.cells);
          await entries.set(`${name}-${index}`, table.cells);
          this.#stored.set(table, sum);
        }
        parts[index] = { count: table.count, checksum: sum };
      });
      await entries.setChecked(run, name, Manifest.encode({ ...filter, parts }));
      return filter;
    });
  }

  /** After a failure, nothing is known of what the cache holds. */
  async #attempt(run: Run, work: (name: string) => Promise<Filter>): Promise<Filter | undefined> {
    let filter: Filter | undefined;
    try {
      filter = await this.#entries.attempt(run, work);
      return filter;
    } finally {
      if (!filter) this.#stored = new WeakMap();
    }
  }
}
