// Between slots and plaintexts. Both are N words below t.
import { fheEncodePolynomial, fheEncodePowers } from '#kernels/fhe';
import { type Run, sharedBytes } from '../../runtime/index.ts';
import { polynomialBytes, sum, termCount } from './parameters.ts';
import { type Ring, radixArguments, tablesIn } from './ring.ts';

/** The plaintexts to encrypt for an evaluation at `slots`, back to back. The run wipes them. */
export async function encodePowers(run: Run, ring: Ring, slots: Uint32Array): Promise<Uint32Array> {
  return (await fheEncodePowers(run, { ring: tablesIn(run, ring), slots, ...radixArguments(ring) }))
    .plaintexts;
}

/** The polynomials of some slots: for each, `termCount` signed coefficients of `plainBytes`, lowest first. */
export interface SlotRows {
  readonly slots: Uint32Array;
  readonly rows: ArrayBufferView;
}

/** A polynomial for `evaluate`. Slots that are not named keep what `previous` has, or else zero. */
export async function encodePolynomial(
  run: Run,
  ring: Ring,
  pieces: readonly SlotRows[],
  previous?: Uint8Array,
): Promise<Uint8Array> {
  const polynomial = sharedBytes(polynomialBytes(ring));
  await fheEncodePolynomial(run, {
    ring: tablesIn(run, ring),
    terms: termCount(ring),
    previous,
    slots: pieces.map(({ slots }) => slots),
    rows: pieces.map(({ rows }) => rows),
    count: sum(pieces.map(({ slots }) => slots.length)),
    polynomial,
  });
  return polynomial;
}
