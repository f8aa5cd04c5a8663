import { describe, expect, test } from 'vitest';
import {
  GROUP_OTS,
  INSTANCE,
  ITERATION_GROUPS,
  WEAK_INSTANCE,
} from '../../ts/blocks/random-ot/ferret-parameters.ts';
import {
  announceKind,
  drawChosen,
  EXTENSIONS,
  KINDS,
  kindsFor,
  learnKind,
  offerChoice,
  SILENT,
  transferCost,
  WEAK_SILENT,
} from '../../ts/blocks/random-ot/index.ts';
import { bias, bitAt, open, overOt } from '../compare/shares.ts';
import { seededBytes } from '../support/random.ts';
import { messagesOf, runRoles } from '../support/roles.ts';

/** Draws each [count, bits] in turn, on both sides. */
function drawAll(kind, draws) {
  async function* role(_, ots) {
    const results = [];
    for (const [count, bits] of draws) results.push(yield* ots.draw(count, bits));
    return results;
  }
  return overOt(role, role, kind);
}

/** The pads that the choices select, and the others. */
function select({ zero, one }, choices, bits) {
  const maskAt = (at) => (bits === 1 ? choices[at] : -bitAt(choices, Math.floor((8 * at) / bits)));
  const chosen = zero.map((byte, at) => byte ^ ((byte ^ one[at]) & maskAt(at)));
  return { chosen, others: open(chosen, open(zero, one)) };
}

describe.each([2, SILENT])('OTs of kind %i', (kind) => {
  test('give the receiver the pad that it chose, and no trace of the other, at any count and length', async () => {
    const draws = [
      [0, 8],
      [1, 8],
      [13, 72],
      [GROUP_OTS, 64],
      [40_001, 136],
      [21, 512],
      [21, 520],
      [3, 80_000],
      [0, 1],
      [8, 1],
      [40_008, 1],
    ];
    const [sent, received] = (await drawAll(kind, draws)).results;
    for (const [at, [count, bits]] of draws.entries()) {
      const { choices, pads } = received[at];
      const { chosen, others } = select(sent[at], choices, bits);
      expect([choices.length, pads.length]).toEqual([Math.ceil(count / 8), (count * bits) / 8]);
      expect(Buffer.compare(pads, chosen)).toBe(0);
      if (count > 0) expect(bias(open(pads, others))).toBeLessThan(6);
    }
  });

  test("take the receiver's own choices, and show none of them, nor the bits after them", async () => {
    const [count, bytes] = [4099, 9];
    for (const wanted of [seededBytes('choices', 513), new Uint8Array(513).fill(0xff)]) {
      const { results, frames } = await overOt(
        (run, ots) => offerChoice(run, ots, count, bytes),
        (run, ots) => drawChosen(run, ots, count, bytes, wanted),
        kind,
      );
      expect(Buffer.compare(results[1], select(results[0], wanted, 8 * bytes).chosen)).toBe(0);
      const flips = messagesOf(frames[1]).at(-1).bytes;
      expect(bias(flips)).toBeLessThan(6);
      expect(flips[512] >> 3).toBe(0);
    }
  });
});

test('an iteration stays within the estimated instance, and yields the next one its base', () => {
  expect(INSTANCE).toEqual({ secretBits: 18, baseOts: 274_992, usableGroups: 258 });
  expect(WEAK_INSTANCE).toEqual({ secretBits: 17, baseOts: 143_920, usableGroups: 274 });
  expect(GROUP_OTS / 4).toBe(2_396_160 / 1170);
  expect(ITERATION_GROUPS * GROUP_OTS).toBeLessThanOrEqual(2_396_160);
  for (const { baseOts, usableGroups } of [INSTANCE, WEAK_INSTANCE])
    expect((ITERATION_GROUPS - usableGroups) * GROUP_OTS).toBeGreaterThanOrEqual(baseOts);
});

test.each([
  [SILENT, INSTANCE],
  [WEAK_SILENT, WEAK_INSTANCE],
])(
  'silent OT of kind %i holds across iterations, with fresh pads and unbiased choices, at the traffic that the model gives',
  async (kind, { usableGroups }) => {
    const iteration = usableGroups * GROUP_OTS;
    const draws = [
      [20_000, 64],
      [iteration, 1],
      [20_000, 64],
      [iteration, 1],
      [20_000, 64],
    ];
    const { results, bytes } = await drawAll(kind, draws);
    const [sent, received] = results;
    for (const [at, { choices, pads }] of received.entries()) {
      expect(Buffer.compare(pads, select(sent[at], choices, draws[at][1]).chosen)).toBe(0);
      expect(bias(choices)).toBeLessThan(6);
    }
    expect(bias(open(received[1].choices, received[3].choices))).toBeLessThan(6);
    const pads = [0, 2, 4].flatMap((at) => [...new BigUint64Array(sent[at].zero.buffer)]);
    expect(new Set(pads).size).toBe(pads.length);

    const total = 2 * iteration + 60_000;
    expect((bytes + total / 8) / transferCost(total, 100, [kind]).bytes).toBeCloseTo(1, 1);
  },
);

const agree = (count, bandwidth, offered = KINDS, peerIsFirstRelease = false) =>
  runRoles(
    () => learnKind(offered),
    () => announceKind(count, bandwidth, kindsFor({ bandwidth, peerIsFirstRelease })),
  );

test('silent OT is chosen for many OTs on a slow link, and not for few', async () => {
  expect((await agree(2 ** 24, 100)).results).toEqual([SILENT, SILENT]);
  expect((await agree(2 ** 12, 100)).results).not.toContain(SILENT);
  expect((await agree(2 ** 12, 10_000)).results).toEqual([2, 2]);
});

test('with a peer of the first release, OT extension is chosen however slow the link', async () => {
  for (const bandwidth of [0.1, 100, 10_000])
    expect(EXTENSIONS).toContain((await agree(2 ** 28, bandwidth, KINDS, true)).results[0]);
});

test('a sender refuses a kind that it did not offer', async () => {
  await expect(agree(2 ** 24, 100, EXTENSIONS)).rejects.toMatchObject({ code: 'PROTOCOL' });
});
