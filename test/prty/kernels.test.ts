import { describe, expect, it } from 'vitest';
import {
  prtyAddClaimedSums,
  prtyCompleteWitnesses,
  prtyEvaluate,
  prtyExtendReceiver,
  prtyExtendSender,
  prtyMergeTags,
  prtyOpenLabels,
  prtyPackTags,
  prtyPlaneSums,
  prtySealLabels,
  prtyUnpackTags,
  prtyWitnessLeaves,
} from '#kernels/prty';
import { NONE } from '../../ts/blocks/bins/index.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { bit, keystream, laneStream, record, tweakedHash, xor } from '../ot/reference.ts';
import { callKernel } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';
import { codeword, evaluate, GENERATOR, masked } from './reference.ts';

const range = (count: number) => Array.from({ length: count }, (_, i) => i);
const nibble = (delta: Uint8Array, position: number) => (delta[position >> 1] >> (4 * (position & 1))) & 15;
/** Each tree's leaf x at x ^ (its nibble of delta), with zeros for the one that the sender lacks. */
const punctured = (leaves: Uint8Array, delta: Uint8Array) =>
  concatBytes(
    range(leaves.length / 32).map((at) =>
      at % 16 === 0 ? new Uint8Array(32) : record(leaves, at ^ nibble(delta, at >> 4), 32),
    ),
  );

describe('the code', () => {
  it('has 36 consecutive roots, and so a distance of 37 before the parity bit', () => {
    const powers = [1];
    while (powers.length < 255) powers.push((powers.at(-1)! << 1) ^ (powers.at(-1)! & 128 ? 0x11d : 0));
    expect(new Set(powers).size).toBe(255);
    const terms = range(125).filter((i) => (GENERATOR >> BigInt(i)) & 1n);
    const at = (exponent: number) => terms.reduce((sum, i) => sum ^ powers[(exponent * i) % 255], 0);
    expect(range(36).map((i) => at(i + 1))).toEqual(range(36).fill(0));
    expect(at(37)).not.toBe(0);
  });

  it('equals the plain product', async () => {
    const claimed = seededBytes('values', 320 * 16)
      .fill(0, 0, 32)
      .fill(255, 32, 48)
      .fill(1, 16, 17);
    const [delta, before] = [seededBytes('delta', 128), seededBytes('sums', 320 * 128)];
    const sums = before.slice();
    await callKernel(prtyAddClaimedSums, { delta, claimed, sums });
    const added = concatBytes(range(320).map((i) => masked(record(claimed, i, 16), delta)));
    expect(sums).toEqual(xor(before, added));
  });
});

describe.each([
  [8, 96],
  [9, 112],
  [16, 128],
])('values of %i bytes', (valueBytes, rowBytes) => {
  const delta = seededBytes('delta', rowBytes).fill(0, 0, 1).fill(255, 1, 2);

  it("extend to rows that differ by the value's codeword, on the streams of their tiles", async () => {
    const [tile, squares] = [3, 17];
    const leaves = seededBytes('leaves', 2 * rowBytes * 16 * 32);
    const values = seededBytes('values', squares * 128 * valueBytes).fill(255, 0, valueBytes);
    const common = { valueBytes, tile, squares };
    const { corrections, rows } = await callKernel(prtyExtendReceiver, { ...common, leaves, values });
    const sender = { ...common, delta, corrections, leaves: punctured(leaves, delta) };
    const theirs = (await callKernel(prtyExtendSender, sender)).rows;
    const added = concatBytes(range(squares * 128).map((i) => masked(record(values, i, valueBytes), delta)));
    expect(Buffer.from(theirs).equals(xor(rows, added))).toBe(true);

    for (const position of [0, 77, 2 * rowBytes - 1]) {
      const streams = range(16).map((leaf) => laneStream(record(leaves, 16 * position + leaf, 32), tile, 2));
      for (const row of [0, 127, 2047, 2048, squares * 128 - 1]) {
        const set = range(16).filter((leaf) => bit(streams[leaf], row));
        expect(nibble(record(rows, row, rowBytes), position)).toBe(set.reduce((a, b) => a ^ b, 0));
        const chosen = Number((codeword(record(values, row, valueBytes)) >> BigInt(position)) & 1n);
        const sent = record(corrections, (row >> 7) * 2 * rowBytes + position, 16);
        expect(bit(sent, row & 127)).toBe(chosen ^ (set.length & 1));
      }
    }
  });

  it.each([
    [256, 5, undefined],
    [1500, 131, delta],
    [5000, 3, delta],
  ])('evaluate on %i columns as the definition says', async (columns, count, secret) => {
    const setting = {
      storeKey: seededBytes('store', 32),
      outputKey: seededBytes('output', 32),
      valueBytes,
      columns,
      rows: seededBytes('rows', (columns + 4) * rowBytes),
      delta: secret,
    };
    const digests = seededBytes('digests', 16 * count);
    const places = Uint32Array.from(range(count).reverse());
    for (const outputBytes of [9, 64]) {
      const outputs = new Uint8Array(count * outputBytes);
      await callKernel(prtyEvaluate, { ...setting, count, digests, outputBytes, places, outputs });
      const plain = [...places].map((i) => evaluate({ ...setting, rowBytes }, record(digests, i, 16)));
      expect(outputs).toEqual(concatBytes(plain.map((output) => output.subarray(0, outputBytes))));
    }
  });
});

