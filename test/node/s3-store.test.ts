// What a real S3 seldom does on request. The cluster tests run against a real one.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openStore } from '../../ts/cluster/open-store.ts';
import { owned } from './support.ts';

async function storeOver(onRequest) {
  const server = createServer(onRequest).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const environment = {
    AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${server.address().port}`,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test-only',
    AWS_PROFILE: undefined,
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return owned(openStore('s3://bucket/set'));
}

it('asks again for a body that breaks off, and not for ever', async () => {
  let cuts = 2;
  const store = await storeOver((_, response) => {
    response.writeHead(200, { 'content-length': 3 });
    if (cuts-- > 0) response.write('a', () => response.socket.end());
    else response.end('abc');
  });
  expect(await store.get('object')).toEqual(Uint8Array.of(97, 98, 99));
  cuts = Number.POSITIVE_INFINITY;
  await expect(store.get('object')).rejects.toMatchObject({ code: 'CONNECTION' });
});

it('has the reads of many queries under way at once', async () => {
  const waiting = [];
  const store = await storeOver((_, response) => {
    if (waiting.push(response) === 128) for (const each of waiting) each.end('a');
  });
  const reads = await Promise.all(Array.from({ length: 128 }, (_, i) => store.get(`object-${i}`)));
  expect(reads).toEqual(Array(128).fill(Uint8Array.of(97)));
});

it('uploads without the checksum headers that some servers refuse', async () => {
  let headers: object;
  const store = await storeOver((request, response) => {
    headers = request.headers;
    request.resume().on('end', () => response.end());
  });
  await store.put('object', [Uint8Array.of(1)]);
  expect(Object.keys(headers).filter((name) => /checksum|trailer/.test(name))).toEqual([]);
  expect(headers['x-amz-content-sha256']).toMatch(/^[0-9a-f]{64}$/);
});
