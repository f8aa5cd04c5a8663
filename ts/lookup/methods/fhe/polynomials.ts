// Builds a table's polynomials, or renews those of some bins.
import {
  encodePolynomial,
  plainBytes,
  type Ring,
  type SlotRows,
  termCount,
} from '../../../blocks/fhe/index.ts';
import type { Run } from '../../../runtime/index.ts';
import type { Records } from '../../set/records.ts';
import { HashedRecords } from './entries.ts';
import { groupsFor, Interpolation, type Piece } from './interpolation.ts';
import { binsOf, binsPerBundle, CHECK_SLOTS, type FhePlan, partsOf } from './plan.ts';
import { expectedGroups } from './planner.ts';

/** These depend on the plan and on the records alone, never on the order in which the records came. */
export interface Polynomials {
  /** For each bin. */
  readonly partitions: Uint32Array;
  /** For each bundle, by group and then by part. */
  readonly bundles: readonly (readonly Uint8Array[])[];
}

/** 1 + x + x^2 + ..., which the client can work out for itself. */
function checkRows(ring: Ring): SlotRows {
  const slots = Uint32Array.from({ length: CHECK_SLOTS }, (_, i) => ring.degree - CHECK_SLOTS + i);
  const rows = new (plainBytes(ring) === 2 ? Uint16Array : Uint32Array)(CHECK_SLOTS * termCount(ring));
  return { slots, rows: rows.fill(1) };
}

function slotsOf({ fhe, copies }: FhePlan, { bins }: Piece): Uint32Array {
  const span = binsPerBundle(fhe.degree, copies);
  const slot = (_: unknown, i: number): number =>
    (bins[Math.floor(i / copies)] % span) * copies + (i % copies);
  return Uint32Array.from({ length: bins.length * copies }, slot);
}

/** Without `previous`, `bins` must be all of them. */
export async function interpolateBins(
  run: Run,
  plan: FhePlan,
  ring: Ring,
  records: Records,
  bins: Uint32Array,
  previous?: Polynomials,
): Promise<Polynomials> {
  const span = binsPerBundle(ring.degree, plan.copies);
  const hashed = await HashedRecords.count(run, plan, records);
  const interpolation = new Interpolation(run, plan, hashed, expectedGroups(plan, records.count));
  const partitions = previous?.partitions.slice() ?? new Uint32Array(binsOf(plan));
  const changes = Array.from(
    { length: plan.bundles },
    (): { slots: Uint32Array; rows: Uint8Array[] }[] => [],
  );
  let done = 0;
  for await (const piece of interpolation.pieces(bins)) {
    for (const [i, bin] of piece.bins.entries()) partitions[bin] = piece.partitions[i];
    changes[Math.floor(piece.bins[0] / span)].push({ slots: slotsOf(plan, piece), rows: piece.rows });
    done += piece.bins.length;
    run.progress('interpolating', done, bins.length);
  }

  const count = groupsFor(plan, partitions) * partsOf(plan);
  const check = checkRows(ring);
  const bundles = changes.map((): Uint8Array[] => []);
  await run.each(plan.bundles * count, 1, async (position) => {
    const [bundle, index] = [Math.floor(position / count), position % count];
    const old = previous?.bundles[bundle][index];
    const pieces = changes[bundle].map(({ slots, rows }) => ({
      slots,
      rows: rows[index] ?? new Uint8Array(rows[0].length),
    }));
    bundles[bundle][index] =
      old && pieces.length === 0 ? old : await encodePolynomial(run, ring, [...pieces, check], old);
  });
  return { partitions, bundles };
}
