import { describe, expect, it } from 'vitest';
import { pirKeys, pirOpen, pirQueries } from '#kernels/pir';
import { pirFold } from '#kernels/pirsender';
import { expand, readQueries, tablesOf } from '../../ts/blocks/pir/expand.ts';
import { foldParts, NODE_BYTES, roundRoots } from '../../ts/blocks/pir/fold.ts';
import { ask } from '../../ts/blocks/pir/request.ts';
import { Scanner } from '../../ts/blocks/pir/scanner.ts';
import { ANSWER_BYTES, MAX_REQUEST_PAGES, PAGE_BYTES, shapeFor } from '../../ts/blocks/pir/shape.ts';
import { inTurn, MAX_EXPANDED } from '../../ts/blocks/pir/turns.ts';
import { bytesOf, concatBytes, toHex, withRun } from '../../ts/runtime/index.ts';
import { Pool } from '../../ts/runtime/pool.ts';
import { seededBytes } from '../support/random.ts';
import * as plain from './reference.ts';

const { M, N, centred, moment } = plain;
const SHAPES = [100, 2000, 100_000].map((buckets) => shapeFor(buckets, 1, 1)!);
const LARGEST = SHAPES[2];

const placesOf = (...buckets: (number | number[])[]) =>
  bytesOf(Uint32Array.from(buckets.flatMap((each) => (Array.isArray(each) ? [...each, 0] : [0, each, 0]))));

function tableOf(name: string, count: number, pages = 1) {
  const size = pages * PAGE_BYTES;
  const bytes = seededBytes(name, count * size);
  const table = { count, pages, reads: 0, bytes };
  const bucket = (at: number) => bytes.subarray(at * size, (at + 1) * size);
  const slice = (start: number, end: number) => {
    table.reads += end - start;
    return [bytes.subarray(start * size, end * size)];
  };
  return Object.assign(table, { bucket, slice });
}

async function seededRequest(run, name: string, shape, places: Uint8Array) {
  const [secret, seed] = [seededBytes(`secret ${name}`, 32), seededBytes(`seed ${name}`, 32)];
  const { keys } = await pirKeys(run, { secret, seed, fanOut: shape.fanOut });
  const { queries } = await pirQueries(run, {
    secret,
    seed,
    shape,
    places,
    first: 0,
    count: places.length / 12,
  });
  return { secret, seed, keys: concatBytes([seed, keys]), queries, s: await plain.secretOf(secret) };
}

const fetchBuckets = (scanner: Scanner, shape, wanted: number[], signal?: AbortSignal) =>
  withRun({ signal }, async (run) => {
    const { request, open } = await ask(run, shape, placesOf(...wanted));
    const queries = await readQueries(run, shape, request);
    const roots = await Promise.all(queries!.map((query) => scanner.scan(query, run)));
    return toHex(await open((await roundRoots(run, roots))!));
  });

