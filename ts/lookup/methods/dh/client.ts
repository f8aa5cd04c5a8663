// The client's half of Resende and Aranha 2018, Figure 2: fetch the filter or its changes, then check.
import type { Run } from '../../../runtime/index.ts';
import { Mutex } from '../../mutex.ts';
import type { ClientContext, ClientMethod, Estimate, HeldTable, Matcher, Offer, Query } from '../method.ts';
import { BYTE_SECONDS } from '../traffic.ts';
import { lookUp, partOf } from './cuckoo.ts';
import { Download } from './download.ts';
import { filterBytes, paddedBytes, readShape } from './shape.ts';
import { type Filter, StoredFilter } from './stored-filter.ts';

/** Fetches the bucket of every id, dummies included, in sorted order. Nothing is kept. */
async function queryBuckets(run: Run, query: Query, prefixBits: number): Promise<Matcher> {
  const prefixes = new Uint32Array(query.items).map((_, i) => partOf(query.ids, i, prefixBits));
  const buckets = [...new Set(prefixes.sort())];
  const download = new Download(run, query);
  const tables = buckets.length > 0 ? await download.buckets(buckets) : new Map();
  return () => lookUp(run, download.shape, tables, query.ids);
}

export class DhClient implements ClientMethod {
  readonly #context: ClientContext;
  readonly #refreshing = new Mutex();
  readonly #storing = new Mutex();
  #stored: StoredFilter | undefined;
  #loaded = false;
  #filter: Filter | undefined;
  /** The offer that the filter was last fetched for. */
  #sequence = -1;

  constructor(context: ClientContext) {
    this.#context = context;
  }

  check(offer: Offer): { prefixBits: number } {
    return readShape(offer);
  }

  estimate(offer: Offer, items: number): Estimate {
    const { prefixBits, ...shape } = readShape(offer);
    const parts = Math.min(items, 2 ** prefixBits) * 2 ** (shape.partBits - prefixBits);
    const isKept = prefixBits === 0;
    const downloadBytes = isKept ? filterBytes(shape, offer.size) : parts * paddedBytes(shape, offer.size);
    return { downloadBytes, seconds: downloadBytes * BYTE_SECONDS, isKept };
  }

  async held(run: Run, offer: Offer): Promise<HeldTable | undefined> {
    if (readShape(offer).prefixBits > 0) return undefined;
    if (!this.#loaded) await this.#refreshing.run(run.signal, () => this.#load(run, offer));
    const filter = this.#filterFor(offer);
    return (
      filter && { version: filter.version, match: (ids) => lookUp(run, filter.shape, filter.tables, ids) }
    );
  }

  async query(run: Run, query: Query): Promise<Matcher> {
    const { offer, ids } = query;
    const { prefixBits } = readShape(offer);
    if (prefixBits > 0) return queryBuckets(run, query, prefixBits);

    // Concurrent queries wait for each other, so that one download serves them all.
    return this.#refreshing.run(run.signal, async (): Promise<Matcher> => {
      const held = this.#filterFor(offer);
      // A filter fetched for a query that began after this one is at least as new as this one needs.
      if (held && (held.version === offer.version || this.#sequence > offer.sequence)) {
        return () => lookUp(run, held.shape, held.tables, ids);
      }
      const filter = await new Download(run, query).filter(held);
      this.#filter = filter;
      this.#sequence = offer.sequence;
      return async () => {
        await this.#storing.run(
          run.signal,
          async () => this.#filter && this.#stored?.save(run, this.#filter),
        );
        return lookUp(run, filter.shape, filter.tables, ids);
      };
    });
  }

  close(): void {
    this.#filter = undefined;
  }

  async #load(run: Run, offer: Offer): Promise<void> {
    if (this.#loaded) return;
    const place = this.#context.cacheFor(offer);
    this.#stored = place && new StoredFilter(place);
    this.#filter ??= await this.#stored?.load(run);
    this.#loaded = true;
  }

  #filterFor(offer: Offer): Filter | undefined {
    return this.#filter?.family === offer.family ? this.#filter : undefined;
  }
}
