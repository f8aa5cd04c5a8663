// Between a gateway and a shard: one encrypted connection for each evaluation, at a path that
// names the version. Both sides read the set's key from the store, and derive their secret from it.
import { createHmac } from 'node:crypto';
import { field, message, type VersionRange, versionRange } from '../wire/index.ts';
import { SECRET_BYTES } from '../wire/secure-channel.ts';

export const VERSIONS: VersionRange = { least: 1, most: 1 };

/** Without a kind of request, it only checks that the shard is there. */
export const Request = message(
  'shard.request',
  { versions: versionRange, kind: field.optional(field.u16) },
  { extensible: true },
);
export const MAX_REQUEST_BYTES = 256;
export const Query = message.raw('shard.query');
export const Result = message.raw('shard.result');

/** Each shard has its own, so that a gateway whose addresses are out of order is refused. */
export function shardSecret(key: Uint8Array, folder: string, shard: number): Uint8Array {
  return createHmac('sha256', key)
    .update(`veilset/1 shard ${folder} ${shard}`)
    .digest()
    .subarray(0, SECRET_BYTES);
}
