import { describe, expect, test, vi } from 'vitest';
import { drawChosen } from '../../ts/blocks/random-ot/chosen.ts';
import { readWide } from '../../ts/blocks/wide-integers.ts';
import { totals } from '../../ts/pair/index.ts';
import { firstLevel, oprfValueBytes } from '../../ts/pair/opprf/layout.ts';
import { receiveWeights, sendWeights } from '../../ts/pair/opprf/weights.ts';
import { sampleNoise } from '../../ts/pair/totals/noise.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { Run } from '../../ts/runtime/run.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { bias } from '../compare/shares.ts';
import { eventually } from '../support/eventually.ts';
import { watchSecrets } from '../support/kernels.ts';
import { MESSAGE_NAMES } from '../support/message-names.ts';
import { contains, messagesOf, recording, shapeOf } from '../support/roles.ts';
import { KINDS, names, run } from './support.ts';

vi.mock('../../ts/blocks/random-ot/chosen.ts', { spy: true });
vi.mock('../../ts/pair/opprf/weights.ts', { spy: true });
vi.mock('../../ts/pair/totals/noise.ts', { spy: true });

const shapes = ({ frames }) => frames.map(shapeOf);
const sent = (frames, name: string) =>
  messagesOf(frames)
    .filter(({ tag }) => MESSAGE_NAMES.get(tag) === name)
    .map(({ bytes }) => bytes);
const spend = (count: number, value = 1234567) => ({ spend: new Array(count).fill(value) });

describe('the sizes and order of messages', () => {
  test('do not depend on the overlap, the values, or whether the threshold is met', async () => {
    const none = await run(names(40), names(30, 40), { values: spend(40), minCount: 20 });
    const all = await run(names(40), names(30), { values: spend(40, -1), minCount: 20 });
    expect([none.receiver.released, all.receiver.released]).toEqual([false, true]);
    expect(shapes(none)).toEqual(shapes(all));
  });

  test('do not depend on which keys belong to one record, or are shared', async () => {
    const apart = names(6).map((email) => ({ email, phone: email }));
    const together = [
      { email: names(5), phone: names(1) },
      { email: names(2, 4), phone: names(5, 1) },
    ];
    const runs = [apart, together].map((theirs) => run(theirs, apart, {}, { normalize: KINDS }));
    const [first, second] = await Promise.all(runs);
    expect([first.receiver.count, second.receiver.count]).toEqual([6, 2]);
    expect(shapes(first)).toEqual(shapes(second));
  });

  test('do not depend on the true sizes, given announced ones, and nor do the terms', async () => {
    const padded = (size: number) => {
      const records = names(size).map((email, at) => ({ email, phone: at % 2 ? email : null }));
      const terms = { values: spend(size), noise: { epsilon: 1, clamp: { spend: [0, 9] } } };
      return run(records, records, terms, { normalize: KINDS, announcedSize: 20 });
    };
    const [empty, full] = [await padded(0), await padded(20)];
    expect(shapes(empty)).toEqual(shapes(full));
    for (const side of [0, 1])
      expect(sent(empty.frames[side], 'pair.ready')).toEqual(sent(full.frames[side], 'pair.ready'));
  });
});

test('no key or value is on the wire, and what is looks random and differs from run to run', async () => {
  const [first, second] = await Promise.all(
    [0, 1].map(() => run(names(400), names(400), { values: spend(400) })),
  );
  const frames = first.frames.flat();
  expect(
    contains(frames, '@example.com') || contains(frames, new Uint8Array(Int32Array.of(1234567, 0).buffer)),
  ).toBe(false);
  for (const [side, name] of [
    [0, 'opprf.tables'],
    [0, 'ot.pad-corrections'],
    [1, 'opprf.flips'],
    [1, 'oprf.hints'],
  ]) {
    expect(bias(concatBytes(sent(first.frames[side], name))), name).toBeLessThan(6);
    expect(sent(first.frames[side], name)).not.toEqual(sent(second.frames[side], name));
  }
});

test('what the sender reads from the hints is random in every bit, though every key matches', async () => {
  const { invoke } = Run.prototype;
  const seen = [];
  const spy = vi.spyOn(Run.prototype, 'invoke').mockImplementation(function (kernel, args, options) {
    if (kernel.name === 'totals_write_tables' && args.width === 8) seen.push(args.strings.slice());
    return invoke.call(this, kernel, args, options);
  });
  await run(names(900), names(900)).finally(() => spy.mockRestore());
  const strings = [...new BigUint64Array(seen[0].buffer)].filter(Boolean);
  expect(strings).toHaveLength(900);
  for (let bit = 0n; bit < 64n; bit++) {
    const ones = strings.filter((string) => (string >> bit) & 1n).length;
    expect(Math.abs(ones - 450), `bit ${bit}`).toBeLessThan(100);
  }
});