describe('the checks', () => {
  it("hash each leaf, and recover the sender's missing witnesses in the receiver's order", async () => {
    const [key, leaves, delta] = [32, 256 * 512, 128].map((bytes) => seededBytes(bytes, bytes));
    const receiver = await callKernel(prtyWitnessLeaves, { key, leaves });
    for (const leaf of [0, 17, 4095]) {
      const halves = [receiver.seeds, receiver.witnesses].map((all) => record(all, leaf, 32));
      expect(concatBytes(halves)).toEqual(tweakedHash(key, leaf >> 4, record(leaves, leaf, 32), 64));
    }
    const { witnesses, sums } = await callKernel(prtyWitnessLeaves, {
      key,
      leaves: punctured(leaves, delta),
    });
    await callKernel(prtyCompleteWitnesses, { delta, ownSums: sums, peerSums: receiver.sums, witnesses });
    expect(Buffer.from(witnesses).equals(receiver.witnesses)).toBe(true);
  });

  it.each([
    [16, 2051],
    [128, 70],
    [16, 0],
  ])('sum entries of %i bytes over the subsets of the stream', async (width, count) => {
    const [seed, entries] = [seededBytes('seed', 32), seededBytes('entries', (count + 320) * width)];
    const subsets = keystream(seed, 0, 40 * count);
    const plain = range(320).map((j) =>
      range(count)
        .filter((i) => bit(subsets, 320 * i + j))
        .reduce((sum, i) => xor(sum, record(entries, i, width)), record(entries, count + j, width)),
    );
    expect((await callKernel(prtyPlaneSums, { seed, width, count, entries })).sums).toEqual(
      concatBytes(plain),
    );
  });
});

describe('tags', () => {
  const sorted = (seed: string, count: number) =>
    range(count)
      .map((i) => seededBytes(`${seed}/${i}`, 16))
      .sort(Buffer.compare);

  async function packAndUnpack(tags: Uint8Array[], spoil = (_gaps: Uint8Array) => {}) {
    const sizes = { total: tags.length, highBits: 31 - Math.clz32(tags.length) };
    const gaps = new Uint8Array(prtyPackTags.bytes('gaps', sizes));
    const batches = [];
    for (let first = 0; first < tags.length; first += 50) {
      const some = tags.slice(first, first + 50);
      const batch = { ...sizes, first, count: some.length, gaps };
      batches.push({ ...batch, ...(await callKernel(prtyPackTags, { ...batch, stride: 16, tags: some })) });
    }
    spoil(gaps);
    const [cursor, unpacked] = [new Uint32Array(1), []];
    for (const batch of batches) {
      const result = await callKernel(prtyUnpackTags, {
        ...batch,
        cursor,
        previous: unpacked.at(-1)?.slice(-16),
      });
      if (!result.ok) return undefined;
      unpacked.push(result.tags);
    }
    return concatBytes(unpacked);
  }

  it.each([2, 3, 64, 127, 300])('come back from a packed list of %i', async (count) => {
    const tags = [new Uint8Array(16), ...sorted('tags', count - 2), new Uint8Array(16).fill(255)];
    expect(await packAndUnpack(tags)).toEqual(concatBytes(tags));
  });

  it('are refused if they repeat or descend, within a batch or across two', async () => {
    for (const at of [1, 50, 99]) {
      const tags = sorted('tags', 100);
      tags[at - 1][15] = 9;
      expect(await packAndUnpack(tags.with(at, tags[at - 1]))).toBeUndefined();
      expect(await packAndUnpack(tags.with(at, tags[at - 1].with(15, 8)))).toBeUndefined();
      expect(await packAndUnpack(tags.with(at, tags[at - 1].with(15, 10)))).toBeDefined();
    }
  });

  it('are refused if the gaps count too many or too few', async () => {
    const tags = sorted('tags', 100);
    expect(await packAndUnpack(tags, (gaps) => void gaps.fill(128, -1))).toBeUndefined();
    expect(await packAndUnpack(tags, (gaps) => void gaps.fill(0, 3, 6))).toBeUndefined();
  });

  it('merge as a plain search does, whichever list ends first', async () => {
    const all = sorted('all', 6);
    const subset = (bits: number) => all.filter((_, i) => (bits >> i) & 1);
    for (let trial = 0; trial < 300; trial++) {
      const [own, theirs] = [subset(trial % 64), subset(1 + ((trial * 11) % 63))];
      const lists = { ownCount: own.length, stride: 16, own, count: theirs.length, theirs };
      const { places } = await callKernel(prtyMergeTags, lists);
      expect([...places]).toEqual(own.map((tag) => (theirs.includes(tag) ? theirs.indexOf(tag) : NONE)));
    }
  });
});

it.each([2, 64, 65, 200])('seals labels of %i bytes by ChaCha20, padded with zeros', async (width) => {
  const [outputs, texts] = [seededBytes('outputs', 5 * 64), seededBytes('texts', width + 1)];
  const [offsets, numbers] = [Uint32Array.of(0, 1, 1, width + 1), Uint32Array.of(2, NONE, 0, 1, 2)];
  const padded = [...numbers].map((number) => {
    const row = new Uint8Array(width);
    if (number !== NONE) row.set(texts.subarray(offsets[number], offsets[number + 1]));
    return row;
  });
  const rows = { count: 5, width, outputs };
  const { sealed } = await callKernel(prtySealLabels, { ...rows, texts, offsets, numbers });
  const streams = range(5).map((i) => keystream(record(outputs, 2 * i + 1, 32), 0, width));
  expect(sealed).toEqual(xor(concatBytes(padded), concatBytes(streams)));
  await callKernel(prtyOpenLabels, { ...rows, labels: sealed });
  expect(sealed).toEqual(concatBytes(padded));
});
