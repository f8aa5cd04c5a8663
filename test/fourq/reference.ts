// The FourQ suite in plain BigInt: no endomorphisms, no tables and no shared inversions.
import { blake3 } from '@noble/hashes/blake3.js';
import { concatBytes, utf8 } from '../../ts/runtime/index.ts';
import { encode as toBytes, decode as toNumber } from '../oprf/numbers.ts';

export const P = 2n ** 127n - 1n;
export const N = 0x29cbc14e5e0a72f05397829cbc14e5dfbd004dfe0f79992fb2540ec7768ce7n;

/** re + im i. */
export type Complex = readonly [bigint, bigint];
/** Affine Edwards coordinates. */
export type Point = readonly [Complex, Complex];

export const mod = (a: bigint, m = P) => ((a % m) + m) % m;
export const plus = (a: Complex, b: Complex): Complex => [mod(a[0] + b[0]), mod(a[1] + b[1])];
export const minus = (a: Complex, b: Complex): Complex => [mod(a[0] - b[0]), mod(a[1] - b[1])];
export const product = (...factors: Complex[]): Complex =>
  factors.reduce(([a, b], [c, d]) => [(a * c + (P - b) * d) % P, (a * d + b * c) % P]);
const equal = (a: Complex, b: Complex) => a[0] === b[0] && a[1] === b[1];

const ZERO: Complex = [0n, 0n];
const ONE: Complex = [1n, 0n];
export const D: Complex = [0xe40000000000000142n, 0x5e472f846657e0fcb3821488f1fc0c8dn];
export const IDENTITY: Point = [ZERO, ONE];
export const G: Point = [
  [0x1a3472237c2fb305286592ad7b3833aan, 0x1e1f553f2878aa9c96869fb360ac77f6n],
  [0x0e3fee9ba120785ab924a2462bcbb287n, 0x6e1c4af8630e024249a7c344844c8b5cn],
];

export function inverse(a: bigint, m: bigint): bigint {
  let [r, nextR, s, nextS] = [m, mod(a, m), 0n, 1n];
  while (nextR !== 0n) [r, nextR, s, nextS] = [nextR, r % nextR, nextS, s - (r / nextR) * nextS];
  return mod(s, m);
}

export const over = (a: Complex, [c, d]: Complex): Complex =>
  product(a, [c, mod(-d)], [inverse(c * c + d * d, P), 0n]);

function power(a: Complex, exponent: bigint): Complex {
  let out = ONE;
  for (const bit of exponent.toString(2)) out = bit === '1' ? product(out, out, a) : product(out, out);
  return out;
}

/** Algorithm 9 of Adj and Rodríguez-Henríquez 2014, which is not the kernels' method. */
export function squareRoot(a: Complex): Complex | undefined {
  const a1 = power(a, (P - 3n) / 4n);
  const alpha = product(a1, a1, a);
  const factor: Complex = equal(alpha, [P - 1n, 0n]) ? [0n, 1n] : power(plus(ONE, alpha), (P - 1n) / 2n);
  const root = product(factor, a1, a);
  return equal(product(root, root), a) ? root : undefined;
}

type Projective = readonly [Complex, Complex, Complex];

function addProjective([x1, y1, z1]: Projective, [x2, y2, z2]: Projective): Projective {
  const [z, xx, yy] = [product(z1, z2), product(x1, x2), product(y1, y2)];
  const [zz, e] = [product(z, z), product(D, xx, yy)];
  const [f, g] = [minus(zz, e), plus(zz, e)];
  return [product(z, f, plus(product(x1, y2), product(y1, x2))), product(z, g, plus(yy, xx)), product(f, g)];
}

const affine = ([x, y, z]: Projective): Point => [over(x, z), over(y, z)];
export const add = (a: Point, b: Point) => affine(addProjective([...a, ONE], [...b, ONE]));
export const negate = ([x, y]: Point): Point => [minus(ZERO, x), y];

