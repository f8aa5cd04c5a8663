import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { circuitFinish, circuitOpen } from '#kernels/circuit';
import { keepRepeats } from '../../ts/pair/intersection/circuit/compare.ts';
import { circuit, tagBytes } from '../../ts/pair/intersection/circuit/index.ts';
import { SharedRows } from '../../ts/pair/intersection/circuit/shared-rows.ts';
import { lowerRow, merge, mergeLayers } from '../../ts/pair/intersection/circuit/sort.ts';
import { openOts, VectorGates } from '../../ts/pair/intersection/circuit/vector-gates.ts';
import { findOwnRows } from '../../ts/pair/intersection/find-rows.ts';
import { concatBytes, fromHex, type Run, toHex, withRun } from '../../ts/runtime/index.ts';
import type { Role } from '../../ts/wire/index.ts';
import { bit, deviation, FAIR, packBits, record, xor } from '../ot/reference.ts';
import { range } from '../support/lists.ts';
import { seededBytes, seededSets } from '../support/random.ts';
import { messagesOf, runRoles } from '../support/roles.ts';
import { intersect, plainMatches, plan } from './support.ts';

vi.mock('../../ts/pair/intersection/find-rows.ts', { spy: true });

const method = 'circuit';
const hexRows = (rows: Uint8Array, width: number) =>
  range(rows.length / width).map((row) => toHex(record(rows, row, width)));

/** The highest `depth` bits of each row, as planes, by BigInt. */
function planesOf(rows: Uint8Array, width: number, depth = 8 * width) {
  const values = hexRows(rows, width).map((hex) => BigInt(`0x${hex}`));
  return concatBytes(
    range(depth).map((plane) =>
      packBits(values.length, (row) => Number((values[row] >> BigInt(8 * width - 1 - plane)) & 1n)),
    ),
  );
}

describe('the kernels', () => {
  test.each([
    [1, 6],
    [8, 8],
    [13, 9],
  ])('read and add %i rows of %i bytes', (count, width) =>
    withRun({}, async (run) => {
      const data = seededBytes('rows', 2 * count * width)
        .fill(0xff, 0, width)
        .fill(0, 2 * width, 3 * width);
      const indexes = Uint32Array.from(range(count), (i) => 2 * (count - 1 - i));
      const rows = new SharedRows(run, 2 * count, width);
      await rows.region.write(0, data);
      const picked = concatBytes([...indexes].map((row) => record(data, row, width)));
      expect(await rows.planes(indexes)).toEqual(planesOf(picked, width));

      const change = seededBytes('change', count * width);
      await rows.add(indexes, planesOf(change, width));
      for (const [i, row] of indexes.entries())
        data.set(xor(record(picked, i, width), record(change, i, width)), row * width);
      expect(await rows.region.read()).toEqual(data);
    }),
  );

  test.each([
    [1, 1],
    [35, 2],
    [3, 11],
    [17, 72],
  ])('multiply planes of %i bytes, %i deep', (bytes, depth) =>
    withRun({}, async (run) => {
      const pad = Math.ceil(depth / 8);
      const size = bytes * depth;
      const times = (plane: Uint8Array, planes: Uint8Array) =>
        planes.map((byte, at) => byte & plane[at % bytes]);
      const parties = [0, 1].map((side) => ({
        pads: [0, 1].map((choice) => seededBytes(`pads ${side} ${choice}`, 8 * bytes * pad)),
        alpha: seededBytes(`alpha ${side}`, bytes),
        u: seededBytes(`u ${side}`, bytes),
        v: seededBytes(`v ${side}`, size),
      }));
      const opened = await Promise.all(
        parties.map(async ({ pads, alpha, u, v }, side) => {
          const chosen = concatBytes(
            range(8 * bytes).map((row) => record(parties[1 - side].pads[bit(alpha, row)], row, pad)),
          );
          const args = { bytes, depth, zero: pads[0], one: pads[1], chosen, alpha, u, v };
          const { beta, gamma, openings: own } = await circuitOpen(run, args);
          expect(beta).toEqual(planesOf(xor(pads[0], pads[1]), pad, depth));
          expect(gamma).toEqual(xor(times(alpha, beta), planesOf(xor(pads[0], chosen), pad, depth)));
          expect(own).toEqual(concatBytes([xor(alpha, u), xor(beta, v)]));
          return { own, triple: { alpha, beta, gamma } };
        }),
      );
      const [first, second] = await Promise.all(
        opened.map(async ({ own, triple }, side) => {
          const args = { bytes, depth, own, theirs: opened[1 - side].own, ...triple, leader: side === 1 };
          return (await circuitFinish(run, args)).product;
        }),
      );
      expect(xor(first, second)).toEqual(
        times(xor(parties[0].u, parties[1].u), xor(parties[0].v, parties[1].v)),
      );
    }),
  );
});

test('the network merges every falling and rising run of zeros and ones', () => {
  const unsorted = range(35).flatMap((count) =>
    range(count + 1).flatMap((start) =>
      range(count - start + 1).filter((zeros) => {
        const rows = range(count).map((row) => Number(row < start || row >= start + zeros));
        for (const { stride, comparators } of mergeLayers(count)) {
          for (const low of range(comparators).map((index) => lowerRow(index, stride))) {
            [rows[low], rows[low + stride]] = [
              rows[low] & rows[low + stride],
              rows[low] | rows[low + stride],
            ];
          }
        }
        return rows.join('') !== '0'.repeat(zeros) + '1'.repeat(count - zeros);
      }),
    ),
  );
  expect(unsorted).toEqual([]);
});

