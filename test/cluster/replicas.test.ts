import { get } from 'node:https';
import { expect, it } from 'vitest';
import { openSender, redisQuotaStore } from '../../ts/cluster/index.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { updatePublished } from '../../ts/cluster/update.ts';
import { connect, Sender } from '../../ts/index.ts';
import { blocksOf } from '../docs/pages.ts';
import { checkCommands } from '../docs/samples.ts';
import { connectWithSocket, found, names, owned, selfSignedCertificate, serving } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';
import { freePorts, startNginx } from './servers.ts';
import { ask, fileOf, s3Location, valkey, veilset } from './support.ts';

/** The manual's configuration, on free ports. Beside its TLS port it gets a plain one, which `dial` trusts. */
async function nginxBefore(replicaUrls) {
  const [secure, plain] = await freePorts(2);
  const tls = selfSignedCertificate();
  const site = blocksOf('docs/deploying.md', 'nginx')[0]
    .code.replace(/127\.0\.0\.1:808([12])/g, (_, replica) => new URL(replicaUrls[replica - 1]).host)
    .replace('listen 443 ssl;', `listen 127.0.0.1:${secure} ssl; listen 127.0.0.1:${plain};`);
  await owned(startNginx(site, plain, { 'cert.pem': tls.cert, 'key.pem': tls.key }));
  return { url: `ws://127.0.0.1:${plain}`, secureUrl: `wss://localhost:${secure}`, ca: tls.cert };
}

it('two replicas behind nginx share a quota, follow a new version, and outlive each other', async () => {
  const [{ url: redis }, location] = [await valkey(), s3Location()];
  await publishSender(await owned(Sender.create(names(5))), location);
  const flags = ['--port', '0', '--redis', redis, '--quota', '100/3600', '--trust-proxy', '127.0.0.1'];
  const replicas = [veilset('serve', location, ...flags), veilset('serve', location, ...flags)];
  const { url, secureUrl, ca } = await nginxBefore(await Promise.all(replicas.map((replica) => replica.url)));
  const counts = (type) => replicas.map((replica) => replica.count(`"type":"${type}"`));

  const clients = [await owned(connect(url)), await owned(connect(url))];
  for (const client of clients) expect(await found(client, names(30, 4))).toEqual(names(1, 4));
  await eventually(() => expect(counts('query')).toEqual([1, 1]));
  for (const client of clients)
    await expect(client.intersect(names(41))).rejects.toMatchObject({ code: 'QUOTA' });

  await publishSender(await owned(Sender.create(['new'])), location);
  await eventually(() => expect(counts('swap')).toEqual([1, 1]));
  for (const client of clients) expect(await found(client, ['new', ...names(1)])).toEqual(['new']);
  expect(counts('connect')).toEqual([1, 1]);

  await replicas[0].kill();
  for (const client of clients) expect(await found(client, ['new'])).toEqual(['new']);

  const page = { ca, origin: 'https://localhost', headers: { 'x-forwarded-for': '192.0.2.1' } };
  const forger = await connectWithSocket(secureUrl, page);
  expect(await found(forger, ['new'])).toEqual(['new']);
  await expect(forger.intersect(names(41))).rejects.toMatchObject({ code: 'QUOTA' });
  const status = (path) =>
    new Promise((resolve) =>
      get(secureUrl.replace('wss', 'https') + path, { ca }, (response) =>
        resolve(response.resume().statusCode),
      ),
    );
  expect([await status('/healthz'), await status('/metrics')]).toEqual([200, 404]);
  await replicas[1].kill('SIGTERM');
  expect((await replicas[1].ended).status).toBe(0);
});

it('a shared quota is atomic, and keeps its word on retryAfter', async () => {
  const { url } = await valkey();
  const stores = [await owned(redisQuotaStore(url)), await owned(redisQuotaStore(url))];
  const take = (i, id, items, seconds) => stores[i % 2].take(id, items, { items: 10, seconds });
  const verdicts = await Promise.all(Array.from({ length: 30 }, (_, i) => take(i, 'a', 1, 3600)));
  expect(verdicts.filter(({ ok }) => ok)).toHaveLength(10);
  expect(await take(0, 'b', 11, 3600)).toEqual({ ok: false, retryAfter: 3600 });

  const [spent, refused] = await Promise.all([take(0, 'c', 10, 1), take(0, 'c', 1, 1)]);
  expect([spent, refused]).toEqual([{ ok: true }, { ok: false, retryAfter: 1 }]);
  await new Promise((resolve) => setTimeout(resolve, 1010));
  expect(await take(1, 'c', 10, 1)).toEqual({ ok: true });
});

it('quotas fail closed while Valkey is down, unless told otherwise, and recover', async () => {
  const server = await valkey();
  const clientWith = async (options) => {
    const store = await owned(redisQuotaStore(server.url, options));
    return owned(connect((await serving({ quota: { items: 100, seconds: 60, store } })).url));
  };
  const [closed, open] = [await clientWith(), await clientWith({ failOpen: true })];
  expect(await found(closed, names(1))).toEqual(names(1));
  await server.stop();
  await expect(closed.intersect(names(1))).rejects.toMatchObject({ code: 'QUOTA', retryAfter: 5 });
  expect(await found(open, names(1))).toEqual(names(1));
  await server.start();
  await eventually(async () => expect(await found(closed, names(1))).toEqual(names(1)));
});

it('the commands for scaling print what docs/deploying.md shows', async () => {
  await checkCommands('docs/deploying.md', { REDIS: (await valkey()).url });
});

it.each([true, false])('updates at once on S3 lose nothing, with Valkey: %s', async (takesTurns) => {
  const [redis, location] = [takesTurns ? (await valkey()).url : undefined, s3Location()];
  await publishSender(await owned(Sender.create(['old'])), location);
  const add = (item) =>
    updatePublished(location, (set) => set.update({ add: [item], remove: ['old'] }, {}), { redis });
  await Promise.all(names(6).map(add));
  const matches = await ask(await owned(openSender(location)), ['old', ...names(6)]);
  expect(matches.map(({ item }) => item)).toEqual(names(6));
});

it('replicas behind nginx follow updates and new keys, and fail no query on either carrier', async () => {
  const location = s3Location();
  const prepare = async (item) => veilset('prepare', await fileOf(['stays', item]), '--out', location).ended;
  await prepare('0');
  const replicas = [0, 1].map(() => veilset('serve', location, '--port', '0', '--http', '--no-quota'));
  const { url } = await nginxBefore(await Promise.all(replicas.map((replica) => replica.url)));
  const seen = new Set();
  const over = new AbortController();
  const asking = [url, url.replace('ws', 'http')].map(async (address) => {
    while (!over.signal.aborted) {
      const client = await connect(address, { cache: false });
      seen.add((await found(client, ['stays', '0', '1', '2', '3', '4'])).join());
      await client.close();
    }
  });
  const changes = (async () => {
    for (const step of [1, 2, 3, 4]) {
      const files = ['--remove', await fileOf([`${step - 1}`]), '--add', await fileOf([`${step}`])];
      const { status } = await (step % 2 ? veilset('update', location, ...files).ended : prepare(`${step}`));
      expect(status).toBe(0);
      await eventually(() =>
        expect(replicas.map((replica) => replica.count('"type":"swap"'))).toEqual([step, step]),
      );
      await eventually(() => expect(seen).toContain(`stays,${step}`));
    }
  })();
  await Promise.all([changes, ...asking].map((work) => work.finally(() => over.abort())));
  expect(seen).toEqual(new Set([0, 1, 2, 3, 4].map((step) => `stays,${step}`)));
});
