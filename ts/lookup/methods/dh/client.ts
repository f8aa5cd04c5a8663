// The client's half of Resende and Aranha 2018, Figure 2: fetch the filter or its changes, then check.
import { Pipeline, PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send, type ValueOf } from '../../../wire/index.ts';
import type { Announced } from '../../client/announced.ts';
import { Turns } from '../../turns.ts';
import type { ClientMethod, Held, Matcher, Query } from '../method.ts';
import { type Cuckoo, EMPTY, lookUp, partOf, patch } from './cuckoo.ts';
import { Fetch, filterBytes, MAX_PART_BYTES, Part, Plan, readShape, type Shape } from './shape.ts';
import type { Filter, StoredFilter } from './stored-filter.ts';

const PLAN_BYTES = 13;

function familyOf({ publicKey, rules, labelBytes }: Announced): string {
  return `${publicKey} ${rules} ${labelBytes}`;
}

function checkDownload(bytes: number, { maxDownloadBytes }: Query): void {
  if (bytes <= maxDownloadBytes) return;
  throw new PsiError(
    'LIMIT',
    `The filter takes about ${bytes} bytes or more, and maxDownloadBytes is ${maxDownloadBytes}. Raise it, or have the sender use 'fhe'.`,
  );
}

/**
 * Builds or patches a table for each part as it arrives. `allowed` says which part may come at each
 * position. Undefined means that a delta does not fit `old`.
 */
async function* receiveParts(
  run: Run,
  query: Query,
  plan: ValueOf<typeof Plan>,
  { shape, tables: old }: Pick<Filter, 'shape' | 'tables'>,
  allowed: (index: number, position: number) => boolean,
): Role<Map<number, Cuckoo> | undefined> {
  const tables = new Map(old);
  let diverged = false;
  const building = new Pipeline<[number, Cuckoo | undefined]>(run, ([index, table]) => {
    if (table) tables.set(index, table);
    else diverged = true;
  });
  let bytes = 0;
  for (let position = 0, last = -1; position < plan.parts; position++) {
    const part = yield* expect(Part, { atMost: MAX_PART_BYTES });
    if (part.index <= last || !allowed(part.index, position))
      throw protocolError('it sent the wrong part of its filter');
    last = part.index;
    bytes += part.removed.length + part.added.length;
    checkDownload(bytes, query);
    await building.push(patch(run, shape, old.get(last) ?? EMPTY, part).then((table) => [part.index, table]));
    run.progress('download', position + 1, plan.parts);
  }
  await building.drain();
  return diverged ? undefined : tables;
}

async function* ask(query: Query, buckets: number[], held?: Filter): Role<ValueOf<typeof Plan>> {
  yield* send(Fetch, {
    buckets,
    held: held && { version: held.version, ...held.shape },
    maxBytes: query.maxDownloadBytes,
  });
  const plan = yield* expect(Plan, { exactly: PLAN_BYTES });
  if (plan.delta && !held) throw protocolError('it sent changes to a filter that this side lacks');
  checkDownload(plan.bytes, query);
  return plan;
}

function askNothing(): Role {
  return send(Fetch, { buckets: [], held: undefined, maxBytes: 0 });
}

async function* receiveBuckets(
  run: Run,
  query: Query,
  plan: ValueOf<typeof Plan>,
  buckets: number[],
): Role<Map<number, Cuckoo>> {
  const { prefixBits, ...shape } = readShape(query.offer);
  const each = 2 ** (shape.partBits - prefixBits);
  checkDownload(filterBytes(shape, query.offer.size, buckets.length / 2 ** prefixBits), query);
  const inOrder = (index: number, at: number): boolean =>
    index === buckets[Math.floor(at / each)] * each + (at % each);
  const tables = yield* receiveParts(run, query, plan, { shape, tables: new Map() }, inOrder);
  if (tables?.size !== buckets.length * each) throw protocolError('its filter is incomplete');
  return tables;
}

function sizeOf(tables: ReadonlyMap<number, Cuckoo>): number {
  let size = 0;
  for (const table of tables.values()) size += table.count;
  return size;
}

