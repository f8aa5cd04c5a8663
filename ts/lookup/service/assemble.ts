// Senders over sets that were prepared elsewhere.
import { PsiError, withRun } from '../../runtime/index.ts';
import { FilterTable } from '../methods/dh/sender.ts';
import type { Table } from '../methods/method.ts';
import { Records, strideOf } from '../set/records.ts';
import { versionOf } from '../set/version.ts';
import { tuningOf } from '../settings.ts';
import { type Sender, senderOver } from './sender.ts';
import { type Identity, snapshotOf } from './snapshot.ts';
import { SenderState } from './state.ts';

/** A set whose records are not in this process. `digest` is that of all of them. */
interface Remote extends Identity {
  readonly size: number;
  readonly digest: Uint8Array;
  close?(): unknown;
}

export function senderFromRecords(
  set: Identity & { records: Records; signal?: AbortSignal },
): Promise<Sender> {
  return withRun(set, async (run) =>
    senderOver(await SenderState.of(run, set, await snapshotOf(run, set, set.records))),
  );
}

/** It answers queries, but cannot be updated or saved. */
export function senderFromTable(set: Remote & { table: Table }): Promise<Sender> {
  return withRun({}, async (run) => {
    const version = await versionOf(run, set.key, set.settings, set.digest);
    const snapshot = { size: set.size, version, table: set.table, history: [] };
    return senderOver(await SenderState.of(run, set, snapshot, () => set.close?.()));
  });
}

/** `read` gives the records whose first `prefixBits` bits are `bucket`. */
export function senderFromBuckets(
  set: Remote & { read(bucket: number, signal: AbortSignal): Promise<Uint8Array> },
): Promise<Sender> {
  const tuning = tuningOf(set.settings);
  const stride = strideOf(tuning.sealedBytes);
  const { prefixBits } = set.settings;
  const table = new FilterTable(set.size, tuning, prefixBits, async (bucket, signal) => {
    const bytes = await set.read(bucket, signal);
    const records = new Records(stride, [bytes]);
    if (bytes.length % stride === 0 && records.countIn(prefixBits, bucket) === records.count) return records;
    throw new PsiError('CORRUPT', 'A bucket in the store is damaged. Publish the set again.');
  });
  return senderFromTable({ ...set, table });
}