describe("the sender's last message", () => {
  /** The shares that each side's role gave, and what the sender then sent of its own. */
  async function opening(terms, common: number) {
    const shares = [];
    const actual = await vi.importActual('../../ts/pair/opprf/weights.ts');
    for (const [side, role] of [sendWeights, receiveWeights].entries()) {
      vi.mocked(role).mockImplementationOnce(async function* (...args) {
        shares[side] = yield* actual[side === 0 ? 'sendWeights' : 'receiveWeights'](...args);
        return shares[side];
      });
    }
    const { frames, receiver } = await run(names(30), names(common), { values: spend(30), ...terms });
    return { shares, receiver, opened: readWide(sent(frames[0], 'opprf.shares')[0]) };
  }

  test('has its shares of the figures, and no bit beyond their widths', async () => {
    const { shares, opened } = await opening({}, 9);
    expect(opened).toEqual([BigInt.asUintN(8, shares[0][0]), BigInt.asUintN(96, shares[0][1])]);
    expect(BigInt.asUintN(8, opened[0] + shares[1][0])).toBe(9n);
  });

  test('has no share of a hidden count, which is not even worked out', async () => {
    const { shares, opened, receiver } = await opening({ hideCount: true }, 9);
    expect([shares[0].length, shares[1].length, opened.length]).toEqual([1, 1, 1]);
    expect(receiver).not.toHaveProperty('count');
  });

  test('is sealed below the threshold, and with a hidden count holds zero in its place', async () => {
    const { invoke } = Run.prototype;
    for (const [common, released] of [
      [9, false],
      [10, true],
    ]) {
      const xors = [];
      const spy = vi.spyOn(Run.prototype, 'invoke').mockImplementation(function (kernel, args, options) {
        if (kernel.name === 'rows_xor' && args.bytes === 32) xors.push(readWide(args.a));
        return invoke.call(this, kernel, args, options);
      });
      const seen = await opening({ hideCount: true, minCount: 10 }, common).finally(() => spy.mockRestore());
      const plain = [0n, BigInt.asUintN(96, seen.shares[0][1])];
      expect(seen.receiver.released).toBe(released);
      expect(xors).toContainEqual(plain);
      expect(seen.opened.filter((word) => plain.includes(word))).toEqual([]);
    }
  });

  test.each([
    [9, false],
    [10, true],
  ])("with %i of 10 matches, opens under the receiver's pad: %s", async (common, opens) => {
    const actual = await vi.importActual('../../ts/blocks/random-ot/chosen.ts');
    let pad = [];
    vi.mocked(drawChosen).mockImplementation(async function* (...args) {
      const drawn = yield* actual.drawChosen(...args);
      pad = readWide(drawn);
      return drawn;
    });
    const { shares, opened } = await opening({ minCount: 10 }, common);
    vi.mocked(drawChosen).mockReset();
    expect(pad).toHaveLength(2);
    expect((opened[1] ^ pad[1]) === BigInt.asUintN(96, shares[0][1])).toBe(opens);
  });
});

test('with three kinds, each figure gets a sample of its own, at four times the scale', async () => {
  vi.mocked(sampleNoise).mockClear().mockReturnValueOnce(-7n).mockReturnValueOnce(100n);
  const records = names(3).map((email) => ({ email }));
  const terms = { values: spend(3), noise: { epsilon: 0.5, clamp: { spend: [-1, 9] } }, announcedSize: 3 };
  const { receiver } = await run(records, records, terms, { normalize: KINDS });
  const scales = vi.mocked(sampleNoise).mock.calls.map(([scale]) => scale.numerator / scale.denominator);
  expect(scales).toEqual([16n, 160n]);
  expect([receiver.count, receiver.sums.spend]).toEqual([3 - 7, 27n + 100n]);
});

test('a false match has a chance of at most 2^-40, at every size', () => {
  for (const keys of [1, 2, 17, 2 ** 16, 2 ** 20, 2 ** 20 + 1, 2 ** 24]) {
    for (const kinds of [1, 3, 8]) {
      const { digits, width } = firstLevel({ lists: new Array(kinds).fill({ senderSize: keys }) });
      expect(kinds * keys * 2 ** (-4 * digits)).toBeLessThanOrEqual(2 ** -40);
      expect(2 * width).toBeGreaterThanOrEqual(digits);
    }
    expect(3 * keys * 2 ** (-8 * oprfValueBytes(keys))).toBeLessThanOrEqual(2 ** -40);
  }
});

test.each(['an abort', 'the end'])('no value, pad or share is left behind at %s', async (when) => {
  const secrets = watchSecrets();
  const controller = new AbortController();
  const onProgress = ({ phase }) => when === 'an abort' && phase === 'switching' && controller.abort();
  const records = names(20).map((email) => ({ email }));
  const [a, b] = channelPair().map(recording);
  const outcomes = await Promise.allSettled([
    totals.send(a, records, { normalize: KINDS, values: spend(20), minCount: 5 }),
    totals.receive(b, records, { normalize: KINDS, signal: controller.signal, onProgress }),
  ]);
  expect(outcomes[1].status).toBe(when === 'an abort' ? 'rejected' : 'fulfilled');
  expect(secrets.count()).toBeGreaterThan(20);
  await eventually(() => expect(secrets.left([...a.frames, ...b.frames])).toEqual([]));
});
