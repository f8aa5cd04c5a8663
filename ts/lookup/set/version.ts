// A version names a set's key, settings and contents, and nothing of its history. So replicas
// agree, and a sender restored from an older file never passes for the one that a client knows.
import { recordsDigest } from '#kernels/filter';
import { PsiError, type Run, toHex, utf8 } from '../../runtime/index.ts';
import { checksum, domain } from '../checksum.ts';
import { VERSION_BYTES } from '../protocol.ts';
import type { Records } from './records.ts';

const DIGEST_BYTES = 32;
const BATCH_BYTES = 1 << 20;

/** Digests of disjoint ranges combine in any order, and adding a record again takes it out. */
export function combineDigests(digests: readonly Uint8Array[]): Uint8Array {
  const sum = new Uint8Array(DIGEST_BYTES);
  for (const digest of digests) for (let i = 0; i < DIGEST_BYTES; i++) sum[i] ^= digest[i];
  return sum;
}

/** A keyed digest of the ids and their labels. Keep it from clients. It also checks the order. */
export async function digestRecords(run: Run, key: Uint8Array, records: Records): Promise<Uint8Array> {
  const digestKey = run.secret(await checksum(run, domain('veilset/1 digest key'), key));
  const digest = async (start: number, end: number): Promise<Uint8Array> => {
    const sum = new Uint8Array(DIGEST_BYTES);
    const some = { records: records.slice(start, end), count: end - start, stride: records.stride };
    if ((await recordsDigest(run, { keyBytes: digestKey, ...some, sum })).ok) return sum;
    throw new PsiError('CORRUPT', "The set's records are out of order. Prepare it again.");
  };
  const digests: Uint8Array[] = [];
  await run.each(records.count, Math.ceil(BATCH_BYTES / records.stride), async (start, end) => {
    // Starting one record early checks the order across batches. That record is then taken out.
    const early = Math.max(0, start - 1);
    digests.push(...(await Promise.all([digest(early, end), digest(early, start)])));
  });
  return combineDigests(digests);
}

/** `settings` lists those that decide the answers, as plain data. */
export async function hashVersion(
  run: Run,
  key: Uint8Array,
  settings: readonly unknown[],
  digest: Uint8Array,
): Promise<string> {
  const hash = await checksum(run, domain('veilset/1 version'), key, digest, utf8(JSON.stringify(settings)));
  return toHex(hash.subarray(0, VERSION_BYTES));
}
