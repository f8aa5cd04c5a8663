import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { openSender } from '../../ts/cluster/index.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { connect, Sender } from '../../ts/index.ts';
import { serve } from '../../ts/node/index.ts';
import { overhear, RECORD, unpack } from './shard-fixture.ts';
import { found, names, owned, temporaryDirectory } from './support.ts';

const manifestOf = (location) => JSON.parse(fs.readFileSync(join(location, 'manifest.json'), 'utf8'));

async function published(options = {}) {
  const location = join(await temporaryDirectory(), 'set');
  const sender = await owned(Sender.create(names(200), options));
  await publishSender(sender, location);
  return { location, sender };
}

async function clientOf(location) {
  const server = await owned(serve(await owned(openSender(location)), { port: 0 }));
  return owned(connect(server.url, { allowPrefixBits: 12, cache: false }));
}

it.each([0, 1, 12])('a set with %i prefix bits opens from a directory', async (prefixBits) => {
  const { location, sender } = await published({ prefixBits });
  const client = await clientOf(location);
  expect(client.info.version).toBe(sender.version);
  expect(await found(client, names(300))).toEqual(names(200));
});

it('a set with huge buckets is loaded whole, and then needs no store', async () => {
  const location = await temporaryDirectory();
  await publishSender(await owned(Sender.create(names(600), { prefixBits: 1, labelBytes: 4096 })), location);
  const client = await clientOf(location);
  fs.rmSync(location, { recursive: true });
  expect(await found(client, names(2, 599))).toEqual(names(1, 599));
});

it.each(['saved', 'ranges', 'buckets'])('the first format of the layout %s still opens', async (layout) => {
  const client = await clientOf(fileURLToPath(new URL(`../fixtures/published/1-${layout}`, import.meta.url)));
  expect((await client.intersect(['grace', ' Ada'])).matches).toEqual([
    { index: 1, item: ' Ada', label: '1815' },
  ]);
});

it('the first format of a sharded set still opens, and its gateway and shards say what they said', async () => {
  const [location, record] = [await temporaryDirectory(), JSON.parse(fs.readFileSync(RECORD, 'utf8'))];
  unpack(location);
  const { matches } = await (await clientOf(location)).intersect(['grace', ' Ada', 'alan']);
  expect(matches.map(({ item }) => item)).toEqual([' Ada', 'alan']);
  const secrets = record.shards.map(({ secret }) => secret);
  expect(await overhear(location, secrets)).toEqual({ ...record, matches });
});

it.each([0, 2])(
  'any altered or missing object is an error, never a wrong answer (%i prefix bits)',
  async (prefixBits) => {
    const { location } = await published({ prefixBits });
    const folder = join(location, 'sets', manifestOf(location).set.folder);
    const codeOfQuery = () =>
      clientOf(location)
        .then((client) => client.intersect(names(200)))
        .catch((error) => error)
        .then(({ code }) => code);
    const onDemand = (manifestOf(location).set.ranges ?? []).map((range) =>
      join(folder, range.records.sha256),
    );
    for (const path of [
      join(location, 'manifest.json'),
      ...fs.readdirSync(folder).map((name) => join(folder, name)),
    ]) {
      const bytes = fs.readFileSync(path);
      const expected = onDemand.includes(path) ? 'CONNECTION' : 'CORRUPT';
      for (const damaged of [
        bytes.map((byte, i) => byte ^ (i === bytes.length - 5 ? 1 : 0)),
        bytes.subarray(0, -2),
      ]) {
        fs.writeFileSync(path, damaged);
        expect(await codeOfQuery()).toBe(expected);
      }
      fs.rmSync(path);
      expect(await codeOfQuery()).toBe(path.endsWith('.json') ? 'INVALID_INPUT' : expected);
      fs.writeFileSync(path, bytes);
    }
    expect(await codeOfQuery()).toBeUndefined();
  },
);

it('a newer format is neither read nor replaced', async () => {
  const { location, sender } = await published();
  fs.writeFileSync(join(location, 'manifest.json'), JSON.stringify({ ...manifestOf(location), format: 2 }));
  await expect(openSender(location)).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  await expect(publishSender(sender, location)).rejects.toMatchObject({ code: 'UNSUPPORTED' });
});

it("publishing keeps the previous version, a running preparation and others' files, and removes the rest", async () => {
  const { location, sender } = await published();
  const plant = (folder, days) => {
    const time = Date.now() / 1000 - days * 86_400;
    fs.mkdirSync(join(location, 'sets', folder));
    fs.writeFileSync(join(location, 'sets', folder, 'blob'), '');
    fs.utimesSync(join(location, 'sets', folder, 'blob'), time, time);
    return folder;
  };
  const kept = [plant('a'.repeat(24), 1), plant('notes', 30)];
  plant('b'.repeat(24), 8);
  for (let i = 0; i < 2; i++) {
    await publishSender(sender, location);
    kept.push(manifestOf(location).set.folder);
  }
  expect(fs.readdirSync(join(location, 'sets')).sort()).toEqual(kept.sort());
});
