import { afterEach, describe, expect, test, vi } from 'vitest';
import { threadPlatform } from '#threads';
import { binCount, loadBound } from '../../ts/blocks/bins/index.ts';
import { receiveEquality } from '../../ts/blocks/equality/index.ts';
import { checkParameters, SecretKey, termCount } from '../../ts/blocks/fhe/index.ts';
import { channelPair } from '../../ts/index.ts';
import { intersection } from '../../ts/pair/index.ts';
import { estimate, MAX_SMALL_ITEMS, sidesOf } from '../../ts/pair/intersection/fhe/cost.ts';
import { fhe } from '../../ts/pair/intersection/fhe/index.ts';
import { answerMasked } from '../../ts/pair/intersection/fhe/large-side.ts';
import {
  binOfShare,
  bundlesOf,
  checkPlan,
  costOf,
  falseMatchChance,
  partitionsOf,
  planPairing,
  shareCount,
} from '../../ts/pair/intersection/fhe/plan.ts';
import { askMasked } from '../../ts/pair/intersection/fhe/small-side.ts';
import { METHODS } from '../../ts/pair/intersection/methods.ts';
import { cheapestMethod } from '../../ts/pair/session/method.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { seededBytes, seededSets } from '../support/random.ts';
import { runRoles, shapeOf } from '../support/roles.ts';
import { intersect, plainMatches } from './support.ts';

vi.mock('../../ts/blocks/equality/index.ts', async (original) => {
  const equality = await original<typeof import('../../ts/blocks/equality/index.ts')>();
  return { ...equality, receiveEquality: vi.fn(equality.receiveEquality) };
});
afterEach(() => vi.restoreAllMocks());

const options = { method: 'fhe' };
const sizes = (senderSize, receiverSize, bandwidth = 100) => ({
  senderSize,
  receiverSize,
  bandwidth,
  mutual: false,
  agreed: undefined,
});

/** The homomorphic part alone, on digests of which the small side's last `common` are the large side's too. */
async function share(small, large, common, plan = planPairing(sidesOf(sizes(large, small)))) {
  const all = seededBytes('digests', 16 * (small + large));
  const session = (run, first, count) => ({
    run,
    keys: { count, digests: all.subarray(16 * first, 16 * (first + count)) },
  });
  const { results } = await runRoles(
    (run) =>
      keep(askMasked(session(run, 0, small), plan), ({ shares, table }) => [shares.slice(), table.slice()]),
    (run) => keep(answerMasked(session(run, small - common, large), plan), (shares) => shares.slice()),
  );
  const [[own, table], theirs] = results;
  return { plan, table, shares: [own, theirs].map(({ buffer }) => new BigUint64Array(buffer)) };
}

/** Copies a role's result before its run wipes it. */
async function* keep(role, copy) {
  return copy(yield* role);
}

test.each([
  [20_000, 30, false],
  [30, 20_000, false],
  [6500, 6600, true],
])('intersects %i with %i keys, mutual %s, in the planned traffic', async (theirs, mine, mutual) => {
  const { first, second } = seededSets(4, theirs, mine, Math.min(theirs, mine) - 9);
  const { sender, receiver } = await intersect(first, second, { ...options, mutual });
  expect(receiver.matches).toEqual(plainMatches(second, first));
  expect(sender.matches).toEqual(mutual ? plainMatches(first, second) : undefined);
  const sides = sidesOf({ ...sizes(theirs, mine), mutual });
  const { bytesSent, bytesReceived } = receiver.stats;
  expect((bytesSent + bytesReceived) / costOf(planPairing(sides), sides).bytes).toBeCloseTo(1, 1);
});

