import { writeFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { openSender } from '../../ts/cluster/index.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { Sender } from '../../ts/index.ts';
import { generateKey } from '../../ts/oprf.ts';
import { names, owned } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';
import { fileOf, s3Location, valkey, veilset } from './support.ts';

// cutChunks makes eight chunks of 4,096 entries of these, and five larger ones.
const ENTRIES = 2 ** 16;
const CHUNKS = 13;
const PREPARED = '"kind":"prepare"';

it('gives the same set when a worker, the coordinator and Valkey are killed in turn, and never shows half of it', async () => {
  const [server, location, key, items] = [await valkey(), s3Location(), await generateKey(), names(ENTRIES)];
  const old = await owned(Sender.create(['old']));
  await publishSender(old, location);
  const file = await fileOf(items);
  await writeFile(`${file}.key`, Buffer.from(key).toString('hex'));
  const flags = [
    '--out',
    location,
    '--key-file',
    `${file}.key`,
    '--method',
    'dh',
    '--label-bytes',
    '0',
    '--json',
  ];
  const coordinate = () => veilset('prepare', file, '--redis', server.url, ...flags);
  const workers = [];
  const work = () => workers.unshift(veilset('worker', '--redis', server.url));
  const chunksDone = () => workers.reduce((sum, worker) => sum + worker.count(PREPARED), 0);
  const nextChunk = (before = chunksDone()) => eventually(() => expect(chunksDone()).toBeGreaterThan(before));

  const seen = new Set();
  let reading = true;
  const reader = (async () => {
    while (reading) {
      const sender = await openSender(location);
      seen.add(sender.version);
      await sender.close();
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  })();

  let coordinator = coordinate();
  work();
  await nextChunk();
  await server.stop();
  await server.start();
  await nextChunk(chunksDone() + 1);
  await coordinator.kill();
  await workers[0].kill();
  expect(chunksDone()).toBeLessThan(CHUNKS);
  coordinator = coordinate();
  work();
  const { status, stdout, stderr } = await coordinator.ended;
  reading = false;
  await reader;

  expect(status, stderr).toBe(0);
  const { version } = await owned(Sender.create(items, { key, method: 'dh', normalize: 'text' }));
  expect([JSON.parse(stdout).version, (await owned(openSender(location))).version]).toEqual([
    version,
    version,
  ]);
  expect([...seen].filter((other) => other !== version)).toEqual([old.version]);
  // No finished chunk was done again.
  expect(chunksDone()).toBeLessThanOrEqual(CHUNKS);
  await workers[0].kill('SIGTERM');
  expect((await workers[0].ended).status).toBe(0);
});
