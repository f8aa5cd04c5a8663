// A table that this process holds whole. Encoding takes one quick pass over the records, so a saved set keeps
// only the table's parameters, by which the replicas that load it agree.
import { requireMemory } from '../../../blocks/memory.ts';
import { KEYS_BYTES } from '../../../blocks/pir/shape.ts';
import type { Run } from '../../../runtime/index.ts';
import type { Change, Records } from '../../set/records.ts';
import { type RecordReader, readerOf } from '../../set/stream.ts';
import type { LocalTable, SenderMethod, SetVersion, Tuning } from '../method.ts';
import { AnsweringTable, type Routed } from './answer.ts';
import { EncodedTable } from './encoded.ts';
import { itemBytes, type PirPlan, tableBytes, USUAL_STASH_BYTES } from './plan.ts';
import { corrupt, isTooLarge, planFor, plansFor, requirePlan, savedPlan, stashFits } from './planner.ts';

/** A table is kept until the set would fit this share of it. */
const LEAST_USE = 0.9;
/** No saved table is emptier than this, so parameters that say so are damaged. */
const SAVED_USE = 0.1;

class PirTable extends AnsweringTable implements LocalTable {
  constructor(
    private readonly encoded: EncodedTable,
    private readonly tuning: Tuning,
    /** The set's size when the table was last made whole. */
    private readonly builtFor: number,
  ) {
    super(encoded.extent.plan);
  }

  protected scan(run: Run, queries: readonly Routed[]): Promise<Uint8Array[]> {
    return Promise.all(queries.map(({ query, part }) => this.encoded.scan(part, query, run)));
  }

  protected async stash(): Promise<readonly Uint8Array[]> {
    return this.encoded.stash;
  }

  async update(run: Run, { records }: SetVersion, change: Change): Promise<LocalTable> {
    const { plan, tuning, builtFor } = this;
    if (records.count < builtFor && isTooLarge(plan, records.count, tuning, LEAST_USE))
      return build(run, records, tuning);
    if (mayHold(plan, records.count)) {
      const encoded = await this.encoded.update(run, records, change);
      if (stashFits(plan, encoded.stash.length)) return new PirTable(encoded, tuning, builtFor);
    }
    return build(run, records, tuning, true);
  }

  save(): Uint8Array[] {
    return [];
  }
}

/** False where the records that outnumber the table's slots would overfill the stash by themselves. */
function mayHold(plan: PirPlan, size: number): boolean {
  return stashFits(plan, size - plan.parts * plan.segments * plan.segmentBuckets * plan.capacity);
}

function checkMemory(plan: PirPlan): void {
  const advice = 'Use shorter labels, split the set into shards, or free some memory.';
  requireMemory(tableBytes(plan), "The table of the method 'pir'", advice);
}

function encode(run: Run, plan: PirPlan, source: RecordReader): Promise<EncodedTable> {
  checkMemory(plan);
  return EncodedTable.build(run, { plan, firstPart: 0, parts: plan.parts }, source);
}

async function build(run: Run, records: Records, tuning: Tuning, isGrowing = false): Promise<PirTable> {
  const plans = plansFor(records.count, tuning, { isGrowing });
  for (;;) {
    const plan = plans.next().value;
    const encoded = await encode(run, plan, readerOf(records));
    if (stashFits(plan, encoded.stash.length)) return new PirTable(encoded, tuning, records.count);
  }
}

async function restore(
  run: Run,
  size: number,
  tuning: Tuning,
  parameters: Uint8Array,
  records: RecordReader,
): Promise<PirTable> {
  const plan = savedPlan(parameters, tuning);
  if (plan.shards !== 1 || !mayHold(plan, size) || isTooLarge(plan, size, tuning, SAVED_USE)) throw corrupt();
  const encoded = await encode(run, plan, records);
  if (!stashFits(plan, encoded.stash.length)) throw corrupt();
  return new PirTable(encoded, tuning, size);
}

export const pirSender: SenderMethod = {
  build: (run, { records }, tuning) => build(run, records, tuning),

  load: async (run, { records }, tuning, next) =>
    restore(run, records.count, tuning, await next(), readerOf(records)),

  fromStream: restore,

  checkFits: (size, tuning) => checkMemory(requirePlan(size, tuning)),

  traffic(size, tuning): number {
    const plan = planFor(size, tuning);
    if (!plan) return Infinity;
    const { uploadBytes, downloadBytes } = itemBytes(plan);
    return KEYS_BYTES + USUAL_STASH_BYTES + tuning.querySize * (uploadBytes + downloadBytes);
  },

  firstDownload: (size, tuning) => USUAL_STASH_BYTES + itemBytes(requirePlan(size, tuning)).downloadBytes,
};
