import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { threadPlatform } from '#threads';
import { binCount } from '../../ts/blocks/bins/index.ts';
import { failureBits, polynomialBytes, queryCost } from '../../ts/blocks/fhe/index.ts';
import { primeBelow } from '../../ts/blocks/fhe/parameters.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import { binsOf, capacityOf, decodePlan, encodePlan, partsOf } from '../../ts/lookup/methods/fhe/plan.ts';
import { expectedGroups, planLookup, secondsOf, trafficOf } from '../../ts/lookup/methods/fhe/planner.ts';
import { fheSender } from '../../ts/lookup/methods/fhe/sender.ts';
import { fheSharding } from '../../ts/lookup/methods/fhe/sharding.ts';
import { configure, PsiError } from '../../ts/runtime/index.ts';
import { tuningWith } from './support.ts';

afterEach(() => vi.restoreAllMocks());

test('every plan is secure, decrypts, keeps the rate, and passes the client', () => {
  const scale = (bits) =>
    fc.double({ min: 0, max: bits, noNaN: true }).map((power) => Math.floor(2 ** power));
  const cases = [
    scale(28),
    scale(22),
    fc.integer({ min: 4, max: 64 }),
    fc.constantFrom(0, 46, 62, 4126),
    fc.constantFrom(1, 16),
  ];
  const property = fc.property(...cases, (size, querySize, rateBits, sealedBytes, shards) => {
    const plan = planLookup(size, { querySize, falsePositiveRate: 2 ** -rateBits, sealedBytes }, shards);
    const { degree, plainModulus, primes } = plan.fhe;
    const groups = shards * expectedGroups(plan, size);
    const q = primes.reduce((product, prime) => product * BigInt(prime), 1n);
    expect(q.toString(2).length).toBeLessThanOrEqual({ 4096: 106, 8192: 214 }[degree]);
    expect(failureBits(plan.fhe, plan.bundles * groups * partsOf(plan))).toBeGreaterThanOrEqual(40);
    expect(plan.tagParts * Math.log2(plainModulus) - Math.log2(groups * plan.copies)).toBeGreaterThan(
      rateBits,
    );
    expect(binCount(capacityOf(plan))).toBeLessThanOrEqual(binsOf(plan));
    expect(capacityOf(plan)).toBeGreaterThanOrEqual(Math.min(querySize, 50_000));
    expect(polynomialBytes(plan.fhe)).toBeLessThanOrEqual(64e6);
    expect(decodePlan(encodePlan(plan, groups), sealedBytes)).toEqual({ plan, groups });
  });
  const examples = [
    [0, 1, 4, 0, 1],
    [2 ** 28, 1, 64, 4126, 16],
    [2 ** 28, 2 ** 22, 64, 4126, 1],
    [2 ** 32, 1024, 40, 0, 1],
  ];
  fc.assert(property, { seed: 1, numRuns: 60, examples });
});

test.each([
  [2 ** 20, 1024, 2.5e6],
  [2 ** 20, 5535, 4.8e6],
  [2 ** 24, 5535, 10.5e6],
  [2 ** 20, 1, 1.4e6],
])('%i items and a query of %i are planned within %i bytes', (size, querySize, most) => {
  vi.spyOn(threadPlatform, 'freeMemory').mockReturnValue(3e9);
  expect(fheSender.traffic(size, tuningWith({ querySize })) + 64 * querySize + 1000).toBeLessThan(most);
});

test('the planner counts on precomputing as far as the budget goes', () => {
  onTestFinished(() => configure({ precomputeBytes: 256 << 20 }));
  const plan = planLookup(2 ** 20, tuningWith());
  const [none, some, all, more] = [0, 100e6, 200e6, 400e6].map((precomputeBytes) => {
    configure({ precomputeBytes });
    return secondsOf(plan, expectedGroups(plan, 2 ** 20), 1024);
  });
  expect([none > some, some > all, all === more]).toEqual([true, true, true]);
});

test('the model gives the traffic that the plan does', () => {
  const plan = planLookup(2 ** 20, tuningWith({ querySize: 5535 }));
  expect(queryCost(plan.fhe, { bundles: plan.bundles, results: 4 * partsOf(plan) }).bytes).toBe(
    trafficOf(plan, 4, 5535),
  );
});

test('a set that cannot fit is refused with an estimate', () => {
  vi.spyOn(threadPlatform, 'freeMemory').mockReturnValue(1e9);
  const tuning = tuningWith({ sealedBytes: 4126 });
  expect(fheSender.traffic(2 ** 24, tuning)).toBe(Infinity);
  expect(() => fheSender.checkFits(2 ** 24, tuning)).toThrow(
    /needs about \d+ MB of memory, and 1000 MB is free/,
  );
  expect(() => fheSender.checkFits(2 ** 8, tuning)).not.toThrow();
});

