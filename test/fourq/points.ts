// Points and encodings that FourQ's tests share.
import { encode as toBytes } from '../oprf/numbers.ts';
import { add, decode, encode, G, IDENTITY, multiply, N, P, type Point } from './reference.ts';

export const isIdentity = (point: Point) => String(point) === String(IDENTITY);

/** The point, twice it, and so on. */
export function multiplesOf(point: Point, count: number): Point[] {
  const list = [point];
  while (list.length < count) list.push(add(list.at(-1)!, point));
  return list;
}

function pointOfOrder56(): Point {
  for (let y = 2n ** 128n + 1n; ; y++) {
    const point = decode(toBytes(y));
    const small = point && multiply(N, point);
    if (small && !isIdentity(multiply(28n, small)) && !isIdentity(multiply(8n, small))) return small;
  }
}

const of56 = pointOfOrder56();

/** One point of each small order. */
export const SMALL = Object.fromEntries(
  [1, 2, 4, 7, 8, 14, 28, 56].map((order) => [order, multiply(BigInt(56 / order), of56)]),
);

const withBit = (bytes: Uint8Array, bit: number) =>
  bytes.map((byte, i) => (i === bit >> 3 ? byte | (1 << (bit & 7)) : byte));
/** The least multiple of `unit`, from twice it on, that is the y of a point, or of none. */
function least(onCurve: boolean, unit: bigint): bigint {
  for (let y = 2n * unit; ; y += unit) if (Boolean(decode(toBytes(y))) === onCurve) return y;
}

/** Bytes that are no element, although each is near one. */
export const MALFORMED = {
  'the unused bit set': withBit(encode(G), 127),
  'a real part of zero written as p': toBytes(least(true, 2n ** 128n) + P),
  'an imaginary part of zero written as p': toBytes(least(true, 1n) + (P << 128n)),
  'the identity with a negative x': withBit(encode(IDENTITY), 255),
  'a real y off the curve': toBytes(least(false, 1n)),
  'an imaginary y off the curve': toBytes(least(false, 2n ** 128n)),
  'all ones': new Uint8Array(32).fill(255),
};