describe('a request', () => {
  it('has the parameters whose security was estimated', () => {
    expect(M).toBeLessThan(2n ** 106n);
    expect(SHAPES.map(({ fanOut, rows, columnBits }) => [fanOut, rows, columnBits])).toEqual([
      [64, 48, 5],
      [128, 96, 10],
      [256, 208, 16],
    ]);
  });

  it('holds keys with a ternary secret and independent binomial errors', async () => {
    const { seed, keys, s } = await withRun({}, (run) => seededRequest(run, 'keys', LARGEST, placesOf(0)));
    for (const value of [-1, 0, 1]) expect(s.filter((x) => x === value).length / N).toBeCloseTo(1 / 3, 1.5);
    const read = plain.bitReader(keys.subarray(32));
    const messages = [plain.substitute(s, 33).map(BigInt), plain.multiply(s.map(BigInt), s)];
    const errors: number[][] = [];
    for (const [nonce, message] of messages.entries()) {
      const b = plain.coefficientsOf(plain.PRIME_BITS.map((bits) => read(bits)));
      const product = plain.multiply(await plain.uniformOf(seed, nonce), s);
      errors.push(b.map((x, i) => Number(centred(x + product[i] - message[i] * plain.scale(52), M))));
    }
    const all = errors.flat();
    expect(Math.max(...all.map(Math.abs))).toBeLessThanOrEqual(21);
    // Within four standard errors.
    expect(Math.abs(plain.mean(all))).toBeLessThan(0.15);
    expect(Math.abs(moment(all, 2) - 10.5)).toBeLessThan(0.66);
    expect(Math.abs(moment(all, 4) / moment(all, 2) ** 2 - 2.95)).toBeLessThan(0.22);
    expect(Math.abs(plain.mean(errors[0].map((e, i) => e * errors[1][i])))).toBeLessThan(0.66);
  });

  it('encrypts the row, the column and the part, each query under a uniform half of its own', async () => {
    const shape = { ...LARGEST, hiddenPartBits: 2 };
    const wanted = [
      [0, 0],
      [3, 208 * 2 ** 14 - 1],
      [2, 208 * 0x1234],
    ];
    const { seed, queries, s } = await withRun({}, (run) =>
      seededRequest(run, 'queries', shape, placesOf(...wanted)),
    );
    const read = plain.bitReader(queries);
    for (const [at, [part, bucket]] of wanted.entries()) {
      const column = Math.floor(bucket / 208) + part * 2 ** 14;
      const message = Array(N).fill(0n);
      message[bucket % 208] = plain.scale(13 + 8);
      for (let i = 0; i < 48; i++) {
        if ((column >> Math.floor(i / 3)) & 1) message[208 + i] = plain.scale(9 + 9 * (i % 3) + 8);
      }
      const product = plain.multiply(await plain.uniformOf(seed, 2 + at), s);
      const off = read(48).map((b, i) =>
        Number(centred((b << 16n) - ((message[i] - product[i]) << 64n) / M, 1n << 64n)),
      );
      expect(Math.max(...off.map(Math.abs))).toBeLessThanOrEqual(2 ** 15 + 6);
    }
  });

  it('shares nothing with another for the same bucket', async () => {
    const [first, second] = await withRun({}, (run) =>
      Promise.all([0, 1].map(() => ask(run, LARGEST, placesOf(7, 7)))),
    );
    const pieces = [first, second].flatMap(({ request }) =>
      Object.values(request).flatMap((bytes) => toHex(bytes).match(/.{48}/g)!),
    );
    expect(new Set(pieces).size).toBe(pieces.length);
  });

  it("has a secret of its own, which is neither another's nor its public seed", () =>
    withRun({}, async (run) => {
      // Fresh seeds alone would make requests differ. What one answer decrypts to depends only on the secret.
      const answers = seededBytes('answer', ANSWER_BYTES);
      const pages = new Set<string>();
      for (const { request, open } of await Promise.all([0, 1].map(() => ask(run, LARGEST, placesOf(7))))) {
        const underSeed = await pirOpen(run, { secret: request.keys.subarray(0, 32), answers, count: 1 });
        pages.add(toHex(await open(answers))).add(toHex(underSeed.pages));
      }
      expect(pages.size).toBe(4);
    }));

  it('is refused if a residue of a key is out of range', () =>
    withRun({}, async (run) => {
      const { request } = await ask(run, LARGEST, placesOf(0));
      request.keys.fill(255, request.keys.length - 4);
      await expect(readQueries(run, LARGEST, request)).rejects.toMatchObject({ code: 'PROTOCOL' });
    }));
});

