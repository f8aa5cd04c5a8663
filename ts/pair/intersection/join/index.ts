// An intersection on top of an OPRF, with labels and several kinds of key. For each kind in order of priority,
// both sides evaluate their keys under a fresh OPRF key, and the sender then sends its outputs' tags.
import { type Rows, sortTags } from '../../../blocks/bins/index.ts';
import { bytesForBits } from '../../../blocks/bits.ts';
import type { Cost } from '../../../blocks/cost.ts';
import { forEachIndex } from '../../../blocks/loop.ts';
import { discard, requireMemory } from '../../../blocks/memory.ts';
import { selectRows } from '../../../blocks/rows.ts';
import { handled, type Item, Region, type Run, randomBytes } from '../../../runtime/index.ts';
import type { Role } from '../../../wire/index.ts';
import {
  type Agreement,
  DIGEST_BYTES,
  deriveSeed,
  eitherIsEmpty,
  known,
  type Outcome,
  type Session,
} from '../../session/index.ts';
import type { Membership, Oprf, OprfSetting } from '../method.ts';
import { LabelSealer, openLabels } from './labels.ts';
import type { JoinLayout } from './layout.ts';
import { checkReceipts, receiptTraffic, sendReceipts } from './receipts.ts';
import { receiveTags, type Searched, type SortedOutputs, sendTags, tagTraffic } from './tags.ts';

export { agreeOnLayout, type JoinAnnouncement, type JoinLayout, LABEL_OPTIONS } from './layout.ts';

/** What one side found among its keys of one kind. Both lists go by the keys' numbers. */
export interface Found {
  readonly membership: Membership;
  readonly labels?: readonly (Item | undefined)[];
}

/** Nothing for a kind of which either side has no key. */
export type FoundByKind = readonly (Found | undefined)[];

const SECONDS_A_TAG = 0.15e-6;

export function joinCost(oprf: Oprf, { agreed, mutual }: Agreement<JoinLayout>): Cost {
  const total = { bytes: 0, seconds: 0 };
  for (const sizes of agreed.kinds.filter((kind) => !eitherIsEmpty(kind))) {
    const { senderSize, receiverSize } = sizes;
    const { bytes, seconds } = oprf.cost(sizes);
    total.bytes +=
      bytes + tagTraffic(senderSize, agreed.sealedBytes) + (mutual ? receiptTraffic(senderSize) : 0);
    total.seconds += seconds + (senderSize + receiverSize) * SECONDS_A_TAG;
  }
  return total;
}

/** The kinds of which both sides have keys, each with the setting of its OPRF. */
function sharedKinds(session: Session<JoinLayout>): Promise<(OprfSetting & { kind: number })[]> {
  const { run, agreed } = session;
  const kinds = agreed.kinds.map((sizes, kind) => ({ ...sizes, kind, run, outputBytes: agreed.outputBytes }));
  return Promise.all(
    kinds
      .filter((sizes) => !eitherIsEmpty(sizes))
      .map(async (setting) => ({ ...setting, seed: await deriveSeed(session, `kind ${setting.kind}`) })),
  );
}

const receiptSeed = (session: Session, kind: number): Promise<Uint8Array> =>
  deriveSeed(session, `receipts ${kind}`);

/** Takes the outputs over, and gives up the digests from which they came. */
async function sortOutputs(run: Run, outputs: Rows, digests: Uint8Array): Promise<SortedOutputs> {
  discard(digests);
  const { sorted, order } = await sortTags(run, outputs);
  if (outputs.data instanceof Region) outputs.data.free();
  else run.wipe(outputs.data);
  return { sorted: run.secret(sorted), order: run.secret(order), width: outputs.width };
}

/** Has a result only in a mutual run. */
export async function* sendJoin(session: Session<JoinLayout>, oprf: Oprf): Role<FoundByKind> {
  const { run, keys, agreed, mutual } = session;
  const sealer = new LabelSealer(run, keys, agreed.sealedBytes);
  const sent = new Map<number, SortedOutputs>();
  for (const { kind, ...setting } of await sharedKinds(session)) {
    const { digests } = keys.index.lists[kind].store;
    const own = await sortOutputs(run, yield* oprf.send(setting, digests), digests);
    yield* sendTags(run, own, agreed.sealedBytes, sealer.forKind(kind, own));
    if (mutual) sent.set(kind, own);
    else discard(own.sorted, own.order);
  }
  const found: Found[] = [];
  for (const [kind, own] of sent) {
    found[kind] = { membership: yield* checkReceipts(run, await receiptSeed(session, kind), own) };
  }
  return found;
}

