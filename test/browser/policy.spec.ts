import { expect } from '@playwright/test';
import { listen } from 'veilset/node';
import { address, addresses, test } from './harness/fixtures.ts';

const policy = (script: string, worker: string) =>
  `default-src 'none'; script-src 'self' ${script}; worker-src ${worker}; connect-src ws://127.0.0.1:*`;
const WASM = "'wasm-unsafe-eval'";
const QUERY = ['nobody', address(3)];
const LABELLED = addresses(10).map((item) => ({ item, label: 'yes' }));
const FOUND = [{ index: 1, item: address(3), label: 'yes' }];

for (const method of ['dh', 'fhe']) {
  test(`${method} needs no unsafe-eval`, async ({ tab, serving }) => {
    const { url } = await serving(LABELLED, { method, querySize: 2 });
    await tab.load({ policy: policy(WASM, 'blob:') });
    expect((await tab.call('lookUp', url, QUERY)).matches).toEqual(FOUND);
  });

  test(`${method} explains a ban on blob: workers, and runs on a self-hosted one`, async ({
    tab,
    serving,
  }) => {
    const { url } = await serving(LABELLED, { method, querySize: 2 });
    await tab.load({ policy: policy(WASM, "'self'") });
    const refusal = { code: 'UNSUPPORTED', message: expect.stringContaining('workerUrl') };
    await expect(tab.call('lookUp', url, QUERY)).rejects.toMatchObject(refusal);
    await tab.call('configure', { workerUrl: '/dist/worker.js' });
    expect((await tab.call('lookUp', url, QUERY)).matches).toEqual(FOUND);
  });
}

test('starts its workers under Trusted Types', async ({ tab, serving }) => {
  const { url } = await serving(LABELLED, { method: 'fhe', querySize: 2 });
  const trustedTypes = "require-trusted-types-for 'script'; trusted-types veilset";
  await tab.load({ policy: `${policy(WASM, 'blob:')}; ${trustedTypes}` });
  expect((await tab.call('lookUp', url, QUERY)).matches).toEqual(FOUND);
});

test('explains a ban on WebAssembly, at every attempt', async ({ tab, serving }) => {
  const servers = [await serving(LABELLED, { method: 'dh' }), await serving(LABELLED, { method: 'fhe' })];
  const listener = await listen();
  await tab.load({ policy: policy('', 'blob:') });
  const refusal = { code: 'UNSUPPORTED', message: expect.stringContaining('wasm-unsafe-eval') };
  for (const { url } of [...servers, ...servers]) {
    await expect(tab.call('lookUp', url, QUERY)).rejects.toMatchObject(refusal);
    await expect(tab.call('pair', 'cardinality', 'receive', listener.url, QUERY)).rejects.toMatchObject(
      refusal,
    );
  }
  await listener.close();
});
