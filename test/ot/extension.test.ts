import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { otExtendReceiver } from '#kernels/ot';
import { BASE_OTS, receiveBaseOts, sendBaseOts } from '../../ts/blocks/ot/base.ts';
import {
  type CotReceiver,
  type CotSender,
  type FieldBits,
  receiveChosenOt,
  receiveRandomOt,
  sendChosenOt,
  sendRandomOt,
  softSpokenCost,
  softSpokenReceiver,
  softSpokenSender,
  softSpokenWidth,
} from '../../ts/blocks/ot/index.ts';
import { RowCounter } from '../../ts/blocks/ot/tiles.ts';
import { concatBytes, type Run, toHex, withRun } from '../../ts/runtime/index.ts';
import { expect as expectMessage, message, type Role, send } from '../../ts/wire/index.ts';
import { range } from '../support/lists.ts';
import { seededBytes } from '../support/random.ts';
import { messagesOf, runRoles } from '../support/roles.ts';
import { bit, deviation, FAIR, record, worstPosition, xor } from './reference.ts';

const select = (zero: Uint8Array, one: Uint8Array, choices: Uint8Array, bytes: number) =>
  zero.map((byte, at) => (bit(choices, Math.floor(at / bytes)) ? one[at] : byte));
const same = (a: Uint8Array, b: Uint8Array) => Buffer.from(a).equals(b);

function withCot<A, B>(
  k: FieldBits,
  sender: (run: Run, cot: CotSender) => Role<A>,
  receiver: (run: Run, cot: CotReceiver) => Role<B>,
) {
  return runRoles(
    async function* (run) {
      return yield* sender(run, yield* softSpokenSender(run, k));
    },
    async function* (run) {
      return yield* receiver(run, yield* softSpokenReceiver(run, k));
    },
  );
}

describe('base OT', () => {
  // Keys are wiped with their run.
  async function* sent(run: Run) {
    return structuredClone(yield* sendBaseOts(run));
  }
  const Shares = message.raw('ot.base.shares');
  const Pairs = message.raw('ot.base.pairs');
  const replaying = (pairs: Uint8Array) =>
    async function* () {
      yield* send(Pairs, pairs);
      yield* expectMessage(Shares, { exactly: 32 * BASE_OTS });
    };
  const honest = (choices: Uint8Array) =>
    runRoles(sent, async function* (run) {
      return structuredClone(yield* receiveBaseOts(run, choices));
    });
  const distinct = (...lists: Uint8Array[]) =>
    new Set(lists.flatMap((keys) => range(BASE_OTS).map((i) => toHex(record(keys, i, 32))))).size;

  test('gives the receiver the keys that it chose, and fresh ones each run', async () => {
    const choices = seededBytes('choices', 16);
    const [[sender, receiver], [again]] = [(await honest(choices)).results, (await honest(choices)).results];
    expect(receiver.keys).toEqual(select(sender.zero, sender.one, choices, 32));
    expect(receiver.transcript).toEqual(sender.transcript);
    expect(distinct(sender.zero, sender.one, again.zero, again.one)).toBe(4 * BASE_OTS);
  });

  test('gives different keys even if the receiver repeats one element throughout', async () => {
    const { bytes } = messagesOf((await honest(new Uint8Array(16))).frames[1])[0];
    const repeated = concatBytes([
      bytes.subarray(0, 32),
      ...range(2 * BASE_OTS).map(() => bytes.subarray(32, 64)),
    ]);
    const [{ zero, one }] = (await runRoles(sent, replaying(repeated))).results;
    expect(distinct(zero, one)).toBe(2 * BASE_OTS);
  });

  test.each([0x00, 0xff])('refuses elements made of the byte %i', async (byte) => {
    const pairs = new Uint8Array(32 + 64 * BASE_OTS).fill(byte);
    await expect(runRoles(sent, replaying(pairs))).rejects.toMatchObject({ code: 'PROTOCOL' });
  });
});

describe.each([1, 2, 4, 8] as const)('correlated OT with k = %i', (k) => {
  test('has the right correlation and traffic, over several extensions', async () => {
    const counts = [0, 1, 127, 128, 2049, k === 8 ? 5000 : 66_000];
    const plans = counts.flatMap((count) =>
      [undefined, seededBytes(count, Math.ceil(count / 8))].map((choices) => ({ count, choices })),
    );
    const { results, bytes } = await withCot(
      k,
      async function* (_, cot) {
        const batches = [];
        for (const { count, choices } of plans)
          batches.push(yield* cot.extend(count, choices ? 'chosen' : 'random'));
        return { delta: cot.delta.slice(), batches };
      },
      async function* (_, cot) {
        const batches = [];
        for (const { count, choices } of plans) batches.push(yield* cot.extend(count, choices));
        return batches;
      },
    );
    const [{ delta, batches }, received] = results;
    let unused = 0;
    for (const [i, { count, choices }] of plans.entries()) {
      const { first, blocks } = batches[i];
      const shifted = blocks.map((byte, at) => byte ^ delta[at % 16]);
      expect(blocks.length).toBe(16 * count);
      expect(same(received[i].blocks, select(blocks, shifted, received[i].choices, 16))).toBe(true);
      if (choices)
        expect(range(count).every((ot) => bit(choices, ot) === bit(received[i].choices, ot))).toBe(true);
      else if (count > 1000)
        expect(deviation(count, (ot) => bit(received[i].choices, ot))).toBeLessThan(FAIR);
      expect(received[i].first).toBe(first);
      expect(first).toBeGreaterThanOrEqual(unused);
      unused = first + count;
    }
    const total = plans.reduce((sum, { count }) => sum + count, 0);
    expect(bytes).toBeLessThan(total * softSpokenCost(k).bytes + 32_000);
  });
});