describe('privacy', () => {
  test('shares are equal once for each common key, in a random partition, and never in an empty bin', async () => {
    const { plan, table, shares } = await share(600, 600, 500, {
      ...planPairing(sidesOf(sizes(600, 600))),
      groups: 2,
      copies: 2,
    });
    const equal = [...shares[0].keys()].filter((at) => shares[0][at] === shares[1][at]);
    const keys = equal.map((at) => table[binOfShare(plan, at)] >>> 2);
    expect(keys.toSorted((a, b) => a - b)).toEqual([...Array(600).keys()].slice(100));
    // Bins hold two keys on average, so dealing from the first partition would leave the last nearly unused.
    const partitionOf = (at) => 2 * Math.floor(at / (2 * plan.bins)) + (at % 2);
    for (const partition of [0, 1, 2, 3])
      expect(Math.abs(equal.filter((at) => partitionOf(at) === partition).length - 125)).toBeLessThan(55);
    for (const side of shares) expect(new Set(side).size).toBe(shareCount(plan));
  });

  test('all that the small side decrypts is uniform and fresh, even for the same digests', async () => {
    const [seen, decrypt] = [[], SecretKey.prototype.decrypt];
    vi.spyOn(SecretKey.prototype, 'decrypt').mockImplementation(async function (packed) {
      const slots = await decrypt.call(this, packed);
      seen.push(slots.slice());
      return slots;
    });
    const { plan } = await share(500, 500, 500);
    await share(500, 500, 500);
    for (const [i, slots] of seen.entries()) {
      expect(slots.reduce((sum, slot) => sum + slot / plan.fhe.plainModulus, 0) / 8192).toBeCloseTo(0.5, 1);
      expect(new Set(slots).size).toBeGreaterThan(7500);
      for (const other of seen.slice(0, i))
        expect(slots.filter((slot, at) => slot === other[at]).length).toBeLessThan(8);
    }
    expect(seen.length).toBeGreaterThan(3);
  });

  test('the polynomials are wiped when interpolating fails', () =>
    withRun({}, async (run) => {
      const [made, invoke] = [[], run.invoke.bind(run)];
      vi.spyOn(run, 'invoke').mockImplementation(async (declaration, args) => {
        const result = await invoke(declaration, args);
        if (declaration.name === 'fhe_masked_interpolate') made.push(result.rows);
        return result;
      });
      const isBlank = (rows) => rows.every((byte) => byte === 0);
      vi.spyOn(run, 'progress').mockImplementation((phase) => {
        if (phase === 'interpolating' && !made.some(isBlank)) throw new Error('Stopped');
      });
      const keys = { count: 100, digests: seededBytes('digests', 1600) };
      const role = answerMasked({ run, keys }, planPairing(sidesOf(sizes(100, 1))));
      await expect(role.next()).rejects.toThrow('Stopped');
      expect(made.map(isBlank)).toEqual([true]);
    }));

  test('a large receiver alone sees the equality tests, shuffled, and the sender the same for any result', async () => {
    const real = vi.mocked(receiveEquality).getMockImplementation();
    const run = async (common) => {
      let bits = [];
      vi.mocked(receiveEquality).mockClear();
      vi.mocked(receiveEquality).mockImplementationOnce(async function* (run, shape, rows) {
        const equal = yield* real(run, shape, rows);
        bits = Array.from({ length: shape.count }, (_, at) => (equal[at >> 3] >> (at & 7)) & 1);
        return equal;
      });
      const { first, second } = seededSets(6, 200, 300, common);
      const outcome = await intersect(first, second, options);
      expect(receiveEquality).toHaveBeenCalledTimes(1);
      return { ...outcome, bits };
    };
    const [none, full] = [await run(0), await run(200)];
    expect(Object.keys(full.sender)).toEqual(['stats']);
    for (const side of [0, 1]) expect(shapeOf(none.frames[side])).toEqual(shapeOf(full.frames[side]));

    const plan = planPairing(sidesOf(sizes(200, 300)));
    expect([none, full].map(({ bits }) => [bits.length, bits.filter(Boolean).length])).toEqual(
      [0, 200].map((common) => [200 * partitionsOf(plan), common]),
    );
    // In the order of the bins, each run of a bin's copies would hold at most one match.
    const runs = Array.from({ length: 200 }, (_, i) =>
      full.bits.slice(i * plan.copies, (i + 1) * plan.copies),
    );
    expect(runs.filter((bits) => bits.filter(Boolean).length > 1).length).toBeGreaterThan(10);
  });
});

