// One version of a sender's set. It never changes, so a query keeps the one that it started with.
import { type Run, toHex, utf8 } from '../../runtime/index.ts';
import { checksum, domain } from '../checksum.ts';
import { METHODS } from '../methods/index.ts';
import type { LocalTable, LookupTable, NextChunk } from '../methods/method.ts';
import { VERSION_BYTES } from '../protocol.ts';
import type { Applied } from '../set/change.ts';
import { extendHistory, type History } from '../set/history.ts';
import type { Records } from '../set/records.ts';
import { combineDigests, digestRecords } from '../set/version.ts';
import { methodsOf, type Settings, tuningOf, versionOf } from '../settings.ts';
import type { MethodName } from '../types.ts';

export interface Identity {
  /** The OPRF's key. Without an OPRF it keys only the version. */
  readonly key: Uint8Array;
  readonly settings: Settings;
}

export interface OfferedTable<T extends LookupTable = LookupTable> {
  readonly method: MethodName;
  readonly table: T;
  /** Hashes the version and the parameters, since equal sets can have different tables. */
  readonly id: string;
}

export interface Snapshot {
  readonly size: number;
  readonly version: string;
  /** One for each of the set's methods, in their order. */
  readonly tables: readonly OfferedTable[];
  readonly history: History;
  readonly cursor?: string;
}

/** A set whose records are in this process. */
export interface LocalSnapshot extends Snapshot {
  readonly tables: readonly OfferedTable<LocalTable>[];
  readonly records: Records;
  readonly digest: Uint8Array;
}

export function isLocal(snapshot: Snapshot): snapshot is LocalSnapshot {
  return 'records' in snapshot;
}

/** For a server that takes no updates. A table that needs the records holds on to them itself. */
export function withoutRecords({ size, version, tables, history, cursor }: Snapshot): Snapshot {
  return { size, version, tables, history, cursor };
}

/** Makes the table of each of the set's methods, one after the other. */
export async function offerTables<T extends LookupTable>(
  run: Run,
  settings: Settings,
  version: string,
  make: (method: MethodName, position: number) => T | Promise<T>,
): Promise<OfferedTable<T>[]> {
  const tables: OfferedTable<T>[] = [];
  for (const [position, method] of methodsOf(settings).entries()) {
    const table = await make(method, position);
    const hash = await checksum(
      run,
      domain('veilset/2 table'),
      utf8(`${version} ${method} `),
      table.parameters,
    );
    tables.push({ method, table, id: toHex(hash.subarray(0, VERSION_BYTES)) });
  }
  return tables;
}

/** Builds the tables, or with `saved` loads them. */
export async function snapshotOf(
  run: Run,
  { key, settings, cursor }: Identity & { cursor?: string },
  records: Records,
  saved?: { history: History; nextOf(position: number): NextChunk },
): Promise<LocalSnapshot> {
  const digest = await digestRecords(run, key, records);
  const version = await versionOf(run, key, settings, digest);
  const [set, tuning] = [{ records, version }, tuningOf(settings)];
  const tables = await offerTables(run, settings, version, async (name, position) => {
    const method = await METHODS[name].sender();
    return saved ? method.load(run, set, tuning, saved.nextOf(position)) : method.build(run, set, tuning);
  });
  return { ...set, size: records.count, tables, history: saved?.history ?? [], digest, cursor };
}

export async function nextSnapshot(
  run: Run,
  { key, settings }: Identity,
  before: LocalSnapshot,
  { records, change }: Applied,
): Promise<LocalSnapshot> {
  if (change.removed.count + change.added.count === 0) return before;
  const changed = await Promise.all(
    [change.removed, change.added].map((list) => digestRecords(run, key, list)),
  );
  const digest = combineDigests([before.digest, ...changed]);
  const set = { records, version: await versionOf(run, key, settings, digest) };
  const tables = await offerTables(run, settings, set.version, (_, position) =>
    before.tables[position].table.update(run, set, change),
  );
  const history = tables.some(({ table }) => table.parts)
    ? extendHistory(before.history, { from: before.version, ...change }, records.count)
    : [];
  return { ...before, ...set, size: records.count, tables, history, digest };
}
