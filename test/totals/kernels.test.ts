import { expect, test } from 'vitest';
import {
  totalsOfferRows,
  totalsReadTables,
  totalsReceiverMasks,
  totalsSenderMasks,
  totalsTakeRows,
  totalsWriteTables,
} from '#kernels/totals';
import { packBits } from '../../ts/blocks/bits.ts';
import { gatesOfReceiver, gatesOfSender, runningOr } from '../../ts/blocks/gates/index.ts';
import { readWide, writeWide } from '../../ts/blocks/wide-integers.ts';
import { bitAt, open, overOt } from '../compare/shares.ts';
import { callKernel } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';

const toBig = (bytes) => BigInt(`0x0${Buffer.from(bytes).reverse().toString('hex')}`);
const range = (count: number) => [...Array(count).keys()];
const chosen = (choices, zero, one, bytes: number) =>
  zero.map((byte, at) => (bitAt(choices, Math.floor(at / bytes)) ? one[at] : byte));

test.each([
  [1, 1, 1],
  [7, 4, 2],
  [9, 15, 8],
  [33, 17, 9],
])(
  'the tables of %i rows of %i digits are the plain formula, and leave equal bits for equal digits',
  async (rows, digits, width) => {
    const count = rows * digits;
    const [zero, one] = ['zero', 'one'].map((seed) => seededBytes(seed, 8 * count));
    const choices = seededBytes('choices', Math.ceil(count / 2));
    const secrets = seededBytes('secrets', rows * width);
    const shape = { rows, digits, width };
    const pads = chosen(choices, zero, one, 2);
    const known = await callKernel(totalsReceiverMasks, { ...shape, choices, pads, strings: secrets });
    const digitOf = (strings, at) =>
      (strings[Math.floor(at / digits) * width + ((at % digits) >> 1)] >> (4 * ((at % digits) & 1))) & 15;
    const own = seededBytes('secrets', rows * width).fill(0);
    for (const at of range(count))
      own[Math.floor(at / digits) * width + ((at % digits) >> 1)] |=
        ((choices[at >> 1] >> (4 * (at & 1))) & 15) << (4 * ((at % digits) & 1));

    const theirs = own.map((byte, at) => byte ^ (at % 3 === 1 ? 1 << (at % 8) : 0));
    const { masks } = await callKernel(totalsSenderMasks, { count, zero: zero.slice(), one: one.slice() });
    const { tables, shares } = await callKernel(totalsWriteTables, {
      ...shape,
      strings: theirs.slice(),
      masks,
    });
    const entry = (at, v) =>
      range(4).reduce(
        (sum, i) => sum ^ bitAt((v >> i) & 1 ? one : zero, 64 * at + 16 * i + v),
        Number(v === digitOf(theirs, at)),
      );
    expect(tables).toEqual(
      packBits(range(count).flatMap((at) => range(15).map((v) => entry(at, v + 1) ^ entry(at, 0)))),
    );

    const read = await callKernel(totalsReadTables, {
      ...shape,
      strings: own.slice(),
      masks: known.masks,
      tables,
    });
    const differences = open(shares, read.shares);
    const differs = (at) =>
      bitAt(differences, Math.floor(at / digits) * 8 * Math.ceil(digits / 8) + (at % digits));
    expect(range(count).map(differs)).toEqual(
      range(count).map((at) => Number(digitOf(own, at) !== digitOf(theirs, at))),
    );
  },
);

test('weights add up to the flagged rows, at every width and for extreme values', async () => {
  const widths = Uint8Array.from(range(16), (at) => at + 1);
  const [rows, rowBytes] = [37, 136];
  const edges = [0n, 1n, -1n, 2n ** 63n, -(2n ** 63n), 2n ** 64n - 1n, 2n ** 127n - 1n, -(2n ** 127n)];
  const values = range(16 * rows).map((at) => edges[at % 11] ?? toBig(seededBytes(at, 16)));
  const [ours, theirs, drawn] = ['ours', 'theirs', 'drawn'].map((seed) => seededBytes(seed, 5));
  const [zero, one] = ['zero', 'one'].map((seed) => seededBytes(seed, rows * rowBytes));
  const shape = { rows, columns: 16, widths, rowBytes };
  const totalsAfter = (kernel, args) =>
    callKernel(async (run) => {
      const totals = run.allocate(256);
      return { ...(await kernel(run, { ...shape, ...args, totals })), totals: readWide(await totals.read()) };
    });
  const [flags, pads] = [open(ours, theirs), chosen(drawn, zero, one, rowBytes)];
  const offer = { values: writeWide(values), flags: ours, flips: open(drawn, theirs), zero, one };
  const { corrections, totals: kept } = await totalsAfter(totalsOfferRows, offer);
  const { totals: taken } = await totalsAfter(totalsTakeRows, { flags: theirs, pads, corrections });
  for (const column of range(16)) {
    const plain = range(rows).reduce(
      (sum, row) => sum + BigInt(bitAt(flags, row)) * values[16 * row + column],
      0n,
    );
    expect(BigInt.asUintN(8 * widths[column], kept[column] + taken[column] - plain)).toBe(0n);
  }
});

test('a running OR on shares equals the plain one, for short and long runs', async () => {
  const cases = [1, 2, 3, 8, 9, 31, 1000].map((rows) => {
    const draws = seededBytes(rows, 2 * rows);
    const flags = range(rows).map((row) => Number(draws[row] < (rows > 99 ? 8 : 80)));
    const links = range(rows).map((row) => Number(draws[rows + row] > (rows > 99 ? 4 : 60)));
    return { rows, flags, links, mask: seededBytes('mask', Math.ceil(rows / 8)) };
  });
  const role = (gatesOf, shareOf) =>
    async function* (run, ots) {
      const results = [];
      for (const { rows, flags, links, mask } of cases)
        results.push(
          yield* runningOr(run, gatesOf(run, ots), shareOf(flags, mask), shareOf(links, mask), rows),
        );
      return results;
    };
  const { results } = await overOt(
    role(gatesOfSender, (bits, mask) => open(packBits(bits), mask)),
    role(gatesOfReceiver, (_, mask) => mask.slice()),
    2,
  );
  for (const [at, { rows, flags, links }] of cases.entries()) {
    const plain = [];
    for (const row of range(rows)) plain.push(flags[row] | (links[row] & (plain[row - 1] ?? 0)));
    expect(range(rows).map((row) => bitAt(open(results[0][at], results[1][at]), row))).toEqual(plain);
  }
});
