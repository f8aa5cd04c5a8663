// Each shard holds an equal range of ids. Without `prefixBits`, every query goes to every shard, and the gateway
// folds their results into one under encryption, so that the client's traffic is that of a single table. With
// them, a query goes only to the shard of its part.
import { readQueries } from '../../../blocks/pir/expand.ts';
import { foldParts, NODE_BYTES } from '../../../blocks/pir/fold.ts';
import { KEYS_BYTES, PASS_QUERIES, QUERY_BYTES } from '../../../blocks/pir/shape.ts';
import { bytesOf, concatBytes, handled, type Run, sharedBytes, viewOf } from '../../../runtime/index.ts';
import { protocolError } from '../../../wire/index.ts';
import { readerOf } from '../../set/stream.ts';
import type { AskShards, NextChunk, Shard, Sharding, ShardRequest, Tuning } from '../method.ts';
import { AnsweringTable, type Routed } from './answer.ts';
import { EncodedTable, type Extent } from './encoded.ts';
import { bucketBytes, Parameters, type PirPlan, partBuckets, stashEntryBytes } from './plan.ts';
import { corrupt, plansFor, savedPlan, stashFits } from './planner.ts';

/** A shard is stored in blocks of about this size. */
export const STORED_BLOCK_BYTES = 16 << 20;

/**
 * The kind of a request is its number of queries, and one with none asks for the stash. The others are the
 * client's keys, and then two words and a ciphertext for each query: its place in the client's request, and its part.
 */
const STASH_KIND = 0;
const ROUTE_BYTES = 8;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function extentOf(plan: PirPlan, shard: number): Extent {
  const parts = plan.parts / plan.shards;
  return { plan, firstPart: shard * parts, parts };
}

function entriesOf(plan: PirPlan, stash: Uint8Array): Uint8Array[] {
  const bytes = stashEntryBytes(plan);
  return Array.from({ length: stash.length / bytes }, (_, at) => stash.slice(at * bytes, (at + 1) * bytes));
}

export class PirShard implements Shard {
  /** How many entries its stash has. */
  readonly groups: number;

  constructor(private readonly encoded: EncodedTable) {
    this.groups = encoded.stash.length;
  }

  /** The parameters, the shard's number before its stash, and the buckets. */
  save(): Uint8Array[] {
    const { extent, stash, blocks } = this.encoded;
    const number = Uint8Array.of(extent.firstPart / extent.parts);
    return [Parameters.encode(extent.plan), concatBytes([number, ...stash]), ...blocks];
  }

  static async load(tuning: Tuning, next: NextChunk): Promise<PirShard> {
    const plan = savedPlan(await next(), tuning);
    const numbered = await next();
    const stashed = (numbered.length - 1) / stashEntryBytes(plan);
    const extent = extentOf(plan, numbered[0]);
    if (!(numbered[0] < plan.shards && Number.isInteger(stashed) && Number.isInteger(extent.parts)))
      throw corrupt();
    const blocks: Uint8Array[] = [];
    for (let left = extent.parts * partBuckets(plan) * bucketBytes(plan); left > 0; ) {
      const chunk = await next();
      if (chunk.length === 0 || chunk.length !== Math.min(left, (blocks[0] ?? chunk).length)) throw corrupt();
      blocks.push(sharedBytes(chunk.length));
      blocks.at(-1)!.set(chunk);
      left -= chunk.length;
    }
    return new PirShard(new EncodedTable(extent, blocks, entriesOf(plan, numbered.subarray(1))));
  }

  requestBytes(kind: number): number | undefined {
    if (kind === STASH_KIND) return 0;
    return kind <= PASS_QUERIES ? KEYS_BYTES + kind * (ROUTE_BYTES + QUERY_BYTES) : undefined;
  }

  async *evaluate(run: Run, kind: number, request: Uint8Array): AsyncGenerator<Uint8Array> {
    const { extent, stash } = this.encoded;
    if (kind === STASH_KIND) return yield* stash;
    const { plan, firstPart, parts } = extent;
    const routes = viewOf(request.subarray(KEYS_BYTES));
    const queries = await readQueries(run, plan.shape, {
      keys: request.subarray(0, KEYS_BYTES),
      queries: request.subarray(KEYS_BYTES + kind * ROUTE_BYTES),
    });
    const roots = queries.map((query, at) => {
      const index = routes.getUint32(at * ROUTE_BYTES, true);
      const part = plan.prefixBits > 0 ? routes.getUint32(at * ROUTE_BYTES + 4, true) : firstPart;
      if (part < firstPart || part >= firstPart + parts)
        throw protocolError('it asked for a part of another shard');
      return handled(this.encoded.scan(part, { ...query, index }, run));
    });
    for (const root of roots) yield await root;
  }
}

async function collect(results: AsyncIterable<Uint8Array>): Promise<Uint8Array[]> {
  const all: Uint8Array[] = [];
  for await (const result of results) all.push(result);
  return all;
}

class GatewayTable extends AnsweringTable {
  /** Fetched from the shards once. */
  #stash: Uint8Array[] | undefined;

  constructor(
    plan: PirPlan,
    private readonly stashed: readonly number[],
    private readonly ask: AskShards,
  ) {
    super(plan);
  }

  protected async scan(run: Run, queries: readonly Routed[], keys: Uint8Array): Promise<Uint8Array[]> {
    const { prefixBits, parts, shards, pages } = this.plan;
    const shares = this.stashed.map((_, shard) =>
      queries.filter(({ part }) => prefixBits === 0 || Math.floor((part * shards) / parts) === shard),
    );
    const requests = shares.map((share): ShardRequest | undefined => {
      if (share.length === 0) return undefined;
      const routes = Uint32Array.from(share.flatMap(({ query, part }) => [query.index, part]));
      const request = concatBytes([keys, bytesOf(routes), ...share.map(({ query }) => query.ciphertext)]);
      return { kind: share.length, request, results: share.length, resultBytes: pages * NODE_BYTES };
    });
    const results = await collect(this.ask(run, requests));
    const asked = shares.flat();
    const roots: Uint8Array[] = [];
    await run.each(queries.length, 1, async (at) => {
      const own = results.filter((_, result) => asked[result] === queries[at]);
      roots[at] = await foldParts(run, queries[at].query, own);
    });
    return roots;
  }

  protected async stash(run: Run): Promise<readonly Uint8Array[]> {
    const asked = { kind: STASH_KIND, request: new Uint8Array(), resultBytes: stashEntryBytes(this.plan) };
    const requests = this.stashed.map((results) => (results > 0 ? { ...asked, results } : undefined));
    this.#stash ??= await collect(this.ask(run, requests));
    return this.#stash;
  }
}

export const pirSharding: Sharding<PirPlan> = {
  hasEqualRanges: true,

  async prepare(sizes, tuning, buildAll) {
    const plans = plansFor(sum(sizes), tuning, { shards: sizes.length });
    for (;;) {
      const plan = plans.next().value;
      if (stashFits(plan, sum(await buildAll(plan)))) return Parameters.encode(plan);
    }
  },

  async build(run, records, _tuning, plan, shard) {
    return new PirShard(
      await EncodedTable.build(run, extentOf(plan, shard), readerOf(records), STORED_BLOCK_BYTES),
    );
  },

  load: (_run, tuning, next) => PirShard.load(tuning, next),

  join(parameters, stashed, tuning, ask) {
    const plan = savedPlan(parameters, tuning);
    if (plan.shards !== stashed.length || !stashFits(plan, sum(stashed))) throw corrupt();
    return new GatewayTable(plan, stashed, ask);
  },
};
