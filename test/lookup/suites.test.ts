import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { handler } from '../../ts/http.ts';
import { Sender } from '../../ts/index.ts';
import { stateOf } from '../../ts/lookup/internal.ts';
import { METHOD_NAMES, METHODS } from '../../ts/lookup/methods/index.ts';
import { CHUNK_ITEMS } from '../../ts/lookup/protocol.ts';
import { SUITE_NAMES } from '../../ts/lookup/suites/index.ts';
import { httpClient } from './http-support.ts';
import { clientOf, failure, fixedKey, found, loaded, mapCache, names, saved, senderOf } from './support.ts';

const fourqKernels = vi.hoisted(() => ({ areLoaded: false }));
vi.mock('#kernels/fourq', (original) => {
  fourqKernels.areLoaded = true;
  return original();
});

const labelled = (items) => items.map((item) => ({ item, label: `of ${item}` }));
const pairsOf = async (client, items) =>
  (await client.intersect(items)).matches.map(({ item, label }) => ({ item, label }));

/** Makes a sender name another key than it answers with. */
async function nameAnotherKey(sender, suite) {
  const { publicKey } = await senderOf([], { suite });
  Object.assign(stateOf(sender), { publicKey });
  return publicKey;
}

test("FourQ's kernels load only for a set that uses them", async () => {
  const sender = await senderOf(names(30));
  expect(await found(await clientOf(sender, { publicKey: sender.publicKey }), names(30))).toHaveLength(30);
  expect(fourqKernels.areLoaded).toBe(false);
  await senderOf(['a'], { suite: 'fourq' });
  expect(fourqKernels.areLoaded).toBe(true);
});

describe('fourq', () => {
  const suite = 'fourq';

  test.each(METHOD_NAMES.filter((name) => !METHODS[name].ownIds))(
    'serves %s with labels and proofs, after an update, a save and over HTTP',
    async (method) => {
      const sender = await senderOf(labelled(names(100)), { suite, method, querySize: 8 });
      const asked = names(8, 95);
      const client = await clientOf(sender, { publicKey: sender.publicKey });
      expect(await pairsOf(client, asked)).toEqual(labelled(names(5, 95)));
      await sender.update({ add: labelled(names(1, 100)), remove: names(1, 95) });
      expect(await pairsOf(client, asked)).toEqual(labelled(names(5, 96)));
      const copy = await loaded(await saved(sender));
      expect([copy.publicKey, copy.version]).toEqual([sender.publicKey, sender.version]);
      expect(await pairsOf(await httpClient(handler(copy)), asked)).toEqual(labelled(names(5, 96)));
    },
  );

  test('a cached filter catches up, and never serves the other suite under the same key', async () => {
    const [cache, key] = [mapCache(), fixedKey()];
    const [quick, standard] = [
      await senderOf(names(2000), { suite, key }),
      await senderOf(names(2000), { key }),
    ];
    expect(quick.version).not.toBe(standard.version);
    let current = quick;
    const ask = async (options = {}) =>
      found(
        await httpClient(
          handler(() => current),
          { cache, ...options },
        ),
        names(2, 1999),
      );
    expect(await ask()).toEqual(names(1, 1999));
    await quick.update({ add: names(1, 2000) });
    expect(await ask({ maxDownloadBytes: 4000 })).toEqual(names(2, 1999));
    current = standard;
    expect(await ask()).toEqual(names(1, 1999));
  });

  // Never write this file again: add others beside it.
  test('a set saved in format 2 keeps its key, version and labels', async () => {
    const sender = await loaded(readFileSync(new URL('../fixtures/lookup/dh-fourq-2.set', import.meta.url)));
    const publicKey = 'fourq:ea6c62a5784f6930774e5d0e71f1e714401c43e48dce2f6f7d542899812aab1d';
    expect(sender.version).toBe('c6606f70a6057bd158a218a25821ce58');
    expect(await pairsOf(await clientOf(sender, { publicKey }), names(4))).toEqual(labelled(names(2, 1)));
  });

  test('a pinned key fixes the suite', async () => {
    const key = fixedKey();
    const [quick, standard] = [await senderOf(['a'], { suite, key }), await senderOf(['a'], { key })];
    expect(quick.publicKey).toMatch(/^fourq:[0-9a-f]{64}$/);
    const pins = [
      [quick, standard.publicKey],
      [quick, quick.publicKey.slice('fourq:'.length)],
      [standard, quick.publicKey],
      [standard, `fourq:${standard.publicKey}`],
    ];
    for (const [sender, publicKey] of pins)
      await expect(clientOf(sender, { publicKey })).rejects.toMatchObject(failure('VERIFICATION'));
    expect(
      await found(await clientOf(quick, { publicKey: [standard.publicKey, quick.publicKey.toUpperCase()] }), [
        'a',
      ]),
    ).toEqual(['a']);
  });

  test('a method without an OPRF refuses it', async () => {
    await expect(Sender.create(['a'], { suite, method: 'fhe-direct' })).rejects.toMatchObject(
      failure('INVALID_INPUT'),
    );
  });
});

describe.each(SUITE_NAMES)('%s', (suite) => {
  const SIZES = [1, 15, 16, CHUNK_ITEMS + 1];

  test('finds the same with and without proofs, from one item to several messages', async () => {
    const sender = await senderOf(names(300), { suite });
    for (const options of [{}, { publicKey: sender.publicKey }]) {
      const client = await clientOf(sender, options);
      for (const size of SIZES) expect(await found(client, names(size))).toEqual(names(Math.min(size, 300)));
    }
  });

  test('a sender that answers under another key than it names fails its proof', async () => {
    const sender = await senderOf(names(300), { suite });
    const publicKey = await nameAnotherKey(sender, suite);
    for (const size of SIZES)
      await expect(found(await clientOf(sender, { publicKey }), names(size))).rejects.toMatchObject(
        failure('VERIFICATION'),
      );
  });

  test('a public key that is no element ends a query with PROTOCOL', async () => {
    const sender = await senderOf(names(30), { suite });
    Object.assign(stateOf(sender), { publicKey: sender.publicKey.replace(/.{64}$/, 'f'.repeat(64)) });
    await expect(found(await clientOf(sender), names(30))).rejects.toMatchObject(failure('PROTOCOL'));
  });
});

// Only a fixed base makes outputs depend on the key that the sender names, so a false name shows which blinding ran.
test('ristretto255 takes a fixed base on a channel, but not over HTTP without a pinned key', async () => {
  const sender = await senderOf(names(100));
  await nameAnotherKey(sender, 'ristretto255');
  const onChannel = await clientOf(sender);
  expect(await found(onChannel, names(100))).toEqual([]);
  expect(await found(onChannel, names(1))).toEqual([]);
  expect(await found(await httpClient(handler(sender)), names(100))).toHaveLength(100);
});
