// Senders over sets that were prepared elsewhere.
import { PsiError, withRun } from '../runtime/index.ts';
import { METHODS } from './methods/index.ts';
import type { LookupTable, ReadBucket } from './methods/method.ts';
import { type Sender, senderOver } from './sender.ts';
import { type Identity, offerTables, snapshotOf } from './service/snapshot.ts';
import { SenderState } from './service/state.ts';
import { Records, strideOf } from './set/records.ts';
import { tuningOf, versionOf } from './settings.ts';
import type { MethodName } from './types.ts';

/** A set whose records are not in this process. `digest` is that of all of them. */
interface Remote extends Identity {
  readonly size: number;
  readonly digest: Uint8Array;
  readonly cursor?: string;
  close?(): unknown;
}

export function senderFromRecords(
  set: Identity & { records: Records; cursor?: string; signal?: AbortSignal },
): Promise<Sender> {
  return withRun(set, async (run) =>
    senderOver(await SenderState.of(run, set, await snapshotOf(run, set, set.records))),
  );
}

/** It answers queries, but cannot be updated or saved. `tableOf` is asked for each of the set's methods. */
export function senderFromTables(
  set: Remote,
  tableOf: (method: MethodName) => LookupTable | Promise<LookupTable>,
): Promise<Sender> {
  const { key, settings, size, digest, cursor } = set;
  return withRun({}, async (run) => {
    const version = await versionOf(run, key, settings, digest);
    const tables = await offerTables(run, settings, version, tableOf);
    const snapshot = { size, version, tables, history: [], cursor };
    return senderOver(await SenderState.of(run, set, snapshot, () => set.close?.()));
  });
}

/** `read` gives the records whose first `prefixBits` bits are `bucket`. Every method must have `fromBuckets`. */
export function senderFromBuckets(
  set: Remote & { read(bucket: number, signal: AbortSignal): Promise<Uint8Array> },
): Promise<Sender> {
  const tuning = tuningOf(set.settings);
  const stride = strideOf(tuning.sealedBytes);
  const read: ReadBucket = async (bucket, signal) => {
    const bytes = await set.read(bucket, signal);
    const records = new Records(stride, [bytes]);
    if (bytes.length % stride === 0 && records.countIn(tuning.prefixBits, bucket) === records.count)
      return records;
    throw new PsiError('CORRUPT', 'A bucket in the store is damaged. Publish the set again.');
  };
  return senderFromTables(set, async (name) =>
    (await METHODS[name].sender()).fromBuckets!(set.size, tuning, read),
  );
}
