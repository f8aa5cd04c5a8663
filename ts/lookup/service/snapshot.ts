// One version of a sender's set. It never changes, so a query keeps the one that it started with.
import type { Run } from '../../runtime/index.ts';
import type { LocalTable, Table } from '../methods/method.ts';
import type { Applied } from '../set/change.ts';
import { extendHistory, type History } from '../set/history.ts';
import type { Records } from '../set/records.ts';
import { combineDigests, digestRecords, versionOf } from '../set/version.ts';
import { type Settings, tuningOf } from '../settings.ts';
import { senderMethod } from './methods.ts';

export interface Identity {
  /** The OPRF's key. Without an OPRF it keys only the version. */
  readonly key: Uint8Array;
  readonly settings: Settings;
}

export interface Snapshot {
  readonly size: number;
  readonly version: string;
  readonly table: Table;
  readonly history: History;
}

/** A set whose records are in this process. */
export interface LocalSnapshot extends Snapshot {
  readonly table: LocalTable;
  readonly records: Records;
  readonly digest: Uint8Array;
}

export function isLocal(snapshot: Snapshot): snapshot is LocalSnapshot {
  return 'records' in snapshot;
}

/** Builds the method's table, or with `saved` loads it. */
export async function snapshotOf(
  run: Run,
  { key, settings }: Identity,
  records: Records,
  saved?: { history: History; next: () => Promise<Uint8Array> },
): Promise<LocalSnapshot> {
  const digest = await digestRecords(run, key, records);
  const version = await versionOf(run, key, settings, digest);
  const method = await senderMethod(settings);
  const tuning = tuningOf(settings);
  const table = await (saved
    ? method.load(run, records, tuning, saved.next)
    : method.build(run, records, tuning));
  return { size: records.count, version, table, history: saved?.history ?? [], records, digest };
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
  const clientsHoldIt = settings.method === 'dh' && settings.prefixBits === 0;
  return {
    size: records.count,
    version: await versionOf(run, key, settings, digest),
    table: await before.table.update(run, records, change),
    history: clientsHoldIt
      ? extendHistory(before.history, { from: before.version, ...change }, records.count)
      : [],
    records,
    digest,
  };
}
