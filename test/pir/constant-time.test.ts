// Runs the client's built kernels on different secrets, and compares every branch taken and every address touched.
import { describe, expect, test } from 'vitest';
import { pirKeys, pirLocate, pirOpen, pirQueries, pirSearch } from '#kernels/pir';
import { pirEncode } from '#kernels/pirsender';
import { planOf } from '../../ts/lookup/methods/pir/plan.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { randomRecords, rowsOf } from '../lookup/support.ts';
import { disassemble, distinctTraces, instantiate, instrument } from '../oprf/binary.ts';
import { callKernel } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';

const seed = seededBytes('public', 32);
const shape = { fanOut: 256, rows: 208, columnBits: 16, hiddenPartBits: 2 };
const REQUESTS = [
  [0, 0],
  [3, 208 * 2 ** 14 - 1],
  [1, 207],
  [2, 123_456],
].map(([part, bucket], at) => ({
  ...{ seed, shape, fanOut: 256, first: 0, count: 1 },
  secret: seededBytes(at, 32),
  places: Uint32Array.of(part, bucket, at),
  answers: seededBytes(`answer ${at}`, 20_480),
}));

/** Ids that are first in their bucket, last, stashed or absent, in buckets that are full or nearly empty. */
async function searches(sealedBytes: number) {
  const layout = planOf(
    { prefixBits: 0, shards: 1, segments: 1, segmentBuckets: 1, tagBytes: 5 },
    sealedBytes,
  )!;
  const stride = sealedBytes > 0 ? 32 + sealedBytes : 16;
  const stash = seededBytes('stash', 2 * (16 + sealedBytes));
  const cases = [1, layout.capacity].map(async (count) => {
    const records = randomRecords(count, count, stride);
    const args = { layout, first: 0, segments: 1, records: records.segments, count, stride };
    const buckets = concatBytes(Array(layout.choices).fill((await callKernel(pirEncode, args)).buckets));
    const ids = [
      rowsOf(records)[0],
      rowsOf(records).at(-1)!,
      stash,
      new Uint8Array(16),
      seededBytes('absent', 16),
    ];
    return ids.map((id) => ({ layout, ids: id.subarray(0, 16), count: 1, buckets, stash, stashed: 2 }));
  });
  return (await Promise.all(cases)).flat();
}

describe.each(['plain', 'threads'] as const)('the %s build', (build) => {
  const text = disassemble(build, 'pir');
  const instance = instantiate(instrument(text), build);

  test.each(Object.entries({ pirKeys, pirQueries, pirOpen }))(
    '%s takes one path for all secrets',
    (_, kernel) => {
      expect(distinctTraces(instance, kernel, REQUESTS)).toBe(1);
    },
  );

  test.each([0, 62, 286])(
    'locating and searching take one path for all ids, with labels of %i',
    async (sealedBytes) => {
      const cases = await searches(sealedBytes);
      for (const kernel of [pirLocate, pirSearch]) expect(distinctTraces(instance, kernel, cases)).toBe(1);
    },
  );

  test('has no floating point, whose time varies', () => {
    expect(text.match(/^ +f(32|64)/gm)).toBeNull();
  });

  test('the check sees the sampling from the public seed, whose time does vary', () => {
    const seeds = REQUESTS.map((request) => ({ ...request, seed: request.secret }));
    expect(distinctTraces(instance, pirKeys, seeds)).toBe(REQUESTS.length);
  });
});
