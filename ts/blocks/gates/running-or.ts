// A running OR along a plane of shares, as the carries of a parallel adder (Brent and Kung 1982).
// It takes four AND gates a row, and twice the logarithm of the rows in round trips.
import { concatBytes, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { splitPlanes } from '../bits.ts';
import { xorBytes } from '../rows.ts';
import type { Gates } from './gates.ts';

/** Bits 0, 2, 4 and 6 of a byte, side by side. */
function squeeze(byte: number): number {
  const pairs = ((byte & 0x11) | ((byte >> 1) & 0x22)) & 0x33;
  return (pairs | (pairs >> 2)) & 0x0f;
}

/** The low four bits of a byte, as bits 0, 2, 4 and 6. */
function spread(byte: number): number {
  const pairs = (byte & 0x03) | ((byte << 2) & 0x30);
  return (pairs | (pairs << 1)) & 0x55;
}

/** The rows with even numbers, and those with odd ones. */
function unzip(run: Run, plane: Uint8Array): Uint8Array[] {
  return [0, 1].map((parity) => {
    const half = run.secret(new Uint8Array(Math.ceil(plane.length / 2)));
    for (let at = 0; at < plane.length; at++) half[at >> 1] |= squeeze(plane[at] >> parity) << (4 * (at & 1));
    return half;
  });
}

function zip(run: Run, even: Uint8Array, odd: Uint8Array, length: number): Uint8Array {
  const plane = run.secret(new Uint8Array(length));
  for (let at = 0; at < length; at++) {
    const shift = 4 * (at & 1);
    plane[at] = spread(even[at >> 1] >> shift) | (spread(odd[at >> 1] >> shift) << 1);
  }
  return plane;
}

/** Row i of the result is the plane's row i - 1, and row 0 is clear. */
const delayed = (run: Run, plane: Uint8Array): Uint8Array =>
  run.secret(plane.map((byte, at) => (byte << 1) | (at > 0 ? plane[at - 1] >> 7 : 0)));

/** Solves y[i] = generates[i] XOR (propagates[i] AND y[i - 1]): first for the odd rows, as pairs, and then the rest. */
async function* carries(
  run: Run,
  gates: Gates,
  generates: Uint8Array,
  propagates: Uint8Array,
  rows: number,
): Role<Uint8Array> {
  if (rows <= 1) return generates;
  const add = async (a: Uint8Array, b: Uint8Array): Promise<Uint8Array> =>
    run.secret(await xorBytes(run, a, b));
  const join = (...planes: Uint8Array[]): Uint8Array => run.secret(concatBytes(planes));
  const [evenGenerates, oddGenerates] = unzip(run, generates);
  const [evenPropagates, oddPropagates] = unzip(run, propagates);

  const products = yield* gates.and(join(oddPropagates, oddPropagates), join(evenGenerates, evenPropagates));
  const [passed, pairPropagates] = splitPlanes(products, 2);
  const odd = yield* carries(run, gates, await add(oddGenerates, passed), pairPropagates, rows >> 1);
  const even = await add(evenGenerates, yield* gates.and(evenPropagates, delayed(run, odd)));
  return zip(run, even, odd, generates.length);
}

/** Row i of the result is set if row i of `flags` is, or if row i of `links` and row i - 1 of the result are. */
export async function* runningOr(
  run: Run,
  gates: Gates,
  flags: Uint8Array,
  links: Uint8Array,
  rows: number,
): Role<Uint8Array> {
  // A row that is set itself passes nothing on, so that XOR serves as OR.
  return yield* carries(run, gates, flags, yield* gates.and(links, await gates.not(flags)), rows);
}