async function onGates<T>(work: (run: Run, gates: VectorGates, leader: boolean) => Role<T>) {
  const party = (leader: boolean) =>
    async function* (run: Run): Role<T> {
      const gates = new VectorGates(run, leader, yield* openOts(run, leader, 1, 1000));
      return yield* work(run, gates, leader);
    };
  return runRoles(party(true), party(false));
}

// Hashed tags differ within their first bytes, so only chosen ones reach the comparators' low bits.
test.each([6, 9])('tags of %i bytes that differ in one bit are sorted and kept apart', async (width) => {
  const hex = (value: bigint) => value.toString(16).padStart(2 * width, '0');
  const ones = (1n << BigInt(8 * width)) - 1n;
  const values = [ones, ...range(8 * width).flatMap((at) => [1n << BigInt(at), ones ^ (1n << BigInt(at))])]
    .map(hex)
    .sort();
  const [falling, rising] = [1, 2].map((skipped) => values.filter((_, at) => at % 3 !== skipped));
  const input = fromHex([...falling.reverse(), ...rising].join(''));
  const mask = seededBytes('mask', input.length);

  const { results } = await onGates(async function* (run, gates, leader) {
    const rows = new SharedRows(run, input.length / width, width);
    await rows.region.write(0, leader ? mask : xor(mask, input));
    yield* merge(run, gates, rows);
    return [await rows.region.read(), (yield* keepRepeats(run, gates, rows)).slice()];
  });
  const [sorted, kept] = [0, 1].map((at) => hexRows(xor(results[0][at], results[1][at]), width));
  expect(sorted).toEqual([...falling, ...rising].sort());
  expect(kept.filter((row) => row !== hex(0n))).toEqual(values.filter((_, at) => at % 3 === 0));
});

test('openings are fair and fresh even for inputs of zeros, and no triple serves twice', async () => {
  const bytes = 256;
  const { frames } = await onGates(async function* (_, gates) {
    yield* gates.reserve(2 * bytes);
    const and = () => gates.and(new Uint8Array(bytes), new Uint8Array(2 * bytes));
    yield* and();
    yield* and();
    await expect(and().next()).rejects.toThrow(RangeError);
  });
  const openings = frames.flatMap((sent) => messagesOf(sent).slice(-2));
  const planes = openings.flatMap((opening) => range(3).map((at) => record(opening.bytes, at, bytes)));
  const sums = planes.flatMap((plane, at) => planes.slice(0, at).map((other) => xor(plane, other)));
  for (const plane of [...planes, ...sums])
    expect(deviation(8 * bytes, (row) => bit(plane, row))).toBeLessThan(FAIR);
});

test('each side learns the common tags and zeros, in an order of their own', async () => {
  const { first, second } = seededSets(3, 64, 64, 32);
  vi.mocked(findOwnRows).mockClear();
  const seen: string[][] = [];
  const { findOwnRows: actual } = await vi.importActual<{ findOwnRows: typeof findOwnRows }>(
    '../../ts/pair/intersection/find-rows.ts',
  );
  vi.mocked(findOwnRows).mockImplementation((run, own, theirs) => {
    seen.push(hexRows(theirs, own.width));
    return actual(run, own, theirs);
  });
  await intersect(first, second, { method, mutual: true }).finally(() => vi.mocked(findOwnRows).mockReset());

  const [one, other] = seen.map((rows) => rows.filter((row) => /[^0]/.test(row)));
  const sorted = [...one].sort();
  expect([one.length, [...other].sort()]).toEqual([32, sorted]);
  expect(new Set([one, other, sorted].map(String)).size).toBe(3);
});

test('sets of any two small sizes give the plain intersection', () => {
  const size = fc.integer({ min: 1, max: 20 });
  const property = fc.asyncProperty(size, size, fc.nat(), async (theirs, mine, draw) => {
    const { first, second } = seededSets(draw, theirs, mine, draw % (Math.min(theirs, mine) + 1));
    const { sender, receiver } = await intersect(first, second, { method, mutual: true });
    expect([sender.matches, receiver.matches]).toEqual([
      plainMatches(first, second),
      plainMatches(second, first),
    ]);
  });
  return fc.assert(property, { seed: 7, numRuns: 4 });
});

test('tags are the shortest that keep all rows and the zeros apart', () => {
  for (const [theirs, mine] of [
    [1, 1],
    [8, 8],
    [1, 2 ** 12],
    [2 ** 11, 2 ** 11],
    [2 ** 14, 2 ** 14],
  ]) {
    const pairs = BigInt(((theirs + mine) * (theirs + mine + 1)) / 2);
    const bits = BigInt(8 * tagBytes(plan(theirs, mine)));
    expect([pairs << 41n <= 1n << bits, pairs << 41n <= 1n << (bits - 8n)]).toEqual([true, false]);
  }
});

test('the traffic is what the cost says', async () => {
  const { first, second } = seededSets(1, 200, 90, 10);
  const { stats } = (await intersect(first, second, { method })).receiver;
  expect((stats.bytesSent + stats.bytesReceived) / circuit.cost(plan(200, 90)).bytes).toBeCloseTo(1, 1);
});

test('a set past the limit is refused', async () => {
  const keys = range(circuit.maxItems + 1).map(String);
  await expect(intersect(keys, ['1'], { method })).rejects.toMatchObject({ code: 'LIMIT' });
});
