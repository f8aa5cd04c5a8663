// The receiver of Chen, Laine and Rindal (2017), Figure 4, behind an OPRF and with match tags.
import kernels from '#kernels/fhe';
import { cuckooHash, NONE } from '../../../blocks/bins/index.ts';
import {
  createRing,
  digestIds,
  encodePowers,
  fillSlots,
  powerCount,
  type Ring,
  SecretKey,
  TAG_DIGEST_BYTES,
} from '../../../blocks/fhe/index.ts';
import { concatBytes, equalBytes, gather, handled, into, output, type Run } from '../../../runtime/index.ts';
import { both, type Role, send } from '../../../wire/index.ts';
import { ID_BYTES } from '../../set/records.ts';
import type { ClientMethod, Hits, Matcher, Offer, Query } from '../method.ts';
import { Powers, Result } from './messages.ts';
import {
  answerBytes,
  binsOf,
  binsPerBundle,
  capacityOf,
  decodePlan,
  evaluationsFor,
  layoutOf,
  type Plan,
  partsOf,
} from './plan.ts';
import { checkDownload, receiveResults, undecrypted } from './results.ts';

/** What the client asked in one bundle, kept to read the answer by. */
interface Bundle {
  /** Where the evaluation's items begin among the query's. */
  readonly first: number;
  readonly digests: Uint8Array;
  /** This bundle's share of the cuckoo table. */
  readonly table: Uint32Array;
  readonly slots: Uint32Array;
}

interface Exchange {
  readonly run: Run;
  readonly plan: Plan;
  readonly ring: Ring;
  readonly key: SecretKey;
}

/** Cuckoo-hashes the items of one evaluation, and batches the bins into slots. */
async function hashToBundles({ run, plan }: Exchange, ids: Uint8Array, first: number): Promise<Bundle[]> {
  const { degree } = plan.fhe;
  const count = ids.length / ID_BYTES;
  const digests = await digestIds(run, ids);
  const whole = run.secret(
    await cuckooHash(run, { data: digests, count, width: TAG_DIGEST_BYTES }, binsOf(plan)),
  );
  const span = binsPerBundle(degree, plan.copies);
  const bundles: Bundle[] = [];
  await run.each(plan.bundles, 1, async (index) => {
    const table = whole.subarray(index * span, (index + 1) * span);
    const slots = await fillSlots(run, layoutOf(plan), digests, table);
    bundles[index] = { first, digests, table, slots };
  });
  return bundles;
}

async function* ask(exchange: Exchange, ids: Uint8Array): Role<Bundle[]> {
  const { run, plan, ring, key } = exchange;
  const capacity = capacityOf(plan);
  const asked: Bundle[] = [];
  for (let first = 0; first * ID_BYTES < ids.length; first += capacity) {
    const some = ids.subarray(first * ID_BYTES, (first + capacity) * ID_BYTES);
    for (const bundle of await hashToBundles(exchange, some, first)) {
      const plaintexts = await encodePowers(run, ring, bundle.slots);
      const powers = await key.encrypt(plaintexts).finally(() => plaintexts.fill(0));
      yield* send(Powers, powers);
      asked.push(bundle);
    }
  }
  return asked;
}

/** Decrypts one group, and finds the items whose tag it holds. */
async function matchGroup(
  { run, plan, key }: Exchange,
  bundle: Bundle,
  results: Uint8Array[],
): Promise<Hits> {
  const { first, digests, table, slots } = bundle;
  const answered: Uint32Array[] = [];
  const items = new Uint32Array(table.length);
  await run.each(results.length, 1, async (part) => {
    answered[part] = await key.decrypt(results[part]);
  });
  const { status, outputs } = await run.call(kernels, 'fhe_match', [
    layoutOf(plan),
    digests,
    table,
    table.length,
    slots,
    gather(answered),
    into(items),
    output(table.length * plan.sealedBytes),
  ]);
  if (status === NONE) throw undecrypted();
  const positions = Array.from(items.subarray(0, status), (item) => first + item);
  return { positions, sealed: outputs[0].slice(0, status * plan.sealedBytes) };
}

async function match(
  exchange: Exchange,
  bundles: Bundle[],
  groups: number,
  results: Uint8Array[],
): Promise<Hits> {
  const { run, plan } = exchange;
  const [parts, size] = [partsOf(plan), plan.sealedBytes];
  const labels = new Map<number, Uint8Array>();
  const matched = run.batches(bundles.length * groups, 1, (group) =>
    matchGroup(
      exchange,
      bundles[Math.floor(group / groups)],
      results.slice(group * parts, (group + 1) * parts),
    ),
  );
  for await (const { positions, sealed } of matched) {
    for (const [i, position] of positions.entries())
      labels.set(position, sealed.subarray(i * size, (i + 1) * size));
  }
  return { positions: [...labels.keys()], sealed: concatBytes([...labels.values()]) };
}

/** What `warmUp` began for a run, and under which parameters. */
const begun = new WeakMap<Run, { parameters: Uint8Array; exchange: Promise<Exchange> }>();

async function begin(run: Run, plan: Plan): Promise<Exchange> {
  const ring = await createRing(run, plan.fhe);
  const key = await SecretKey.generate(run, ring);
  key.prepare(powerCount(ring));
  return { run, plan, ring, key };
}

/** Loading SEAL, and most of encrypting, need no ids, so they go on beside the OPRF. */
function warmUp(run: Run, { parameters, sealedBytes }: Offer): void {
  begun.set(run, { parameters, exchange: handled(begin(run, decodePlan(parameters, sealedBytes).plan)) });
}

async function* query(run: Run, { offer, items, ids, maxDownloadBytes }: Query): Role<Matcher> {
  const { plan, groups } = decodePlan(offer.parameters, offer.sealedBytes);
  const bundleCount = evaluationsFor(plan, items) * plan.bundles;
  checkDownload(bundleCount * answerBytes(plan, groups), maxDownloadBytes);
  if (items === 0) return async () => ({ positions: [], sealed: new Uint8Array(0) });

  const early = begun.get(run);
  begun.delete(run);
  const fits = early && equalBytes(early.parameters, offer.parameters);
  const exchange = { ...(await (fits ? early.exchange : begin(run, plan))), plan };
  const [bundles, results] = yield* both(
    ask(exchange, ids),
    receiveResults(run, Result, plan.fhe, bundleCount * groups * partsOf(plan)),
  );
  return () => match(exchange, bundles, groups, results);
}

export const fheClient: ClientMethod = {
  check({ parameters, sealedBytes }): void {
    decodePlan(parameters, sealedBytes);
  },
  warmUp,
  query,
};
