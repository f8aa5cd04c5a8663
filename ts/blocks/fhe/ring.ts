import { fheRing } from '#kernels/fhe';
import { type Region, type Run, sharedBytes } from '../../runtime/index.ts';
import { type FheParameters, plainBytes, powerCount } from './parameters.ts';

/** Parameters with their NTT tables. It is public and immutable, and outlives the run that made it. */
export interface Ring extends FheParameters {
  readonly tables: Uint8Array;
}

/** A kernel's `const Ring*`, with the fields on which the sizes of other buffers depend. */
export type RingRegion = Region & { degree: number; primeCount: number; plainBytes: number };

const regions = new WeakMap<Run, Map<Uint8Array, RingRegion>>();

/** A run copies the tables in once, and not for every call. */
export function tablesIn(run: Run, ring: Ring): RingRegion {
  const { tables, degree, primes } = ring;
  const known = regions.get(run) ?? new Map<Uint8Array, RingRegion>();
  regions.set(run, known);
  if (!known.has(tables)) {
    const fields = { degree, primeCount: primes.length, plainBytes: plainBytes(ring) };
    known.set(tables, Object.assign(run.share(tables), fields));
  }
  return known.get(tables)!;
}

/** The tables that were made last. A client asks the same sender again and again, and so needs the same ones. */
let latest: { name: string; tables: Uint8Array } | undefined;

/** For parameters of our own, or ones that have passed `checkParameters`. */
export async function createRing(run: Run, parameters: FheParameters): Promise<Ring> {
  const { degree, plainModulus, primes, radices, widths } = parameters;
  const moduli = Uint32Array.of(plainModulus, ...primes);
  const name = `${degree} ${moduli}`;
  if (latest?.name !== name) {
    const shape = { degree, moduli, primeCount: primes.length };
    const tables = sharedBytes(fheRing.bytes('out', shape));
    await fheRing(run, { ...shape, out: tables });
    latest = { name, tables };
  }
  return { degree, plainModulus, primes, radices, widths, tables: latest.tables };
}

/** The arguments that tell a kernel how exponents are written. */
export function radixArguments(ring: Ring): { radices: Uint32Array; places: number; powerCount: number } {
  return {
    radices: Uint32Array.from(ring.radices),
    places: ring.radices.length,
    powerCount: powerCount(ring),
  };
}