describe('an answer', () => {
  it('decrypts as BigInt does, also at the extremes', async () => {
    const secret = seededBytes('open', 32);
    const s = await plain.secretOf(secret);
    // This first half makes coefficient 0 of the product as large as it can be.
    const extreme = new Uint8Array(ANSWER_BYTES).map((_, at) => (s[N - Math.floor(at / 3)] === 1 ? 255 : 0));
    for (const answers of [
      seededBytes('answer', ANSWER_BYTES),
      new Uint8Array(ANSWER_BYTES).fill(255),
      extreme,
    ]) {
      const read = plain.bitReader(answers);
      const [product, b] = [plain.multiply(read(24), s), read(16)];
      const page = await withRun({}, async (run) =>
        (await pirOpen(run, { secret, answers, count: 1 })).pages.slice(),
      );
      expect(plain.pageCoefficients(page)).toEqual(
        product.map((x, i) => Number(BigInt.asIntN(13, (x + 256n * b[i] + 1024n) >> 11n))),
      );
    }
  });

  /** The variance of a coefficient's error before the second half is rounded, in fractions of 1. */
  function predictedVariance({ fanOut, rows, columnBits }) {
    const weight = 1 + (2 * N) / 3;
    const switched = (weight * 2 ** -104) / 12 + (10.5 * N * 2 ** 104) / 12 / Number(M) ** 2;
    const leaf = (switched * fanOut * (fanOut - 1)) / 2 + (fanOut * 2 ** -96) / 12;
    const scan = (rows * N * leaf * 2 ** 26) / 12;
    const fold = (columnBits * weight * (3 * N * leaf * 2 ** 18 + 2 ** -54)) / 12;
    return scan + fold + (weight * 2 ** -48) / 12;
  }

  it.each(SHAPES)('has the derived noise at fan-out $fanOut, and so fails below 2^-59', (shape) =>
    withRun({}, async (run) => {
      const { rows, columnBits: bits } = shape;
      const table = tableOf('noise', rows);
      // Every column bit is set, so that every level adds all its noise.
      const { s, ...request } = await seededRequest(run, 'noise', shape, placesOf(rows * 2 ** bits - 3));
      const [query] = (await readQueries(run, shape, request))!;
      let node = await new Scanner(table, shape).scan(query, run);
      const { gates } = await expand(run, query, { blocks: 0, firstBit: 0, bits });
      for (let level = 0; level < bits; level++) {
        const other = Float64Array.from(
          new Int32Array(seededBytes(level, NODE_BYTES / 2).buffer),
          (x) => x / 2 ** 32,
        );
        const gate = gates.at(pirFold.bytes('gates', { bits: level }));
        const args = { tables: await tablesOf(run), gates: gate, bits: 1, columns: 2, pages: 1 };
        node = (await pirFold(run, { ...args, nodes: [other, node] })).root;
      }
      const product = plain.multiply(plain.bitReader((await roundRoots(run, [node]))!)(24), s);
      const doubles = new Float64Array(node.buffer);
      const errors = plain.pageCoefficients(table.bucket(rows - 3)).map((value, i) => {
        const error =
          Number(product[i]) / 2 ** 24 + doubles[4 * (i % 2048) + (i < 2048 ? 1 : 3)] - value / 2 ** 13;
        return error - Math.round(error);
      });
      const variance = predictedVariance(shape);
      expect(Math.abs(Math.log2(moment(errors, 2) / variance))).toBeLessThan(0.35);
      expect(moment(errors, 4) / moment(errors, 2) ** 2).toBeLessThan(3.4);

      // Decryption is right below 2^-14, of which rounding the second half takes 2^-17. The variance is doubled
      // for safety, and the bound is Mills's on the normal tail.
      const z = (2 ** -14 - 2 ** -17) / Math.sqrt(2 * variance);
      const tail = (Math.sqrt(2 / Math.PI) / z) * Math.exp((-z * z) / 2);
      expect(tail * N * MAX_REQUEST_PAGES).toBeLessThan(2 ** -59);
    }),
  );

  it('is not made of numbers that are no fractions', () =>
    withRun({}, async (run) => {
      for (const value of [Number.NaN, Number.POSITIVE_INFINITY, 1e300]) {
        expect(
          await roundRoots(run, [bytesOf(new Float64Array(NODE_BYTES / 8).fill(value, 77, 78))]),
        ).toBeUndefined();
      }
    }));
});