describe('random and chosen-message OT', () => {
  const shape = fc.record({ count: fc.nat(300), bytes: fc.integer({ min: 1, max: 200 }), seed: fc.nat() });
  const shapes = [
    ...fc.sample(shape, { seed: 1, numRuns: 15 }),
    { count: 2 ** 18 + 9, bytes: 1, seed: 0 },
    { count: 30, bytes: 65_540, seed: 0 },
  ].map(({ count, bytes, seed }) => ({
    count,
    bytes,
    choices: seededBytes(seed, Math.ceil(count / 8)),
    zero: seededBytes(`zero ${seed}`, count * bytes),
    one: seededBytes(`one ${seed}`, count * bytes),
  }));

  test('deliver the chosen message, at any count and length', async () => {
    const { results } = await withCot(
      2,
      async function* (run, cot) {
        const pads = [];
        for (const given of shapes) {
          yield* sendChosenOt(run, cot, given);
          pads.push(yield* sendRandomOt(run, cot, given));
        }
        return pads;
      },
      async function* (run, cot) {
        const got = [];
        for (const given of shapes) {
          const chosen = yield* receiveChosenOt(run, cot, given);
          got.push({ chosen, random: yield* receiveRandomOt(run, cot, given) });
        }
        return got;
      },
    );
    for (const [i, { zero, one, choices, bytes }] of shapes.entries()) {
      const [pads, { chosen, random }] = [results[0][i], results[1][i]];
      expect(same(chosen, select(zero, one, choices, bytes))).toBe(true);
      expect(same(random.messages, select(pads.zero, pads.one, random.choices, bytes))).toBe(true);
    }
  });
});

describe('what each side sees', () => {
  const count = 2048;
  const choices = seededBytes('choices', count / 8);

  test("the unchosen message is independent of the receiver's, which a block that is not hashed is not", async () => {
    const { results } = await withCot(
      4,
      async function* (run, cot) {
        const { blocks } = yield* cot.extend(count, 'random');
        const planted = { zero: blocks, one: blocks.map((byte, at) => byte ^ cot.delta[at % 16]) };
        return { planted, real: yield* sendRandomOt(run, cot, { count, bytes: 16 }) };
      },
      async function* (run, cot) {
        const batch = yield* cot.extend(count);
        const planted = { choices: batch.choices, messages: batch.blocks };
        return { planted, real: yield* receiveRandomOt(run, cot, { count, bytes: 16 }) };
      },
    );
    const dependence = (which: 'real' | 'planted') => {
      const [{ zero, one }, received] = [results[0][which], results[1][which]];
      const unchosen = select(one, zero, received.choices, 16);
      return Math.max(worstPosition(unchosen, 16), worstPosition(xor(unchosen, received.messages), 16));
    };
    expect(dependence('real')).toBeLessThan(FAIR);
    expect(dependence('planted')).toBeGreaterThan(FAIR);
  });

  /** How far any column of two extensions by the same choices follows them, its neighbour, or its repeat. */
  function leak(first: Uint8Array, second: Uint8Array) {
    const columns = range(first.length / (count / 8)).map((column) => record(first, column, count / 8));
    const differences = columns.flatMap((column, i) =>
      [choices, columns.at(i - 1)!, record(second, i, count / 8)].map((other) => xor(column, other)),
    );
    return Math.max(...differences.map((bits) => deviation(count, (i) => bit(bits, i))));
  }

  test.each([1, 4] as const)('the corrections hide the choices, with k = %i', async (k) => {
    const { frames } = await withCot(
      k,
      async function* (_, cot) {
        for (const _ of range(2)) yield* cot.extend(count, 'chosen');
      },
      async function* (_, cot) {
        for (const _ of range(2)) yield* cot.extend(count, choices);
      },
    );
    const [first, second] = messagesOf(frames[1]).slice(-2);
    expect(first.bytes.length).toBe((16 / k) * count);
    expect(leak(first.bytes, second.bytes)).toBeLessThan(FAIR);
  });

  test('that check finds a repeated seed and a repeated stream', () =>
    withRun({}, async (run) => {
      const correct = async (leaves: Uint8Array, tile: number) => {
        const args = { k: 1, leaves, tile, squares: count / 128, drawn: 0, choices };
        return (await otExtendReceiver(run, args)).corrections;
      };
      const leaves = seededBytes('leaves', 256 * 32);
      const repeated = leaves.slice().copyWithin(32, 0, 32);
      expect(leak(await correct(leaves, 0), await correct(leaves, 1))).toBeLessThan(FAIR);
      expect(leak(await correct(repeated, 0), await correct(repeated, 1))).toBeGreaterThan(FAIR);
      expect(leak(await correct(leaves, 0), await correct(leaves, 0))).toBeGreaterThan(FAIR);
    }));
});

test.each([1, 20, 30, 100, 600, 800, 10_000])('the field for %i Mbit/s is the quickest', (bandwidth) => {
  const seconds = (k: number) =>
    softSpokenCost(k).seconds + (8 * softSpokenCost(k).bytes) / (bandwidth * 1e6);
  expect(seconds(softSpokenWidth(bandwidth))).toBe(Math.min(...[1, 2, 4, 8].map(seconds)));
});

test('an extension refuses to wrap its counter', () => {
  const counter = new RowCounter(4096);
  expect([counter.take(1), counter.take(2048)]).toEqual([0, 2048]);
  expect(() => counter.take(1)).toThrow(RangeError);
});
