// Batched comparison of private bounds with many private values (Yang, Weng, Yi, Dong, Zhang and Zhou,
// Algorithm 2). Both roles return one plane of XOR shares for each test.
//
// As in the paper, one OT for each digit of a bound serves all rows. The digits merge by its Equation 3,
// along a chain instead of a tree. A link of the chain needs one OT a row, where a node of the tree needs
// up to four, because the digit's table can carry the rest of the AND.

import { compareReadTable, compareWriteTable } from '#kernels/compare';
import { concatBytes, Pipeline, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { packBits } from '../bits.ts';
import { splitPlanes } from '../gates/index.ts';
import {
  drawChosen,
  expectFlips,
  type OtReceiver,
  type OtSender,
  offerChoice,
  type Pads,
  sendFlips,
} from '../random-ot/index.ts';
import { xorAndWipe } from '../rows.ts';
import {
  type Digit,
  digitsOf,
  encodeBound,
  GROUP_ROWS,
  type Layout,
  planeBytes,
  type Test,
  tableEntries,
} from './digits.ts';

const DigitTable = message.raw('compare.table');

const PHASE = 'comparing';
const PAD_BYTES = 32;
const GROUP_BYTES = GROUP_ROWS / 8;
/** The bytes of a plane that one quad of a key's stream covers, and those in one message. */
const TILE_BYTES = 8 * GROUP_BYTES;
const BATCH_BYTES = 64 * TILE_BYTES;
/** What the kernel makes of a digit that differs from the bound's: true if above, true if below, or false. */
const RELATIONS = { gt: 0, gte: 0, lt: 1, lte: 1, eq: 2 } as const;

/** One digit of one test. `firstBit` counts the bits of all the bounds before it. */
interface Link extends Digit {
  readonly test: number;
  readonly firstBit: number;
}

/** Round r handles digit r of every test that has one. */
function roundsOf(tests: readonly Test[], { digitBits }: Layout): Link[][] {
  const rounds: Link[][] = [];
  let firstBit = 0;
  for (const [test, { bits }] of tests.entries()) {
    for (const [round, digit] of digitsOf(bits, digitBits).entries()) {
      rounds[round] ??= [];
      rounds[round].push({ ...digit, test, firstBit });
      firstBit += digit.bits;
    }
  }
  return rounds;
}

const totalBits = (tests: readonly Test[]): number => tests.reduce((total, { bits }) => total + bits, 0);

const digitPads = (pads: Uint8Array, { firstBit, bits }: Link): Uint8Array =>
  pads.subarray(firstBit * PAD_BYTES, (firstBit + bits) * PAD_BYTES);

const joinCarries = (run: Run, shares: readonly Uint8Array[], links: readonly Link[]): Uint8Array =>
  run.secret(concatBytes(links.map(({ test }) => shares[test])));

/** Wipes `joined`. */
function setCarries(
  run: Run,
  shares: readonly Uint8Array[],
  links: readonly Link[],
  joined: Uint8Array,
): void {
  for (const [at, plane] of splitPlanes(joined, links.length).entries()) shares[links[at].test].set(plane);
  run.wipe(joined);
}

export async function* compareValues(
  run: Run,
  ots: OtSender,
  tests: readonly (Test & { values: BigInt64Array })[],
  layout: Layout,
): Role<Uint8Array[]> {
  const bytes = planeBytes(layout.rows);
  const keys = yield* offerChoice(run, ots, totalBits(tests), PAD_BYTES);
  const shares = tests.map(() => run.secret(new Uint8Array(bytes)));
  const overrun = new BigInt64Array(GROUP_ROWS);

  async function* carryPads(round: number, links: Link[]): Role<Pads> {
    // The first carry is the same in every row, so one OT of a long pad serves them all.
    if (round === 0) return yield* offerChoice(run, ots, links.length, bytes);
    const count = 8 * bytes * links.length;
    const pads = yield* ots.draw(count, 1);
    setCarries(
      run,
      shares,
      links,
      await xorAndWipe(run, joinCarries(run, shares, links), yield* expectFlips(count)),
    );
    return pads;
  }

  const rounds = roundsOf(tests, layout);
  for (const [round, links] of rounds.entries()) {
    const pads = yield* carryPads(round, links);
    const [zero, one] = [pads.zero, pads.one].map((joined) => splitPlanes(joined, links.length));

    for (const [at, link] of links.entries()) {
      const { operator, bits, values } = tests[link.test];
      const tables = run.batches(bytes, BATCH_BYTES, (start, end) => {
        const [own, rowZero, rowOne] = [shares[link.test], zero[at], one[at]].map((plane) =>
          plane.subarray(start, end),
        );
        return compareWriteTable(run, {
          zeroPads: digitPads(keys.zero, link),
          onePads: digitPads(keys.one, link),
          digitBits: link.bits,
          shift: link.shift,
          signBit: bits - 1,
          relation: RELATIONS[operator],
          firstTile: start / TILE_BYTES,
          groups: (end - start) / GROUP_BYTES,
          values: [values.subarray(8 * start, 8 * end), overrun],
          shares: own,
          rowZero,
          rowOne,
          nextShares: own,
        });
      });
      for await (const { table } of tables) yield* send(DigitTable, table);
    }
    ots.recycle(pads.zero, pads.one);
    run.progress(PHASE, round + 1, rounds.length);
  }
  return shares;
}

export async function* compareBounds(
  run: Run,
  ots: OtReceiver,
  tests: readonly (Test & { bound: bigint })[],
  layout: Layout,
): Role<Uint8Array[]> {
  const bytes = planeBytes(layout.rows);
  const bounds = tests.map((test) => encodeBound(test, test.bound));
  const bitsOf = (test: number, shift: number, count: number): number =>
    Number(BigInt.asUintN(count, bounds[test].code >> BigInt(shift)));
  const boundBits = tests.flatMap(({ bits }, test) =>
    Array.from({ length: bits }, (_, bit) => bitsOf(test, bit, 1)),
  );
  const keys = yield* drawChosen(run, ots, boundBits.length, PAD_BYTES, run.secret(packBits(boundBits)));
  const firstCarries = bounds.map(({ ifEqual }) => Number(ifEqual));
  const shares = firstCarries.map((carry) => run.secret(new Uint8Array(bytes).fill(0xff * carry)));

  async function* carryPads(round: number, links: Link[]): Role<Uint8Array> {
    if (round === 0)
      return yield* drawChosen(run, ots, links.length, bytes, run.secret(packBits(firstCarries)));
    // The flips move the carries to other shares, of which ours are the OTs' random choices.
    const count = 8 * bytes * links.length;
    const { choices, pads } = yield* ots.draw(count, 1);
    const carries = joinCarries(run, shares, links);
    yield* sendFlips(run, count, choices, carries);
    run.wipe(carries);
    setCarries(run, shares, links, choices);
    return pads;
  }

  const rounds = roundsOf(tests, layout);
  for (const [round, links] of rounds.entries()) {
    const joined = yield* carryPads(round, links);
    const pads = splitPlanes(joined, links.length);
    const pipeline = new Pipeline(run);
    for (const [at, link] of links.entries()) {
      const digit = {
        pads: digitPads(keys, link),
        digitBits: link.bits,
        digit: bitsOf(link.test, link.shift, link.bits),
      };
      for (let start = 0; start < bytes; start += BATCH_BYTES) {
        const end = Math.min(bytes, start + BATCH_BYTES);
        const table = yield* expect(DigitTable, { exactly: (end - start) * tableEntries(link) });
        const [own, rowPads] = [shares[link.test], pads[at]].map((plane) => plane.subarray(start, end));
        const rows = { firstTile: start / TILE_BYTES, groups: (end - start) / GROUP_BYTES };
        await pipeline.push(
          compareReadTable(run, { ...digit, ...rows, shares: own, rowPads, table, nextShares: own }),
        );
      }
    }
    await pipeline.drain();
    ots.recycle(joined);
    run.progress(PHASE, round + 1, rounds.length);
  }
  return shares;
}