describe('the scan', () => {
  it.each([
    [1, 1],
    [17, 2],
    [49, 1],
    [48 * 5 + 1, 2],
    [1537, 1],
  ])('fetches the first, a middle and the last of %i buckets of %i pages', async (count, pages) => {
    const table = tableOf('scan', count, pages);
    const shape = shapeFor(count, pages, 1)!;
    const wanted = [0, count >> 1, count - 1];
    const expected = wanted.map((at) => toHex(table.bucket(at)));
    const scanner = new Scanner(table, shape);
    expect(await fetchBuckets(scanner, shape, wanted)).toBe(expected.join(''));
    expect(table.reads).toBe(count);
    expect(await fetchBuckets(scanner, shape, [count - 1])).toBe(expected[2]);
  });

  it('is right for pages of the largest coefficients', async () => {
    const table = tableOf('extreme', 208);
    // The top bit alone of every field: -4096.
    const words = new Uint32Array(table.bytes.fill(0).buffer);
    for (let bit = 12; bit < 8 * words.length; bit += 13) {
      for (let lane = 0; lane < 4; lane++) words[4 * (bit >> 5) + lane] |= 1 << bit;
    }
    expect(new Set(plain.pageCoefficients(table.bucket(5)))).toEqual(new Set([-4096]));
    expect(await fetchBuckets(new Scanner(table, SHAPES[0]), SHAPES[0], [5])).toBe(toHex(table.bucket(5)));
  });

  it('hides which of three parts is wanted', () =>
    withRun({}, async (run) => {
      const tables = [0, 1, 2].map((part) => tableOf(`part ${part}`, 60));
      const shape = shapeFor(60, 1, 3)!;
      const { request, open } = await ask(run, shape, placesOf([0, 59], [1, 3], [2, 50]));
      const roots = (await readQueries(run, shape, request))!.map(async (query) =>
        foldParts(
          run,
          query,
          await Promise.all(tables.map((table) => new Scanner(table, shape).scan(query, run))),
        ),
      );
      const pages = await open((await roundRoots(run, await Promise.all(roots)))!);
      expect(toHex(pages)).toBe([59, 3, 50].map((at, part) => toHex(tables[part].bucket(at))).join(''));
    }));

  it('takes on a query in mid-round, lets another go, and keeps no memory', async () => {
    const table = tableOf('shared', 1536);
    const shape = SHAPES[0];
    await withRun({}, async (run) => {
      const { request, open } = await ask(run, shape, placesOf(1535, 0, 700));
      const [early, late, leaving] = (await readQueries(run, shape, request))!;
      const controller = new AbortController();
      let joined: Promise<Uint8Array> | undefined;
      const slice = (start: number, end: number) => {
        joined ??= scanner.scan(late, run);
        controller.abort();
        return table.slice(start, end);
      };
      const scanner = new Scanner({ ...table, slice }, shape);
      const first = scanner.scan(early, run);
      await expect(scanner.scan(leaving, { signal: controller.signal, owner: run })).rejects.toMatchObject({
        code: 'ABORTED',
      });
      const pages = await open((await roundRoots(run, [await first, await joined!]))!);
      expect(toHex(pages)).toBe(toHex(table.bucket(1535)) + toHex(table.bucket(0)));
    });
    expect(table.reads).toBeGreaterThan(1536);
    expect(table.reads).toBeLessThan(2 * 1536);
    await expect.poll(() => Pool.bytesHeld(), { timeout: 20_000 }).toBe(0);
  });

  it('fails every query of a round that fails, and then serves again', async () => {
    const table = tableOf('failing', 100);
    let broken = true;
    const slice = (start: number, end: number) => {
      if (broken) throw new Error('unreadable');
      return table.slice(start, end);
    };
    const scanner = new Scanner({ ...table, slice }, SHAPES[0]);
    await expect(fetchBuckets(scanner, SHAPES[0], [1, 2])).rejects.toThrow('unreadable');
    broken = false;
    expect(await fetchBuckets(scanner, SHAPES[0], [99])).toBe(toHex(table.bucket(99)));
  });
});

it("gives a free place to each owner in turn, however many of another's queries wait", async () => {
  const { signal } = new AbortController();
  const served: string[] = [];
  const queue = (owner: string, count: number) =>
    Array.from({ length: count }, () => inTurn({ signal, owner }, async () => served.push(owner)));
  await Promise.all([...queue('busy', 10 * MAX_EXPANDED), ...queue('other', 2)]);
  expect(served.slice(MAX_EXPANDED, MAX_EXPANDED + 5)).toEqual(['busy', 'other', 'busy', 'other', 'busy']);
});
