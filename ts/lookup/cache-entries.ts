// Entries of a FilterCache, which may be damaged, emptied or slow. Whatever does not add up counts as absent.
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
} from '../runtime/index.ts';
import { CHECKSUM_BYTES, checksum, domain } from './checksum.ts';
import type { FilterCache } from './types.ts';

/** Storage that hangs, as IndexedDB can, counts as absent. */
const PATIENCE_MS = 5000;

/** Entries of different scopes never meet, so that one sender cannot plant anything for another. */
export interface CachePlace {
  readonly cache: FilterCache;
  readonly scope: string;
}

export function unusable(): never {
  throw new Error('The cache is unusable.');
}

export class CacheEntries {
  /** A new format takes a new name, and so new keys. */
  constructor(
    private readonly place: CachePlace,
    private readonly format: string,
  ) {}

  /** Gives `work` the name of the scope's main entry. Undefined if it fails: only the run's own end is an error. */
  async attempt<T>(run: Run, work: (name: string) => Promise<T>): Promise<T | undefined> {
    const scope = await this.checksum(run, utf8(this.place.scope));
    try {
      return await abortable(work(`${this.format}-${toHex(scope.subarray(0, 16))}`), run.signal);
    } catch {
      run.signal.throwIfAborted();
      return undefined;
    }
  }

  checksum(run: Run, ...parts: Uint8Array[]): Promise<Uint8Array> {
    return checksum(run, domain(this.format), ...parts);
  }

  async get(name: string): Promise<Uint8Array> {
    const value = await within(Promise.resolve(this.place.cache.get(name)), PATIENCE_MS, unusable);
    return isBytes(value) ? bytesOf(value) : unusable();
  }

  set(name: string, value: Uint8Array): Promise<void> {
    return within(Promise.resolve(this.place.cache.set(name, value)), PATIENCE_MS, unusable);
  }

  /** For an entry that starts with its own checksum. */
  async getChecked(run: Run, name: string): Promise<Uint8Array> {
    const entry = await this.get(name);
    const body = entry.subarray(CHECKSUM_BYTES);
    return equalBytes(entry.subarray(0, CHECKSUM_BYTES), await this.checksum(run, utf8(name), body))
      ? body
      : unusable();
  }

  async setChecked(run: Run, name: string, body: Uint8Array): Promise<void> {
    await this.set(name, concatBytes([await this.checksum(run, utf8(name), body), body]));
  }
}
