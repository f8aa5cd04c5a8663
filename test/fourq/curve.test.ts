import { describe, expect, test } from 'vitest';
import { fourqImagesProbe, fourqMapProbe, fourqMultiplyProbe } from '#kernels/probes';
import { concatBytes, configure, withRun } from '../../ts/runtime/index.ts';
import { split, times, encode as toBytes, decode as toNumber } from '../oprf/numbers.ts';
import { seededBytes } from '../support/random.ts';
import { isIdentity, multiplesOf } from './points.ts';
import {
  type Complex,
  decode,
  elligator,
  encode,
  G,
  mod,
  multiply,
  N,
  P,
  product,
  squareRoot,
} from './reference.ts';

configure({ threads: 0 });

const multiplyAll = (scalar: bigint, elements: Uint8Array[], affineOnly = false) =>
  withRun({}, async (run) => {
    const result = await fourqMultiplyProbe(run, {
      scalar: toBytes(scalar),
      elements,
      count: elements.length,
      affineOnly,
    });
    return result.ok ? split(result.products) : undefined;
  });
const imagesOf = (element: Uint8Array) =>
  withRun({}, async (run) => {
    const result = await fourqImagesProbe(run, { element });
    return result.ok ? split(result.images) : undefined;
  });

describe("the results that Microsoft's FourQlib publishes, each after 1,000 steps from G", () => {
  const published = (x0: bigint, x1: bigint, y0: bigint, y1: bigint) =>
    encode([
      [x0, x1],
      [y0, y1],
    ]);
  async function repeated(step: (element: Uint8Array) => Promise<Uint8Array>) {
    let element = encode(G);
    for (let i = 0; i < 1000; i++) element = await step(element);
    return element;
  }

  test('doubling and adding, here and in BigInt', async () => {
    const doubled = published(
      0x2c3fd8822c82270fc9099c54855859d6n,
      0x4da5b9e83aa7a1b2a7b3f6e2043e8e68n,
      0x2001eb3a576883963ee089f0eb49aa14n,
      0x0ffdb0d761421f501fee5617a7e954cdn,
    );
    const added = published(
      0x3e243958590c4d906480b1ef0a151db0n,
      0x5327af7d84238cd0aa270f644a65d473n,
      0x3ef69a49cb7e02375e06003d73c43eb1n,
      0x293eb1e26dd23b4e4e752648ac2ef0abn,
    );
    expect([encode(multiply(2n ** 1000n, G)), encode(multiply(1002n, G))]).toEqual([doubled, added]);
    expect(await multiplyAll(2n ** 1000n % N, [encode(G)])).toEqual([doubled]);
    expect(await multiplyAll(1002n, [encode(G)])).toEqual([added]);
  });

  test('phi', async () => {
    expect(await repeated(async (element) => (await imagesOf(element))![1])).toEqual(
      published(
        0x5550aab9e7a620eed5b5a3061287db16n,
        0x3e61ebb9a1cb0210ec321e6cf33610fcn,
        0x5474bf8ec55603ae7e2851d5a8e83fb9n,
        0x5476093dbf8bf6bfa5077613491788d5n,
      ),
    );
  });

  test('psi', async () => {
    expect(await repeated(async (element) => (await imagesOf(element))![2])).toEqual(
      published(
        0x75af54edb41a2b93d8f3c8c24a2bc7e2n,
        0x065249f9ede0c7984de2466701f009a9n,
        0x06dbb85bffb7c21e1c6e119add608104n,
        0x060a30903424bf13fd234d6c4cfa3ec1n,
      ),
    );
  });

  test.each([false, true])('multiplying, with affine steps: %s', async (affineOnly) => {
    const words = [0x3ad457ab55456230n, 0x3a8b3c2c6fd86e0cn, 0x7e38f7c9cfbb9166n, 0x0028fd6cbda458f0n];
    const last = await repeated(async (element) => {
      [words[1], words[2]] = [words[2], BigInt.asUintN(64, words[2] + words[0])];
      const scalar = words.reduceRight((sum, word) => (sum << 64n) + word);
      return (await multiplyAll(scalar, [element], affineOnly))![0];
    });
    expect(last).toEqual(
      published(
        0x257c122bbfc94a1bdfd2b477bd494befn,
        0x469bf80cb5b11f01769593547237c459n,
        0x0901b3817c0e936c281c5067996f3344n,
        0x570b948eacace2104fe8c429915f1245n,
      ),
    );
  });
});

