// Published sets whose manifest or one blob is changed, behind hashes that are right again.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { openSender } from '../../ts/cluster/index.ts';
import { Blobs, newFolder, publish, readManifest } from '../../ts/cluster/manifest.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { updatePublished } from '../../ts/cluster/update.ts';
import { stateOf } from '../../ts/lookup/internal.ts';
import { toHex } from '../../ts/runtime/index.ts';
import { fixedKey, names, senderOf } from '../lookup/support.ts';
import { temporaryDirectory } from '../node/support.ts';
import { seedChance } from '../support/chance.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { mutate, mutateJson } from '../support/mutations.ts';
import { EFFORT, pick, seededDraws } from '../support/random.ts';
import { useSender } from './protocols.ts';

beforeEach(seedChance);

const sha256 = (data) => createHash('sha256').update(data).digest('hex');

/** As a distributed preparation lays a set out, with one range and at most one shard. */
function publishRanged(sender, location) {
  const { key, settings, local } = stateOf(sender);
  const { version, size, digest, records, tables } = local;
  const [{ table }] = tables;
  return withStore(location, async (store) => {
    const blobs = new Blobs(store, newFolder());
    const put = (chunk) => blobs.put([chunk]);
    const fhe = table.plan && {
      parameters: toHex(table.parameters),
      shards: [{ table: await Promise.all(table.save().map(put)), groups: table.groups }],
    };
    const set = { folder: blobs.folder, version, settings, size, digest: toHex(digest), key: await put(key) };
    await publish(store, { ...set, ranges: [{ records: await blobs.put(records.segments) }], fhe });
  });
}

function writeManifest(location, set) {
  const checksum = sha256(JSON.stringify(set));
  writeFileSync(
    join(location, 'manifest.json'),
    JSON.stringify({ format: set?.updates ? 2 : 1, checksum, set }),
  );
}

function withChangedBlob(set, folder, draw) {
  const text = JSON.stringify(set);
  const [entry] = pick([...text.matchAll(/\{"sha256":.*?\}/g)], draw);
  const { sha256: name, suffix } = JSON.parse(entry);
  const bytes = mutate(readFileSync(join(folder, suffix ? `${name}-${suffix}` : name)), draw);
  writeFileSync(join(folder, sha256(bytes)), bytes);
  return JSON.parse(text.replace(entry, JSON.stringify({ sha256: sha256(bytes), bytes: bytes.length })));
}

async function publishUpdated(sender, location) {
  await publishSender(sender, location);
  for (const add of [['a'], ['b', 'c']])
    await updatePublished(location, (set) => set.update({ add, remove: names(2) }, {}));
}

test.each([
  ['changes', { method: 'dh' }, publishUpdated, 100],
  ['saved', { method: 'dh' }, publishSender, 40],
  ['buckets', { method: 'dh', prefixBits: 2, labelBytes: 4 }, publishSender, 200],
  ['ranges', { method: 'dh' }, publishRanged, 150],
  ['shards', { method: 'fhe', querySize: 2 }, publishRanged, 60],
])('a set in the layout %s is refused or usable', async (name, options, publishTo, rounds) => {
  const location = await temporaryDirectory();
  await publishTo(await senderOf(names(30), { key: fixedKey(), ...options }), location);
  const original = await withStore(location, readManifest);
  const open = () => openSender(location);
  expect(await useSender('unchanged', open)).toBeUndefined();

  const draw = seededDraws(name);
  const codes = new Set();
  for (let round = 0; round < rounds * EFFORT; round++) {
    const folder = join(location, 'sets', original.folder);
    const set = round % 3 ? mutateJson(original, draw) : withChangedBlob(original, folder, draw);
    writeManifest(location, set);
    codes.add(await useSender(JSON.stringify(set), open));
  }
  expect(codes).toContain('CORRUPT');
  expect([undefined, 'CORRUPT', 'UNSUPPORTED']).toEqual(expect.arrayContaining([...codes]));
  await expectNoWasmLeak();
});

test.each([{ method: 'later' }, { normalize: ['name', 'later'] }])(
  'a set with %j needs an upgrade',
  async (newer) => {
    const location = await temporaryDirectory();
    await publishRanged(await senderOf([]), location);
    const set = await withStore(location, readManifest);
    writeManifest(location, { ...set, settings: { ...set.settings, ...newer } });
    await expect(openSender(location)).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  },
);
