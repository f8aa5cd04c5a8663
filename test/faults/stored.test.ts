// Saved sets and cached filters, damaged as they are and behind checksums that are right again.
import { beforeEach, expect, test } from 'vitest';
import { channelPair, connect, Sender } from '../../ts/index.ts';
import { CHECKSUM_BYTES, checksum, domain } from '../../ts/lookup/checksum.ts';
import { readChunks, SAVED_SET_MAGIC, writeChunks } from '../../ts/lookup/set/chunks.ts';
import { concatBytes, utf8, viewOf, withRun } from '../../ts/runtime/index.ts';
import { clientOf, fixedKey, found, mapCache, names, saved, senderOf } from '../lookup/support.ts';
import { seedChance } from '../support/chance.ts';
import { expectNoWasmLeak, guarded } from '../support/guards.ts';
import { mutate } from '../support/mutations.ts';
import { EFFORT, pick, seededDraws } from '../support/random.ts';
import { useSender } from './protocols.ts';

beforeEach(seedChance);

/** A sender one update ahead of a cached filter. Its items have the four bytes that every method takes. */
async function scene(options) {
  const items = names(30).map((_, i) => `${1000 + i}`);
  const [sender, cache] = [await senderOf(items, { querySize: 2, ...options }), mapCache()];
  await (await clientOf(sender, { cache, allowPrefixBits: 8 })).intersect([]);
  await sender.update({ add: ['2000'], remove: ['1000'] });
  return { sender, cache };
}

async function chunksOf(run, file) {
  const chunks = [];
  for await (const chunk of readChunks(run, [file], () => {})) chunks.push(chunk.slice());
  return chunks;
}

/** Two changes can spell another format's number and its complement. */
function claimsNewerFormat(file) {
  if (file.length < 16 || Buffer.compare(file.subarray(0, 8), utf8(SAVED_SET_MAGIC))) return false;
  const [format, complement] = [8, 12].map((at) => viewOf(file).getUint32(at, true));
  return format > 1 && complement === ~format >>> 0;
}

const SETS = [
  ['dh', { method: 'dh', key: fixedKey() }, 100],
  ['dh with labels', { method: 'dh', key: fixedKey(), labelBytes: 4 }, 100],
  ['dh with prefix bits', { method: 'dh', key: fixedKey(), prefixBits: 3 }, 50],
  ['fhe', { method: 'fhe', key: fixedKey() }, 40],
  ['pir', { method: 'pir', key: fixedKey() }, 40],
  ['fhe-direct', { method: 'fhe-direct' }, 20],
];

test.each(SETS)('any change to a saved set of %s is noticed', async (name, options, rounds) => {
  const file = Buffer.from(await saved((await scene(options)).sender));
  const draw = seededDraws(name);
  for (let round = 0; round < rounds * EFFORT; round++) {
    const changed = mutate(file, draw);
    if (file.equals(changed)) continue;
    const [error] = await guarded(`round ${round}`, () => Sender.load([changed]));
    expect(error?.code, `round ${round}`).toBe(claimsNewerFormat(changed) ? 'UNSUPPORTED' : 'CORRUPT');
  }
  await expectNoWasmLeak();
});

test('the longest length that a chunk may claim takes no more memory than that', async () => {
  const file = Buffer.from(await saved(await senderOf(['ada'])));
  const endMark = file.length - CHECKSUM_BYTES - 4;
  for (const length of [2 ** 26, 2 ** 26 - 1, 2 ** 25 - 1, 2 ** 25, 2 ** 26, 2 ** 26 + 1]) {
    file.writeUInt32LE(length, endMark);
    const [error] = await guarded(`length ${length}`, () => Sender.load([file]));
    expect(error?.code).toBe('CORRUPT');
  }
});

test.each(SETS)(
  'a saved set of %s is refused or usable, behind valid checksums',
  async (name, options, rounds) => {
    const { sender, cache } = await scene(options);
    const file = await saved(sender);
    const draw = seededDraws(name);
    const codes = new Set();
    await withRun({}, async (run) => {
      const chunks = await chunksOf(run, file);
      for (let round = 0; round < rounds * EFFORT; round++) {
        const at = round % 3 ? draw(Math.min(chunks.length, 6)) : 0;
        const changed = chunks.toSpliced(
          at,
          1,
          ...(draw(10) ? [mutate(chunks[at], draw)] : pick([[], [chunks[at], chunks[at]]], draw)),
        );
        const load = () => Sender.load(writeChunks(run, 1, changed));
        codes.add(
          await useSender(`round ${round}`, load, { cache: { get: cache.get, set: async () => {} } }),
        );
      }
    });
    expect([...codes]).toEqual(expect.arrayContaining([undefined, 'CORRUPT']));
    expect([undefined, 'CORRUPT', 'UNSUPPORTED', 'LIMIT']).toEqual(expect.arrayContaining([...codes]));
    await expectNoWasmLeak();
  },
);

test('a damaged cache never changes the answer', async () => {
  const { sender, cache } = await scene({ method: 'dh', labelBytes: 4 });
  const draw = seededDraws('cache');
  for (let round = 0; round < 40 * EFFORT; round++) {
    const spoiled = pick([...cache.entries.keys()], draw);
    const get = async (key) => (key === spoiled ? mutate(cache.entries.get(key), draw) : cache.get(key));
    const client = await clientOf(sender, { cache: { get, set: async () => {} } });
    expect(await found(client, ['1000', '1001', '2000'])).toEqual(['1001', '2000']);
  }
});

/** Changes the filter's one part or its manifest, which ends in that part's checksum. */
function forged(entries, draw) {
  const [[name, manifest], [partName, part]] = [...entries].sort();
  const key = domain(name.replace(/-[0-9a-f]+$/, ''));
  return withRun({}, async (run) => {
    const ofPart = draw(3) === 0;
    const cells = ofPart ? mutate(part, draw) : part;
    const head = manifest.subarray(CHECKSUM_BYTES, -CHECKSUM_BYTES);
    // The text and the version that come first only decide whether the filter is used.
    const kept = draw(4) ? head.length - 16 : 0;
    const fields = ofPart ? head : concatBytes([head.subarray(0, kept), mutate(head.subarray(kept), draw)]);
    const body = concatBytes([fields, await checksum(run, key, cells)]);
    const forgedManifest = concatBytes([await checksum(run, key, utf8(name), body), body]);
    return new Map([
      [name, forgedManifest],
      [partName, cells],
    ]);
  });
}

test.each([0, 4])(
  'a cache with valid checksums is ignored or usable, with labels of %i',
  async (labelBytes) => {
    const { sender, cache } = await scene({ method: 'dh', key: fixedKey(), labelBytes });
    const current = mapCache();
    await (await clientOf(sender, { cache: current })).intersect([]);
    const draw = seededDraws(labelBytes);
    const rewritten = new Set();
    for (let round = 0; round < 80 * EFFORT; round++) {
      const entries = await forged((round % 2 ? cache : current).entries, draw);
      const [near, far] = channelPair();
      const written = mapCache();
      const ask = async () => {
        const client = await connect(near, {
          cache: { get: async (key) => entries.get(key), set: written.set },
        });
        await client.intersect(['1001', '2000']).finally(() => client.close());
      };
      await guarded(`round ${round}`, ask, () => sender.answer(far));
      rewritten.add(written.entries.size > 0);
    }
    expect(rewritten).toEqual(new Set([true, false]));
    await expectNoWasmLeak();
  },
);
