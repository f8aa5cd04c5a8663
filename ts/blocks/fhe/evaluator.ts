// The sender's side, which needs no SEAL. An unpacked ciphertext is laid out as wasm/fhe/ring.hpp says.
import {
  fheEvaluate,
  fheEvaluateTransformed,
  fhePackResult,
  fheTransform,
  fheUnpackFresh,
  fheUnpackResult,
} from '#kernels/fhe';
import { bytesOf, type Region, type Run } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { componentBytes, freshBytes, resultBytes, termCount, transformedBytes } from './parameters.ts';
import { type Ring, type RingRegion, radixArguments, tablesIn } from './ring.ts';

/** Ciphertexts in one call: few enough that even a small query's seeds are expanded on several threads. */
const FRESH_BATCH = 4;

/** Checks a peer's `count` fresh ciphertexts, and expands their seeds. */
export async function unpackFresh(
  run: Run,
  ring: Ring,
  packed: Uint8Array,
  count: number,
): Promise<Uint8Array> {
  const [from, to] = [freshBytes(ring), 2 * componentBytes(ring)];
  if (packed.length !== count * from) throw protocolError('its ciphertexts have the wrong length');
  const ciphertexts = new Uint8Array(count * to);
  await run.each(count, FRESH_BATCH, async (start, end) => {
    const { ok } = await fheUnpackFresh(run, {
      ring: tablesIn(run, ring),
      packed: packed.subarray(start * from, end * from),
      bytesEach: from,
      count: end - start,
      residues: ciphertexts.subarray(start * to, end * to),
    });
    if (!ok) throw protocolError('a ciphertext holds a coefficient out of range');
  });
  return ciphertexts;
}

/**
 * The value of `polynomial` in each slot, from the unpacked encryptions of `encodePowers`. Most of the work
 * is transforming its plaintexts, unless `precompute` has done that.
 */
export async function evaluate(
  run: Run,
  ring: Ring,
  powers: Region,
  polynomial: Uint8Array,
): Promise<Uint8Array> {
  const shared = { ring: tablesIn(run, ring), ...radixArguments(ring), terms: termCount(ring), powers };
  const transformed = run.precomputed(polynomial);
  const { result } = await (transformed
    ? fheEvaluateTransformed(run, { ...shared, transformed })
    : fheEvaluate(run, { ...shared, polynomial }));
  return bytesOf(result);
}

/** Keeps the transforms of a polynomial that many queries will evaluate, if the budget has room for them. */
export function precompute(run: Run, ring: Ring, polynomial: Uint8Array): Promise<void> {
  return run.precompute(polynomial, transformedBytes(ring), (transformed) =>
    fheTransform(run, { ring: tablesIn(run, ring), terms: termCount(ring), polynomial, transformed }),
  );
}

function resultArguments(
  run: Run,
  ring: Ring,
): { ring: RingRegion; widths: Uint32Array; components: number; bytes: number } {
  const widths = Uint32Array.from(ring.widths);
  return { ring: tablesIn(run, ring), widths, components: widths.length, bytes: resultBytes(ring) };
}

/** Switches a result's modulus down, to `resultBytes`. */
export async function packResult(run: Run, ring: Ring, result: Uint8Array): Promise<Uint8Array> {
  return (await fhePackResult(run, { ...resultArguments(run, ring), ciphertext: result })).packed;
}

/** A ciphertext modulo all primes but the last. Every residue is in range, whatever the peer sent. */
export async function unpackResult(
  run: Run,
  ring: Ring,
  packed: Uint8Array,
): Promise<Uint32Array<ArrayBuffer>> {
  if (packed.length !== resultBytes(ring)) throw protocolError('a ciphertext has the wrong length');
  return (await fheUnpackResult(run, { ...resultArguments(run, ring), packed })).ciphertext;
}