export function multiply(scalar: bigint, point: Point): Point {
  let sum: Projective = [...IDENTITY, ONE];
  for (const bit of scalar.toString(2)) {
    sum = addProjective(sum, sum);
    if (bit === '1') sum = addProjective(sum, [...point, ONE]);
  }
  return affine(sum);
}

const signOf = ([re, im]: Complex) => (re === 0n ? im : re) >> 126n;

export const encode = ([x, y]: Point) => toBytes(y[0] | (y[1] << 128n) | (signOf(x) << 255n));

/** Any point of the curve, of whatever order. */
export function decode(bytes: Uint8Array): Point | undefined {
  const number = toNumber(bytes);
  const y: Complex = [number % 2n ** 128n, (number >> 128n) % 2n ** 127n];
  if (y[0] >= P || y[1] >= P) return undefined;
  const x = squareRoot(over(minus(product(y, y), ONE), plus(product(D, y, y), ONE)));
  const signed = x && [x, minus(ZERO, x)].find((candidate) => signOf(candidate) === number >> 255n);
  return signed && [signed, y];
}

/** RFC 9380, sections 6.7.1 and 6.8.2, with Z = 2 + i. */
export function elligator(u: Complex): Point {
  const aMinusD = minus([P - 1n, 0n], D);
  const J = over(product([2n, 0n], minus(D, ONE)), aMinusD);
  const K = over([4n, 0n], aMinusD);
  const g = (x: Complex) => plus(product(x, x, plus(x, over(J, K))), over(x, product(K, K)));
  const x1 = over(minus(ZERO, over(J, K)), plus(ONE, product([2n, 1n], u, u)));
  const [x, sign] = squareRoot(g(x1)) ? [x1, 1n] : [minus(minus(ZERO, x1), over(J, K)), 0n];
  const root = squareRoot(g(x))!;
  const y = (root[0] === 0n ? root[1] : root[0]) % 2n === sign ? root : minus(ZERO, root);
  const [s, t] = [product(x, K), product(y, K)];
  return [over(s, t), over(minus(s, ONE), plus(s, ONE))];
}

function hash(purpose: string, message: Uint8Array, dkLen = 32): Uint8Array {
  const key = new Uint8Array(32);
  key.set(utf8(`veilset fourq ${purpose}`));
  return blake3(message, { key, dkLen });
}

export const scalarOf = (key: Uint8Array) => toNumber(hash('key', key, 64)) % N;

export function hashToCurve(item: Uint8Array): Point {
  const digest = toNumber(hash('item', item));
  return multiply(56n, elligator([mod(digest & P), mod((digest >> 128n) & P)]));
}

/** The output for an item whose unblinded point is `point`. */
export const outputOf = (publicKey: Uint8Array, item: Uint8Array, point: Point) =>
  blake3(concatBytes([hash('item', item), encode(point)]), { key: hash('output', publicKey), dkLen: 64 });

export function verify(K: Uint8Array, blinded: Uint8Array[], evaluated: Uint8Array[], proof: Uint8Array) {
  const seed = hash('batch', concatBytes([K, ...blinded, ...evaluated]));
  const stream = blake3(new Uint8Array(4), { key: seed, dkLen: 64 * blinded.length });
  const weight = (i: number) => toNumber(stream.subarray(64 * i, 64 * i + 16)) % 2n ** 127n;
  const [M, Z] = [blinded, evaluated].map((list) =>
    multiply(56n, list.map((bytes, i) => multiply(weight(i), decode(bytes)!)).reduce(add)),
  );
  const [c, s] = [toNumber(proof.subarray(0, 32)), toNumber(proof.subarray(32))];
  const t2 = add(multiply(56n * s, G), multiply(c, decode(K)!));
  const t3 = add(multiply(s, M), multiply(c, Z));
  const digest = hash('transcript', concatBytes([seed, ...[M, Z, t2, t3].map(encode)]));
  return toNumber(hash('challenge', digest, 64)) % N === c;
}
