// The client fetches the bucket of every id, dummies included, and searches the buckets once the exchange is over.
import { pirLocate, pirSearch } from '#kernels/pir';
import { type Asked, ask } from '../../../blocks/pir/request.ts';
import { ANSWER_BYTES, KEYS_BYTES, PASS_QUERIES, SEED_BYTES } from '../../../blocks/pir/shape.ts';
import { bytesOf, concatBytes, equalBytes, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send } from '../../../wire/index.ts';
import { ID_BYTES, prefixAt } from '../../set/records.ts';
import type { ClientMethod, Estimate, Hits, Matcher, Offer, Query } from '../method.ts';
import { BYTE_SECONDS, checkTraffic } from '../traffic.ts';
import { Answer, Keys, Parts, Queries, Stash } from './messages.ts';
import {
  CHECK_BYTES,
  itemBytes,
  MAX_STASH_BYTES,
  type PirPlan,
  partBuckets,
  readPlan,
  requestItems,
  stashCheck,
  stashEntryBytes,
  USUAL_STASH_BYTES,
} from './plan.ts';

/** The sender's seconds on one core: to transform a page, to multiply it for a query, and for a query's leaf. */
const SECONDS = { transform: 9e-6, multiply: 3e-6, leaf: 2.5e-4 };

/** One request, and what came back. */
interface Fetched {
  /** Where its ids stand among the query's. */
  readonly positions: readonly number[];
  readonly ids: Uint8Array;
  readonly seed: Uint8Array;
  readonly open: Asked['open'];
  readonly answers: Uint8Array;
  readonly stash: Uint8Array;
}

const partOf = ({ prefixBits }: PirPlan, ids: Uint8Array, position: number): number =>
  Math.floor(prefixAt(ids, position * ID_BYTES) / 2 ** (32 - prefixBits));

async function* receive(run: Run, plan: PirPlan, items: number): Role<Pick<Fetched, 'answers' | 'stash'>> {
  const answers: Uint8Array[] = [];
  while (answers.length < items * plan.choices) {
    answers.push(yield* expect(Answer, { exactly: plan.pages * ANSWER_BYTES }));
    run.progress('answering', answers.length, items * plan.choices);
  }
  const stash = yield* expect(Stash, { atMost: CHECK_BYTES + MAX_STASH_BYTES });
  return { answers: concatBytes(answers), stash };
}

async function fetch(
  run: Run,
  query: Query,
  plan: PirPlan,
  positions: number[],
  last: boolean,
): Promise<Fetched> {
  const items = positions.length;
  const ids = run.secret(
    concatBytes(positions.map((at) => query.ids.subarray(at * ID_BYTES, (at + 1) * ID_BYTES))),
  );
  const { places } = await pirLocate(run, { layout: plan, ids, count: items }, { mayRunInPlace: true });
  const { request, open } = await ask(run, plan.shape, places);
  async function* sendRequest(): Role {
    yield* send(Keys, request.keys);
    if (plan.prefixBits > 0)
      yield* send(Parts, bytesOf(Uint32Array.from(positions, (_, at) => partOf(plan, ids, at))));
    yield* send(Queries, request.queries);
  }
  async function* answer({ parameters }: Offer): ReturnType<typeof receive> {
    if (!equalBytes(parameters, query.offer.parameters))
      throw protocolError('it answered from another table');
    return yield* receive(run, plan, items);
  }
  const received = await query.retrieve({ items, last, request: sendRequest(), answer });
  return { positions, ids, seed: request.keys.slice(0, SEED_BYTES), open, ...received };
}

/** Undefined if anything is spoiled. Which bucket it was would tell a sender who read the logs about the items. */
async function search(run: Run, layout: PirPlan, fetched: Fetched): Promise<Hits | undefined> {
  const { positions, ids, seed, answers, open } = fetched;
  const buckets = await open(answers);
  const stash = fetched.stash.subarray(CHECK_BYTES);
  const stashed = stash.length / stashEntryBytes(layout);
  if (!Number.isInteger(stashed)) return undefined;
  const options = { mayRunInPlace: positions.length <= PASS_QUERIES };
  const check = await stashCheck(run, layout, stash, seed);
  const result = await pirSearch(
    run,
    { layout, ids, count: positions.length, buckets, stash, stashed },
    options,
  );
  run.wipe(buckets);
  if (!result.ok || !equalBytes(check, fetched.stash.subarray(0, CHECK_BYTES))) return undefined;
  const { sealedBytes } = layout;
  const found = [...positions.keys()].filter((at) => result.found[at] === 1);
  return {
    positions: found.map((at) => positions[at]),
    sealed: concatBytes(found.map((at) => result.sealed.subarray(at * sealedBytes, (at + 1) * sealedBytes))),
  };
}

async function match(run: Run, plan: PirPlan, all: readonly Fetched[]): Promise<Hits> {
  const hits: (Hits | undefined)[] = [];
  for (const fetched of all) hits.push(await search(run, plan, fetched));
  if (!hits.every((each) => each !== undefined))
    throw protocolError(
      'its answer is spoiled, so the result is unknown, and asking again can tell it about your items',
    );
  return {
    positions: hits.flatMap(({ positions }) => positions),
    sealed: concatBytes(hits.map(({ sealed }) => sealed)),
  };
}

async function query(run: Run, query: Query): Promise<Matcher> {
  const { items, ids, callBytes } = query;
  const plan = readPlan(query.offer);
  const each = itemBytes(plan);
  checkTraffic(query, { capacity: 1, ...each });
  const fitting = Math.floor((callBytes - KEYS_BYTES) / Math.max(each.uploadBytes, each.downloadBytes));
  const most = Math.max(1, Math.min(requestItems(plan), fitting));
  // In the order of their parts, which then do not show the order of the items, or which come last as dummies.
  const order = Array.from({ length: items }, (_, position) => position);
  if (plan.prefixBits > 0) order.sort((a, b) => partOf(plan, ids, a) - partOf(plan, ids, b));
  const all: Fetched[] = [];
  for (let first = 0; first < items; first += most) {
    all.push(await fetch(run, query, plan, order.slice(first, first + most), first + most >= items));
  }
  return () => match(run, plan, all);
}

function estimate(offer: Offer, items: number): Estimate {
  const plan = readPlan(offer);
  const each = itemBytes(plan);
  const [requests, queries] = [Math.ceil(items / requestItems(plan)), items * plan.choices];
  const downloadBytes = requests * USUAL_STASH_BYTES + items * each.downloadBytes;
  const uploadBytes = requests * KEYS_BYTES + items * each.uploadBytes;
  // Shards work side by side, and only queries of one part share a pass.
  const passes = Math.max(Math.ceil(queries / PASS_QUERIES), Math.min(items, 2 ** plan.prefixBits));
  const scan = partBuckets(plan) * plan.pages * (passes * SECONDS.transform + queries * SECONDS.multiply);
  const expansion = queries * plan.shape.fanOut * SECONDS.leaf;
  return { downloadBytes, seconds: scan + expansion + (uploadBytes + downloadBytes) * BYTE_SECONDS };
}

export const pirClient: ClientMethod = { check: readPlan, estimate, query };