/** Brings a filter, or none, to the offered version. */
async function* refresh(run: Run, query: Query<Announced>, held: Filter | undefined): Role<Filter> {
  const { offer } = query;
  const current = { family: familyOf(offer), version: offer.version };
  let plan = yield* ask(query, [0], held);
  if (held && plan.delta) {
    const tables = yield* receiveParts(run, query, plan, held, (index) => held.tables.has(index));
    if (tables && sizeOf(tables) === offer.size) {
      yield* askNothing();
      return { ...current, shape: held.shape, tables };
    }
    plan = yield* ask(query, [0]);
  }
  const tables = yield* receiveBuckets(run, query, plan, [0]);
  if (sizeOf(tables) !== offer.size) throw protocolError('its filter is not of the size that it announced');
  return { ...current, shape: readShape(offer), tables };
}

/** Fetches the bucket of every id, dummies included, in sorted order. Nothing is kept. */
async function* queryBuckets(run: Run, query: Query, shape: Shape, prefixBits: number): Role<Matcher> {
  const prefixes = new Uint32Array(query.items).map((_, i) => partOf(query.ids, i, prefixBits));
  const buckets = [...new Set(prefixes.sort())];
  let tables = new Map<number, Cuckoo>();
  if (buckets.length === 0) yield* askNothing();
  else tables = yield* receiveBuckets(run, query, yield* ask(query, buckets), buckets);
  return () => lookUp(run, shape, tables, query.ids);
}

export class DhClient implements ClientMethod<Announced> {
  readonly #allowPrefixBits: number;
  readonly #store: (offer: Announced) => StoredFilter | undefined;
  readonly #refreshing = new Turns();
  readonly #storing = new Turns();
  #stored: StoredFilter | undefined;
  #loaded = false;
  #filter: Filter | undefined;
  /** The announcement that the filter was last fetched for. */
  #sequence = -1;

  constructor(allowPrefixBits: number, store: (offer: Announced) => StoredFilter | undefined) {
    this.#allowPrefixBits = allowPrefixBits;
    this.#store = store;
  }

  check(offer: Announced): void {
    const { prefixBits } = readShape(offer);
    if (prefixBits <= this.#allowPrefixBits) return;
    throw new PsiError(
      'MISMATCH',
      `The sender would learn ${prefixBits} bits about each item, and the client allows ${this.#allowPrefixBits}. To accept that, set allowPrefixBits.`,
    );
  }

  async held(run: Run, offer: Announced): Promise<Held | undefined> {
    if (readShape(offer).prefixBits > 0) return undefined;
    if (!this.#loaded) await this.#refreshing.run(run.signal, () => this.#load(run, offer));
    const filter = this.#filterFor(offer);
    return (
      filter && { version: filter.version, match: (ids) => lookUp(run, filter.shape, filter.tables, ids) }
    );
  }

  async *query(run: Run, query: Query<Announced>): Role<Matcher> {
    const { offer, ids } = query;
    const { prefixBits, ...shape } = readShape(offer);
    if (prefixBits > 0) return yield* queryBuckets(run, query, shape, prefixBits);

    // Concurrent queries share one download. One that was asked later serves an earlier query too.
    const endTurn = await this.#refreshing.take(run.signal);
    try {
      const held = this.#filterFor(offer);
      if (held && (held.version === offer.version || this.#sequence > offer.sequence)) {
        yield* askNothing();
        return () => lookUp(run, held.shape, held.tables, ids);
      }
      const filter = yield* refresh(run, query, held);
      this.#filter = filter;
      this.#sequence = offer.sequence;
      return async () => {
        await this.#storing.run(
          run.signal,
          async () => this.#filter && this.#stored?.save(run, this.#filter),
        );
        return lookUp(run, filter.shape, filter.tables, ids);
      };
    } finally {
      endTurn();
    }
  }

  async #load(run: Run, offer: Announced): Promise<void> {
    if (this.#loaded) return;
    this.#stored = this.#store(offer);
    this.#filter ??= await this.#stored?.load(run);
    this.#loaded = true;
  }

  #filterFor(offer: Announced): Filter | undefined {
    return this.#filter?.family === familyOf(offer) ? this.#filter : undefined;
  }
}
