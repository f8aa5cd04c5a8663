// The hints of a programmable OPRF: a store of masked values, one for each way of each of the programmer's
// digests. It travels shard by shard, and the querier reads one way of each of its own digests.

import { Pipeline, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { choiceOf, gatherRows, itemOf, NONE } from '../bins/index.ts';
import { forEachIndex } from '../loop.ts';
import { DIGEST_BYTES, decodeShard, encodeShard, type Sharded, type Store } from './store.ts';

const Hints = message.raw('oprf.hints');

/** `maskedValuesOf` gives WAYS values for each of some digests, which begin at `rank` among the sorted ones. */
export async function* sendHints(
  run: Run,
  store: Store,
  { sorted, starts }: Sharded,
  maskedValuesOf: (digests: Uint8Array, rank: number) => Promise<Uint8Array>,
): Role<void> {
  let sent = 0;
  for await (const hints of run.batches(store.shards, 1, async (shard) => {
    const members = sorted.subarray(starts[shard] * DIGEST_BYTES, starts[shard + 1] * DIGEST_BYTES);
    const masked = await maskedValuesOf(members, starts[shard]);
    return encodeShard(run, store, members, masked).finally(() => run.wipe(masked));
  })) {
    yield* send(Hints, hints);
    run.progress('hints', ++sent, store.shards);
  }
  run.wipe(sorted);
}

/** Where each digest of a cuckoo table stands: its bin, and the way that put it there. */
export interface Places {
  readonly bins: Uint32Array;
  readonly ways: Uint8Array;
}

export async function placesIn(run: Run, table: Uint32Array, count: number): Promise<Places> {
  const [bins, ways] = [run.secret(new Uint32Array(count)), run.secret(new Uint8Array(count))];
  await forEachIndex(run, table.length, (bin) => {
    if (table[bin] === NONE) return;
    bins[itemOf(table[bin])] = bin;
    ways[itemOf(table[bin])] = choiceOf(table[bin]);
  });
  return { bins, ways };
}

/** The masked value at the given way of each digest. */
export async function* receiveHints(
  run: Run,
  store: Store,
  { sorted, order, starts }: Sharded,
  ways: Uint8Array,
): Role<Uint8Array> {
  const [{ length: count }, { width }] = [ways, store];
  const sortedWays = run.secret(new Uint8Array(count));
  const ranks = run.secret(new Uint32Array(count));
  const hinted = run.secret(new Uint8Array(count * width));
  const decoding = new Pipeline(run);
  for (let shard = 0; shard < store.shards; shard++) {
    const hints = yield* expect(Hints, { exactly: store.columns * width });
    const [start, end] = [starts[shard], starts[shard + 1]];
    for (let rank = start; rank < end; rank++) {
      sortedWays[rank] = ways[order[rank]];
      ranks[order[rank]] = rank;
    }
    const members = sorted.subarray(start * DIGEST_BYTES, end * DIGEST_BYTES);
    const decoded = decodeShard(run, store, hints, members, sortedWays.subarray(start, end));
    await decoding.push(
      decoded.then((values) => {
        hinted.set(values, start * width);
        run.wipe(values);
      }),
    );
    run.progress('hints', shard + 1, store.shards);
  }
  await decoding.drain();
  const values = run.secret(await gatherRows(run, { data: hinted, count, width }, ranks));
  run.wipe(sorted, sortedWays, ranks, hinted);
  return values;
}
