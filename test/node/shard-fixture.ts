// The fixtures 1-shards/, a sharded `fhe` set with each object gzipped, and 1-shards.json, what its gateway
// and shards say. Run as a script, this writes them. Once released they stay: add a new format beside them.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { WebSocketServer } from 'ws';
import { watchPublished } from '../../ts/cluster/follow.ts';
import { Blobs, readManifest } from '../../ts/cluster/manifest.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { serveShard } from '../../ts/cluster/shard.ts';
import { shardSecret } from '../../ts/cluster/shard-protocol.ts';
import { channelPair, connect, dial } from '../../ts/index.ts';
import { acceptSecured } from '../../ts/node/socket-channel.ts';
import { fromHex, toHex } from '../../ts/runtime/index.ts';
import { messagesOf, recording } from '../support/roles.ts';

const PACKED = fileURLToPath(new URL('../fixtures/published/1-shards', import.meta.url));
export const RECORD = `${PACKED}.json`;

function copyFiles(from: string, to: string, convert) {
  for (const name of fs.readdirSync(from, { recursive: true })) {
    if (!fs.statSync(join(from, name)).isFile()) continue;
    fs.mkdirSync(dirname(join(to, name)), { recursive: true });
    fs.writeFileSync(join(to, name), convert(fs.readFileSync(join(from, name))));
  }
}

export const unpack = (location: string) => copyFiles(PACKED, location, gunzipSync);

/** Ciphertexts differ from run to run, so a long message is known by its length. */
const describe = ({ frames }) =>
  messagesOf(frames).map(
    ({ tag, bytes }) => `${tag} ${bytes.length > 64 ? `${bytes.length} bytes` : toHex(bytes)}`,
  );

async function forward(from, to) {
  try {
    for (;;) await to.send(await from.receive());
  } catch {
    to.close();
  }
}

/** A shard behind a relay that holds its secret, and keeps each connection's messages. */
async function tappedShard(location: string, number: number, secret: string) {
  const shard = await serveShard(location, number, { port: 0 });
  const connections = [];
  const relay = new WebSocketServer({ port: 0, host: '127.0.0.1' }).on(
    'connection',
    async (socket, { url }) => {
      const toGateway = recording(await acceptSecured(socket, fromHex(secret)));
      const toShard = recording(await dial(`${shard.url}${url}#${secret}`));
      connections.push(() => ({ path: url, gateway: describe(toShard), shard: describe(toGateway) }));
      await Promise.all([forward(toGateway, toShard), forward(toShard, toGateway)]);
    },
  );
  await once(relay, 'listening');
  return {
    url: `ws://127.0.0.1:${relay.address().port}`,
    record: () => ({ secret, connections: connections.map((read) => read()) }),
    close: () => Promise.all([relay.close(), shard.close()]),
  };
}

/** One query through a gateway. */
export async function overhear(location: string, secrets: string[]) {
  const shards = await Promise.all(secrets.map((secret, number) => tappedShard(location, number, secret)));
  try {
    const { sender } = await watchPublished(location, { shards: shards.map(({ url }) => url) });
    const [near, far] = channelPair();
    const answering = sender.answer(far);
    const client = await connect(near);
    const { matches } = await client.intersect(['grace', ' Ada', 'alan']);
    await Promise.all([client.close(), answering]);
    await sender.close();
    return { matches, shards: shards.map((shard) => shard.record()) };
  } finally {
    await Promise.all(shards.map((shard) => shard.close()));
  }
}

async function write() {
  const { startValkey } = await import('../cluster/servers.ts');
  const { prepareDistributed } = await import('../../ts/cluster/prepare.ts');
  const { startClusterWorker } = await import('../../ts/cluster/worker.ts');
  const [valkey, location] = [await startValkey(), fs.mkdtempSync(join(tmpdir(), 'veilset-fixture-'))];
  const worker = await startClusterWorker({ redis: valkey.url });
  try {
    // Under this key, each shard gets one of them.
    const options = { key: new Uint8Array(32).fill(7, 0, 31), normalize: 'name', querySize: 3, shards: 2 };
    await prepareDistributed(['ada', 'alan'], { ...options, redis: valkey.url, location });
    const secrets = await withStore(location, async (store) => {
      const { folder, key } = await readManifest(store);
      const bytes = await new Blobs(store, folder).get(key);
      return [0, 1].map((number) => toHex(shardSecret(bytes, folder, number)));
    });
    fs.writeFileSync(RECORD, `${JSON.stringify(await overhear(location, secrets), null, 2)}\n`);
    fs.rmSync(PACKED, { recursive: true, force: true });
    copyFiles(location, PACKED, gzipSync);
  } finally {
    await worker.close();
    await valkey.stop();
    fs.rmSync(location, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await write();