describe('plans', () => {
  const grid = [1, 1000, 6363, 2 ** 16, MAX_SMALL_ITEMS].flatMap((small) =>
    [1, 2 ** 16, 2 ** 20, 2 ** 24].filter((large) => large >= small).map((large) => [small, large]),
  );

  test.each(grid)('for %i and %i keys keep their bounds, and are near the estimate', (small, large) => {
    for (const sides of [sizes(small, large), sizes(large, small)].map(sidesOf)) {
      const plan = planPairing(sides);
      const { fhe, bins, tagParts } = plan;
      const [mean, partitions] = [(3 * large) / bins, partitionsOf(plan)];
      checkParameters(fhe);
      expect(bins).toBeGreaterThanOrEqual(binCount(small));
      expect(partitions * termCount(fhe)).toBeGreaterThanOrEqual(Math.min(large, loadBound(mean, bins, 41)));
      const repeats = loadBound(mean / fhe.plainModulus, bins * fhe.plainModulus, 41);
      expect(partitions).toBeGreaterThanOrEqual(Math.min(large, repeats));
      expect(falseMatchChance(small, partitions, fhe.plainModulus, tagParts)).toBeLessThanOrEqual(2 ** -41);
      expect(binOfShare(plan, shareCount(plan) - 1)).toBe(bundlesOf(plan).at(-1).end - 1);
      expect(Math.abs(Math.log2(estimate(sides).bytes / costOf(plan, sides).bytes))).toBeLessThan(
        large > 1 ? 0.7 : 2,
      );
    }
  });

  test('of the peer are refused if they are insecure, impossible or too dear', () => {
    const sides = sidesOf(sizes(5000, 100));
    const plan = planPairing(sides);
    checkPlan(plan, sides);
    const changes = [
      { bins: 100 },
      { copies: 0 },
      { copies: 9000 },
      { groups: 0 },
      { groups: 100 },
      { tagParts: 12 },
      { fhe: { ...plan.fhe, degree: 4096 } },
    ];
    for (const change of changes)
      expect(() => checkPlan({ ...plan, ...change }, sides)).toThrow(
        expect.objectContaining({ code: 'PROTOCOL' }),
      );
  });

  test('that are too tight end in an error, and never in a lost match', async () => {
    const tight = { ...planPairing(sidesOf(sizes(1, 1))), copies: 1, groups: 1 };
    await expect(share(1, 1000, 1, tight)).rejects.toMatchObject({ code: 'LIMIT' });
  });
});

test('auto takes it for very unequal sets, either way round, and never past its limit', async () => {
  const choose = (...given) => cheapestMethod(METHODS, ['fhe', 'kkrt', 'dh'], sizes(...given));
  expect([choose(2 ** 22, 1000), choose(1000, 2 ** 22)]).toEqual(['fhe', 'fhe']);
  const past = [MAX_SMALL_ITEMS + 1, 2 ** 24];
  for (const given of [
    [100, 100],
    [2 ** 16, 2 ** 16],
    [...past, 0.1],
  ])
    expect(choose(...given)).not.toBe('fhe');
  await expect(fhe.send(sizes(...past)).next()).rejects.toMatchObject({ code: 'LIMIT' });
});

test('a large side without the memory refuses with an estimate, which its peer does not hear', async () => {
  vi.spyOn(threadPlatform, 'freeMemory').mockReturnValue(1e5);
  const { first, second } = seededSets(7, 3000, 10, 5);
  const [near, far] = channelPair();
  const [large, small] = await Promise.all(
    [intersection.send(near, first, options), intersection.receive(far, second, options)].map((side) =>
      side.catch((error) => error),
    ),
  );
  expect(large).toMatchObject({ code: 'LIMIT', message: expect.stringMatching(/needs about \d+ MB/) });
  expect(small).toMatchObject({ name: 'PsiError', message: expect.not.stringContaining('MB') });
});
