import { once } from 'node:events';
import { createServer } from 'node:tls';
import { expect, it, onTestFinished } from 'vitest';
import { redisQuotaStore } from '../../ts/cluster/index.ts';
import { deferred } from '../../ts/runtime/index.ts';
import { owned } from './support.ts';

it('names the host in the handshake of rediss://', async () => {
  const named = deferred();
  const server = createServer({
    SNICallback(name, done) {
      named.resolve(name);
      done(new Error('no certificate'));
    },
  }).listen(0, 'localhost');
  server.on('tlsClientError', () => named.resolve('no name'));
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  await owned(redisQuotaStore(`rediss://localhost:${server.address().port}`));
  expect(await named.promise).toBe('localhost');
});
