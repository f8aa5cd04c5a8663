import { describe, expect, test } from 'vitest';
import {
  pszBloomInsert,
  pszBloomMasks,
  pszChoices,
  pszQuestions,
  pszReceiverMasks,
  pszSenderMasks,
} from '#kernels/psz';
import { binChoices } from '../../ts/blocks/bins/index.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { laneStream, packBits, record, tweakedHash, xor } from '../ot/reference.ts';
import { callKernel } from '../support/kernels.ts';
import { range } from '../support/lists.ts';
import { seededBytes } from '../support/random.ts';

const [count, bytes] = [7, 11];
const key = seededBytes('key', 32);
const digests = concatBytes([
  new Uint8Array(16),
  new Uint8Array(16).fill(0xff),
  seededBytes('digests', 16 * (count - 2)),
]);

describe.each([6, 9])('set inclusion with %i letters', (letters) => {
  const words = range(count).map((i) => tweakedHash(key, 0, record(digests, i, 16), letters));
  const pads = seededBytes('pads', 3 * count * letters * 16);
  const mask = (at: number, bin: number, index: number) => {
    const sum = range(letters).map((letter) => record(pads, at * letters + letter, 16));
    return tweakedHash(key, index * 2 ** 32 + bin, sum.reduce(xor), bytes);
  };

  test("gives the receiver's choices and masks", async () => {
    const { choices } = await callKernel(pszChoices, { wordKey: key, digests, count, letters });
    expect(choices).toEqual(concatBytes(words));
    const entries = Uint32Array.from(range(count));
    const { masks } = await callKernel(pszReceiverMasks, {
      key,
      pads,
      firstBin: 100,
      entries,
      count,
      letters,
      bytes,
    });
    expect(masks).toEqual(concatBytes(range(count).map((i) => mask(i, 100 + i, i & 3))));
  });

  test("gives the sender's questions and masks", async () => {
    const bins = [...(await withRun({}, (run) => binChoices(run, { data: digests, count, width: 16 }, 50)))];
    const { ots, choices } = await callKernel(pszQuestions, {
      wordKey: key,
      digests,
      count,
      letters,
      binCount: 50,
    });
    expect([...ots]).toEqual(bins.flatMap((bin) => range(letters).map((letter) => bin * letters + letter)));
    expect(choices).toEqual(concatBytes(words.flatMap((word) => [word, word, word])));
    const { masks } = await callKernel(pszSenderMasks, { key, pads, ots, count, letters, bytes });
    expect(masks).toEqual(concatBytes(bins.map((bin, i) => mask(i, bin, i % 3))));
  });
});

describe.each([128, 256, 100_003])('a Bloom filter of %i bits', (size) => {
  const positions = range(count).map((i) => {
    const seed = concatBytes([record(digests, i, 16), new Uint8Array(16)]);
    const found = new Set<number>();
    for (const word of new Uint32Array(laneStream(seed, 0, 32).buffer)) {
      const unbiased = (word * size) % 2 ** 32 >= 2 ** 32 % size;
      if (unbiased && found.size < 128) found.add(Math.floor((word * size) / 2 ** 32));
    }
    return [...found];
  });

  test('has 128 distinct positions for each key', async () => {
    expect(positions.map(({ length }) => length)).toEqual(range(count).map(() => 128));
    const set = new Set(positions.flat());
    const filter = new Uint8Array(Math.ceil(size / 8));
    await callKernel(pszBloomInsert, { digests, count, size, filter });
    expect(filter).toEqual(packBits(size, (position) => Number(set.has(position))));
  });

  test('masks a key by the hash of its digest and its shares', async () => {
    const shares = seededBytes('shares', 16 * size);
    const { masks } = await callKernel(pszBloomMasks, { maskKey: key, shares, size, digests, count, bytes });
    const expected = positions.map((own, i) => {
      const sum = own.map((position) => record(shares, position, 16)).reduce(xor);
      return tweakedHash(key, 0, concatBytes([record(digests, i, 16), sum]), bytes);
    });
    expect(masks).toEqual(concatBytes(expected));
  });
});