/** Takes no branch on what matched. */
async function membershipOf(
  run: Run,
  { order }: SortedOutputs,
  searched: readonly Searched[],
): Promise<Membership> {
  const membership = run.secret(new Uint8Array(order.length));
  for (const { ownStart, places } of searched) {
    await forEachIndex(run, places.length, (at) => {
      membership[order[ownStart + at]] = ~places[at] >>> 31;
    });
  }
  return membership;
}

/**
 * A record gets one match, so the receiver need not learn what its later keys match. Each key whose records
 * have all matched becomes a random digest. The sender could time this, so no step depends on what matched.
 */
class MatchedRecords {
  readonly #session: Session;
  readonly #hasMatched: Uint8Array;

  constructor(session: Session) {
    this.#session = session;
    this.#hasMatched = session.run.secret(new Uint8Array(session.keys.index.total));
  }

  add(kind: number, membership: Membership): Promise<void> {
    const { numbers, positions } = this.#session.keys.index.lists[kind];
    return forEachIndex(this.#session.run, numbers.length, (key) => {
      this.#hasMatched[positions[key]] |= membership[numbers[key]];
    });
  }

  async withdrawKeys(kind: number): Promise<void> {
    const { run, keys } = this.#session;
    const { numbers, positions, count, store } = keys.index.lists[kind];
    const isWanted = run.secret(new Uint8Array(bytesForBits(count)));
    await forEachIndex(run, numbers.length, (key) => {
      isWanted[numbers[key] >>> 3] |= (this.#hasMatched[positions[key]] ^ 1) << (numbers[key] & 7);
    });
    const random = run.secret(randomBytes(store.digests.length));
    const digests = run.secret(await selectRows(run, isWanted, random, store.digests, DIGEST_BYTES));
    store.digests.set(digests);
    run.wipe(isWanted, random, digests);
  }
}

export async function* receiveJoin(session: Session<JoinLayout>, oprf: Oprf): Role<Outcome<FoundByKind>> {
  const { run, keys, agreed, mutual } = session;
  const kinds = await sharedKinds(session);
  const keptLabels = kinds.reduce(
    (total, sizes) => total + Math.min(sizes.senderSize, sizes.receiverSize),
    0,
  );
  requireMemory(keptLabels * agreed.sealedBytes, "Holding the sender's labels", 'Split the set.');

  // In a mutual run the sender is owed every match of its own records, so no key is withdrawn.
  const matched = mutual || kinds.length < 2 ? undefined : new MatchedRecords(session);
  const received: { kind: number; sorting: Promise<SortedOutputs>; search: Outcome<Searched[]> }[] = [];
  for (const [turn, { kind, ...setting }] of kinds.entries()) {
    if (turn > 0) await matched?.withdrawKeys(kind);
    const { digests } = keys.index.lists[kind].store;
    const sorting = handled(sortOutputs(run, yield* oprf.receive(setting, digests), digests));
    let search = yield* receiveTags(run, sorting, setting.senderSize, agreed.sealedBytes);
    if (mutual || turn + 1 < kinds.length) {
      const searched = await search();
      await matched?.add(kind, await membershipOf(run, await sorting, searched));
      search = known(searched);
    }
    received.push({ kind, sorting, search });
  }
  // Only now, so that the sender cannot choose one kind's keys by what matched in another.
  for (const { kind, sorting, search } of mutual ? received : []) {
    const { senderSize } = agreed.kinds[kind];
    yield* sendReceipts(run, await receiptSeed(session, kind), await sorting, await search(), senderSize);
  }

  return async () => {
    const found: Found[] = [];
    for (const { kind, sorting, search } of received) {
      const [own, searched] = await Promise.all([sorting, search()]);
      const labels =
        agreed.sealedBytes > 0 ? await openLabels(run, own, searched, agreed.sealedBytes) : undefined;
      found[kind] = { membership: await membershipOf(run, own, searched), labels };
      discard(own.sorted, own.order);
    }
    return found;
  };
}
