// The receiver of Chen, Laine and Rindal (2017), Figure 4, behind an OPRF and with match tags.

import { fheMatch } from '#kernels/fhe';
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
import { concatBytes, handled, type Ids, type Run } from '../../../runtime/index.ts';
import { protocolError, type Role, send } from '../../../wire/index.ts';
import { ID_BYTES } from '../../set/records.ts';
import type { ClientMethod, Hits, Matcher, Offer, Query } from '../method.ts';
import { callsOf, checkTraffic, type Evaluation } from '../traffic.ts';
import { Powers, Result } from './messages.ts';
import {
  answerBytes,
  binsOf,
  binsPerBundle,
  capacityOf,
  decodePlan,
  evaluationsFor,
  type FhePlan,
  layoutOf,
  partsOf,
  queryBytes,
  samePlan,
} from './plan.ts';
import { secondsOf } from './planner.ts';
import { Placement, receiveResults, undecrypted } from './results.ts';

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
  readonly plan: FhePlan;
  readonly ring: Ring;
  readonly key: SecretKey;
  readonly placement: Placement;
}

/** Cuckoo-hashes the items of one evaluation, and batches the bins into slots. */
async function hashToBundles({ run, plan, placement }: Exchange, ids: Ids, first: number): Promise<Bundle[]> {
  const { degree } = plan.fhe;
  const count = ids.length / ID_BYTES;
  const digests = await digestIds(run, ids);
  const whole = await placement.place(run, { data: digests, count, width: TAG_DIGEST_BYTES }, binsOf(plan));
  const span = binsPerBundle(degree, plan.copies);
  const bundles: Bundle[] = [];
  await run.each(plan.bundles, 1, async (index) => {
    const table = whole.subarray(index * span, (index + 1) * span);
    const slots = await fillSlots(run, layoutOf(plan), digests, table);
    bundles[index] = { first, digests, table, slots };
  });
  return bundles;
}

/** Sends the bundles of items `start` to `end`, and adds them to `asked`. */
async function* ask(exchange: Exchange, ids: Ids, start: number, end: number, asked: Bundle[]): Role {
  const { run, plan, ring, key } = exchange;
  const capacity = capacityOf(plan);
  for (let first = start; first < end; first += capacity) {
    const some = ids.subarray(first * ID_BYTES, (first + capacity) * ID_BYTES);
    for (const bundle of await hashToBundles(exchange, some, first)) {
      const plaintexts = await encodePowers(run, ring, bundle.slots);
      const powers = await key.encrypt(plaintexts).finally(() => plaintexts.fill(0));
      yield* send(Powers, powers);
      asked.push(bundle);
    }
  }
}

/** One group's results, and the bundle that they answer. */
interface Group {
  readonly bundle: Bundle;
  readonly results: Uint8Array[];
}

/** Decrypts one group, and finds the items whose tag it holds. */
async function matchGroup(
  { run, plan, key }: Exchange,
  bundle: Bundle,
  results: Uint8Array[],
): Promise<Hits> {
  const { first, digests, table, slots } = bundle;
  const answered: Uint32Array[] = [];
  await run.each(results.length, 1, async (part) => {
    answered[part] = await key.decrypt(results[part]);
  });
  const found = await fheMatch(run, {
    layout: layoutOf(plan),
    digests,
    table,
    binCount: table.length,
    asked: slots,
    answered,
  });
  if (!found.ok) throw undecrypted();
  const [count] = found.count;
  const positions = Array.from(found.items.subarray(0, count), (item) => first + item);
  return { positions, sealed: found.sealed.slice(0, count * plan.sealedBytes) };
}

async function match(exchange: Exchange, groups: Group[]): Promise<Hits> {
  const { run, plan, placement } = exchange;
  placement.check();
  const size = plan.sealedBytes;
  const labels = new Map<number, Uint8Array>();
  const matched = run.batches(groups.length, 1, (at) =>
    matchGroup(exchange, groups[at].bundle, groups[at].results),
  );
  for await (const { positions, sealed } of matched) {
    for (const [i, position] of positions.entries())
      labels.set(position, sealed.subarray(i * size, (i + 1) * size));
  }
  return { positions: [...labels.keys()], sealed: concatBytes([...labels.values()]) };
}

/** What `warmUp` began for a run, and under which parameters. */
const begun = new WeakMap<Run, { parameters: Uint8Array; exchange: Promise<Exchange> }>();

async function begin(run: Run, plan: FhePlan): Promise<Exchange> {
  const ring = await createRing(run, plan.fhe);
  const key = await SecretKey.generate(run, ring);
  key.prepare(powerCount(ring));
  return { run, plan, ring, key, placement: new Placement() };
}

/** Loading SEAL, and most of encrypting, need no ids, so they go on beside the OPRF. */
function warmUp(run: Run, { parameters, sealedBytes }: Offer): void {
  begun.set(run, { parameters, exchange: handled(begin(run, decodePlan(parameters, sealedBytes).plan)) });
}

function evaluationOf(plan: FhePlan, groups: number): Evaluation {
  return {
    capacity: capacityOf(plan),
    uploadBytes: plan.bundles * queryBytes(plan),
    downloadBytes: plan.bundles * answerBytes(plan, groups),
  };
}

/** The version that answers may have more or fewer groups than the one that was offered. */
async function* receiveGroups(run: Run, query: Query, answering: Offer, items: number): Role<Uint8Array[][]> {
  if (!samePlan(query.offer.parameters, answering.parameters))
    throw protocolError('it answered under another plan');
  const { plan, groups } = decodePlan(answering.parameters, answering.sealedBytes);
  checkTraffic(query, evaluationOf(plan, groups));
  const [count, parts] = [evaluationsFor(plan, items) * plan.bundles * groups, partsOf(plan)];
  const results = yield* receiveResults(run, Result, plan.fhe, count * parts);
  return Array.from({ length: count }, (_, group) => results.slice(group * parts, (group + 1) * parts));
}

async function query(run: Run, query: Query): Promise<Matcher> {
  const { offer, ids } = query;
  const { plan, groups } = decodePlan(offer.parameters, offer.sealedBytes);
  const evaluation = evaluationOf(plan, groups);
  checkTraffic(query, evaluation);
  if (query.items === 0) return async () => ({ positions: [], sealed: new Uint8Array(0) });

  const early = begun.get(run);
  begun.delete(run);
  const fits = early && samePlan(early.parameters, offer.parameters);
  const exchange = { ...(await (fits ? early.exchange : begin(run, plan))), plan };
  const answered: Group[] = [];
  for (const { first, items, last } of callsOf(query, evaluation)) {
    const bundles: Bundle[] = [];
    const received = await query.retrieve({
      items,
      last,
      request: ask(exchange, ids, first, first + items, bundles),
      answer: (answering) => receiveGroups(run, query, answering, items),
    });
    const each = received.length / bundles.length;
    for (const [at, results] of received.entries())
      answered.push({ bundle: bundles[Math.floor(at / each)], results });
  }
  return () => match(exchange, answered);
}

export const fheClient: ClientMethod = {
  check({ parameters, sealedBytes }) {
    decodePlan(parameters, sealedBytes);
    return { prefixBits: 0 };
  },
  estimate({ parameters, sealedBytes }, items) {
    const { plan, groups } = decodePlan(parameters, sealedBytes);
    return {
      downloadBytes: evaluationsFor(plan, items) * evaluationOf(plan, groups).downloadBytes,
      seconds: secondsOf(plan, groups, items),
    };
  },
  warmUp,
  query,
};