test('shards whose groups would break the rate are refused', () => {
  const tuning = tuningWith();
  const plan = planLookup(2 ** 20, tuning);
  const most = Math.floor((plan.fhe.plainModulus ** plan.tagParts * 2 ** -40) / plan.copies);
  const joining = (groups) => () => fheSharding.join(encodePlan(plan, groups), [groups], tuning, undefined);
  expect(joining(expectedGroups(plan, 2 ** 20))).not.toThrow();
  expect(joining(most + 1)).toThrow(/outgrown/);
});

const good = { ...planLookup(2 ** 16, tuningWith()), groups: 2 };
const check = (parameters) => fheClient.check({ size: 1, sealedBytes: 0, parameters });
const sized = (degree, ...bits) => bits.map((size, i) => primeBelow(2 ** size - i * 2 ** 20, degree));
const offer = (fhe, rest = {}) =>
  encodePlan({ ...good, ...rest, fhe: { ...good.fhe, ...fhe } }, rest.groups ?? 2);

test.each([
  [4096, [27, 27, 26, 26]],
  [8192, [27, 27, 27, 27, 27, 27, 26, 26]],
])('at degree %i the client takes primes of %j bits, and not one bit more', (degree, bits) => {
  expect(() => check(offer({ degree, plainModulus: 65537, primes: sized(degree, ...bits) }))).not.toThrow();
  const more = sized(degree, bits[0] + 1, ...bits.slice(1));
  expect(() => check(offer({ degree, plainModulus: 65537, primes: more }))).toThrow(/128-bit/);
});

test.each([
  ['a small degree', { degree: 2048 }, {}, 'PROTOCOL'],
  ['an odd degree', { degree: 4097 }, {}, 'PROTOCOL'],
  ['no prime', { primes: [] }, {}, 'PROTOCOL'],
  ['a composite', { primes: [8192 * 1000 + 1] }, {}, 'PROTOCOL'],
  ['a prime without roots', { primes: [1000003] }, {}, 'PROTOCOL'],
  ['a prime twice', { primes: [8257537, 8257537] }, {}, 'PROTOCOL'],
  ['a prime of 31 bits', { primes: sized(4096, 31) }, {}, 'PROTOCOL'],
  ['t among the primes', { plainModulus: 65537, primes: [65537, 8257537] }, {}, 'PROTOCOL'],
  ['t = 1', { plainModulus: 1 }, {}, 'PROTOCOL'],
  ['a radix of 1', { radices: [1, 2], widths: [18, 26, 32] }, {}, 'PROTOCOL'],
  ['too few widths', { radices: [2, 2], widths: [18, 26] }, {}, 'PROTOCOL'],
  ['a width of 57', { radices: [2], widths: [18, 57] }, {}, 'PROTOCOL'],
  ['too many terms', { radices: [65, 64], widths: [18, 26, 32] }, {}, 'LIMIT'],
  ['too many powers', { radices: [4096], widths: [18, 26] }, {}, 'LIMIT'],
  ['too long a query', { radices: [500], widths: [18, 26] }, { bundles: 64 }, 'LIMIT'],
  ['too many bundles', {}, { bundles: 65 }, 'LIMIT'],
  ['no bundle', {}, { bundles: 0 }, 'PROTOCOL'],
  ['too many copies', {}, { copies: 17 }, 'PROTOCOL'],
  ['no tag', {}, { tagParts: 0 }, 'PROTOCOL'],
  ['too long a tag', {}, { tagParts: 12 }, 'PROTOCOL'],
  ['no group', {}, { groups: 0 }, 'PROTOCOL'],
])('the client refuses %s', (_, fhe, rest, code) => {
  expect(() => check(offer(fhe, rest))).toThrow(expect.objectContaining({ name: 'PsiError', code }));
});

test('parameters that are cut short or altered never throw anything but a PsiError', () => {
  const bytes = offer({});
  for (let at = 0; at < bytes.length; at++) {
    expect(() => check(bytes.subarray(0, at))).toThrow(PsiError);
    for (const value of [0, 1, 128, 255]) {
      try {
        check(bytes.with(at, value));
      } catch (error) {
        expect(error).toBeInstanceOf(PsiError);
      }
    }
  }
  expect(() => check(bytes.with(0, 2))).toThrow(expect.objectContaining({ code: 'UNSUPPORTED' }));
});
