// The programmable OPRF (Garimella et al. 2021, Figure 6, steps 1 to 5), with a key-value store in place of
// the polynomial. For a digest that both sides hold, the querier learns the value programmed for the bin in
// which it placed that digest. For any other it learns a random one.
import { handled, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { binCount, gatherRows } from '../bins/index.ts';
import { batchedOprfReceiver, batchedOprfSender } from '../ot/index.ts';
import { xorAndWipe } from '../rows.ts';
import { placesIn, receiveHints, sendHints } from './hints.ts';
import { splitIntoShards, storeShape, WAYS } from './store.ts';

export interface Programming {
  /** 32 public bytes, fresh for this instance. */
  readonly seed: Uint8Array;
  readonly programmerSize: number;
  readonly querierSize: number;
  /** Bytes in a value, from 8 to 16. */
  readonly width: number;
}

/** `valuesOf` gives WAYS values for each of some digests: one for each of its bins. */
export async function* programOprf(
  run: Run,
  { seed, programmerSize, querierSize, width }: Programming,
  digests: Uint8Array,
  valuesOf: (digests: Uint8Array) => Promise<Uint8Array>,
): Role<void> {
  const store = { ...storeShape(programmerSize, width), seed };
  const sharding = handled(splitIntoShards(run, digests, store.shards));
  const oprf = yield* batchedOprfSender(run, WAYS * programmerSize);
  const keys = yield* oprf.extend(binCount(querierSize));
  yield* sendHints(run, store, await sharding, async (members) => {
    const [values, masks] = await Promise.all([valuesOf(members), keys.evaluateChoices(members, width)]);
    return xorAndWipe(run, values, masks);
  });
  keys.free();
}

/** `table` is the digests' cuckoo table. Returns a value for each digest. */
export async function* queryOprf(
  run: Run,
  { seed, programmerSize, querierSize, width }: Programming,
  digests: Uint8Array,
  table: Uint32Array,
): Role<Uint8Array> {
  const store = { ...storeShape(programmerSize, width), seed };
  const sharding = handled(splitIntoShards(run, digests, store.shards));
  const oprf = yield* batchedOprfReceiver(run, WAYS * programmerSize);
  const shared = run.share(digests);
  const masks = yield* oprf.extendBins(shared, table, width);
  shared.free();

  const { bins, ways } = await placesIn(run, table, querierSize);
  const hinted = yield* receiveHints(run, store, await sharding, ways);
  return await xorAndWipe(
    run,
    hinted,
    await gatherRows(run, { data: masks, count: table.length, width }, bins),
  );
}