describe('multiplication equals BigInt', () => {
  const base = multiply(toNumber(seededBytes('base', 30)), G);
  const elements = multiplesOf(base, 516).map(encode);
  const expectedFor = (scalar: bigint, count: number) =>
    multiplesOf(multiply(scalar, base), count).map(encode);

  test('at every size on both sides of the change to affine steps, and for a whole batch', async () => {
    const scalar = toNumber(seededBytes('scalar', 64)) % N;
    const expected = expectedFor(scalar, elements.length);
    for (const count of [...times(100, (i) => i + 1), 511, 512, 513, 516])
      expect(await multiplyAll(scalar, elements.slice(0, count))).toEqual(expected.slice(0, count));
  });

  test('for edge scalars, of which some meet a zero denominator', async () => {
    const edges = [1n, 2n, 3n, 56n, 2n ** 64n - 1n, 2n ** 64n, 2n ** 128n, 2n ** 245n, (N - 1n) / 2n];
    let refused = 0;
    for (const scalar of [0n, ...edges, ...edges.map((edge) => N - edge), 2n ** 256n - 1n]) {
      const expected = expectedFor(scalar, 85);
      expect(await multiplyAll(scalar, elements.slice(0, 5))).toEqual(expected.slice(0, 5));
      expect(await multiplyAll(scalar, elements.slice(0, 85))).toEqual(expected);
      const affine = await multiplyAll(scalar, elements.slice(0, 5), true);
      if (affine) expect(affine).toEqual(expected.slice(0, 5));
      else refused++;
    }
    expect(refused).toBeGreaterThan(0);
  });

  test('random scalars all take the affine steps', async () => {
    for (let i = 0; i < 100; i++) {
      const scalar = toNumber(seededBytes(i, 64)) % N;
      expect(await multiplyAll(scalar, [elements[i]], true)).toEqual(
        await multiplyAll(scalar, [elements[i]]),
      );
    }
  });
});

const EDGE_PARTS = [0n, 1n, 2n, 3n, 5n, P - 1n, P - 2n, 2n ** 126n];
const complexOf = (bytes: Uint8Array): Complex => [
  mod(toNumber(bytes) & P),
  mod((toNumber(bytes) >> 128n) & P),
];
const FIELD_ELEMENTS = [
  ...EDGE_PARTS.flatMap((re) => EDGE_PARTS.map((im) => toBytes(re + (im << 128n)))),
  ...times(64, (i) => seededBytes(i, 32)),
];

test('roots and the map to the curve equal BigInt, also for real and imaginary inputs', async () => {
  for (let first = 0; first < FIELD_ELEMENTS.length; first += 4) {
    const elements = FIELD_ELEMENTS.slice(first, first + 4);
    const { points, roots, wereSquares } = await withRun({}, (run) =>
      fourqMapProbe(run, { elements: concatBytes(elements) }),
    );
    for (const [lane, u] of elements.map(complexOf).entries()) {
      const root = complexOf(split(roots)[lane]);
      const isSquare = squareRoot(u) !== undefined;
      expect(wereSquares[lane] !== 0).toBe(isSquare);
      expect(product(root, root)).toEqual(isSquare ? u : product([2n, 1n], u));
      // Zero is the map's one exception here, and no hash is known to give it.
      if (first + lane === 0) continue;
      const expected = multiply(56n, elligator(u));
      expect(split(points)[lane]).toEqual(encode(expected));
      if (lane === 1) expect(isIdentity(multiply(N, expected))).toBe(true);
    }
  }
});

test('decoding accepts just what BigInt accepts', async () => {
  const candidates = FIELD_ELEMENTS.flatMap((bytes) => [bytes, toBytes(toNumber(bytes) ^ (2n ** 255n))]);
  const decoded = await Promise.all(candidates.map(async (bytes) => (await imagesOf(bytes))?.[0]));
  expect(decoded).toEqual(candidates.map((bytes) => decode(bytes) && bytes));
  expect(decoded.filter(Boolean).length).toBeGreaterThan(60);
});
