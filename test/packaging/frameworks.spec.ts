// The packed tarball's handler in Next.js, Express and Hono, and behind a caching nginx.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { getRequestListener, serve as serveHono } from '@hono/node-server';
import { expect } from '@playwright/test';
import express from 'express';
import { Hono } from 'hono';
import { connect, Sender } from 'veilset';
import { handler } from 'veilset/http';
import { saveSender } from 'veilset/node';
import { root } from '../../ts/build/paths.ts';
import { freePorts, kill, startNginx } from '../cluster/servers.ts';
import { createProject, FOUND, run, test } from './project.ts';

/** The dh set's size. `VEILSET_NEXT_ITEMS=1e6` runs the test on a million. */
const ITEMS = Number(process.env.VEILSET_NEXT_ITEMS ?? 20_000);
const users = (count) => Array.from({ length: count }, (_, i) => `user${i}`);

/** Each replica adds the number of every second since START. The second stays LAG seconds behind. */
const ROUTE = `import { createReadStream } from 'node:fs';
  import { Sender } from 'veilset'; import { handler } from 'veilset/http';
  async function follow() {
    const sender = await Sender.load(createReadStream(process.env.SETS + '/METHOD.set'));
    (async () => {
      for (let next = 0; ; await new Promise((resolve) => setTimeout(resolve, 1000))) {
        const add = [];
        while (next <= (Date.now() - process.env.START) / 1000 - process.env.LAG) add.push('second ' + next++);
        await sender.update({ add });
      }
    })();
    return sender;
  }
  let following;
  export const GET = handler(() => (following ??= follow())), POST = GET;`;

const PAGE = `'use client';
  import { connect } from 'veilset'; import { useEffect } from 'react';
  export default function Page() {
    useEffect(() => { window.connect = connect; }, []);
    return null;
  }`;

const nginx = (port, ports, more = '', before = '') =>
  startNginx(
    `${before} upstream app { ${ports.map((each) => `server 127.0.0.1:${each};`).join(' ')} }
    server { listen 127.0.0.1:${port}; client_max_body_size 4m; location / { proxy_pass http://app; ${more} } }`,
    port,
    {},
  );

test('a page asks two Next.js processes in turn, while the set changes and one lags, and checks a password', async ({
  project,
  page,
  lookUp,
}) => {
  test.setTimeout(900_000);
  const { folder, write, install, remove } = createProject();
  await install(project.tarball, 'next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1');
  cpSync(join(root, 'docs/examples/password-check'), folder, { recursive: true });
  const breached = createHash('sha1').update('hunter2').digest('hex').toUpperCase();
  write({
    'breached.txt': `${breached}:17043\r\n${'0'.repeat(40)}:1\r\n`,
    'app/probe/page.js': PAGE,
    'app/api/dh/route.js': ROUTE.replace('METHOD', 'dh'),
    'app/api/fhe/route.js': ROUTE.replace('METHOD', 'fhe'),
    // Every entry must build without the optional peers.
    'app/api/entries/route.js': `import { connect } from 'veilset'; import * as node from 'veilset/node'; import * as cluster from 'veilset/cluster';
      export const GET = async () => Response.json([await ${lookUp}, typeof node.serve, await cluster.openSender('s3://sets/none').catch(String)]);`,
  });
  for (const [method, size] of [
    ['dh', ITEMS],
    ['fhe', 2000],
  ]) {
    const sender = await Sender.create(users(size), { method, querySize: 64 });
    await saveSender(sender, join(folder, `${method}.set`));
    await sender.close();
  }
  await run(
    folder,
    'npx',
    '--no',
    '--',
    ...'veilset prepare breached.txt --normalize hex --label 2 --method pir --out breached.set'.split(' '),
  );
  process.env.NEXT_TELEMETRY_DISABLED = '1';
  await run(folder, 'npx', '--no', 'next', 'build');

  const [port, ...ports] = await freePorts(3);
  const started = Date.now();
  const replicas = ports.map((each, i) =>
    spawn(
      process.execPath,
      ['node_modules/next/dist/bin/next', 'start', '-H', '127.0.0.1', '-p', `${each}`],
      {
        cwd: folder,
        env: { ...process.env, SETS: folder, START: `${started}`, LAG: `${3 * i}` },
        stdio: 'ignore',
      },
    ),
  );
  const proxy = await nginx(port, ports, 'add_header x-replica $upstream_addr always;');
  try {
    for (const each of ports) {
      const entries = async () => (await fetch(`http://127.0.0.1:${each}/api/entries`)).json();
      await expect(async () => {
        expect(await entries()).toEqual([
          FOUND,
          'function',
          expect.stringContaining('npm install @aws-sdk/client-s3'),
        ]);
      }).toPass();
    }
    const answering = new Set();
    page.on('response', (response) => {
      if (response.url().includes('/api/'))
        answering.add(`${new URL(response.url()).pathname} ${response.headers()['x-replica']}`);
    });
    await page.goto(`http://127.0.0.1:${port}/probe`);
    await page.waitForFunction(() => window.connect);

    for (const method of ['dh', 'fhe']) {
      const answers = await page.evaluate(
        async ([path, start]) => {
          const client = await window.connect(path);
          const found = [];
          while (found.length < 6) {
            const now = Math.floor((Date.now() - start) / 1000);
            const seconds = Array.from({ length: 60 }, (_, i) => `second ${now - 50 + i}`).filter(
              (text) => !text.includes('-'),
            );
            const { matches, stats } = await client.intersect(['user1999', 'nobody', ...seconds]);
            found.push({ seconds, items: matches.map(({ item }) => item), bytes: stats.bytesReceived });
            await new Promise((resolve) => setTimeout(resolve, 700));
          }
          return found;
        },
        [`/api/${method}`, started],
      );
      // Each version holds the seconds up to some point, and no others.
      for (const { seconds, items } of answers)
        expect(items).toEqual(['user1999', ...seconds.slice(0, items.length - 1)]);
      expect(new Set(answers.map(({ items }) => items.at(-1))).size).toBeGreaterThan(1);
      if (method === 'dh') expect(answers.slice(1).filter(({ bytes }) => bytes > 10_000)).toEqual([]);
    }
    expect(answering.size).toBe(4);

    await page.goto(`http://127.0.0.1:${port}`, { waitUntil: 'networkidle' });
    for (const [password, verdict] of [
      ['hunter2', 'Seen 17043 times'],
      ['hunter3', 'Not in any known breach'],
    ]) {
      await page.getByLabel('Password').fill(password);
      await page.getByRole('button', { name: 'Check' }).click();
      await expect(page.getByRole('status')).toContainText(verdict);
    }
  } finally {
    await Promise.all([proxy.close(), ...replicas.map((child) => kill(child))]);
    remove();
  }
});

async function lookUp(url, options = {}) {
  const client = await connect(url, { cache: false, ...options });
  const { matches } = await client.intersect(['nobody', 'user7']);
  await client.close();
  return matches.map(({ item }) => item);
}

const FRAMEWORKS = {
  Express: (handle) =>
    express()
      .use(express.json())
      .all('/psi', getRequestListener(handle, { overrideGlobalObjects: false }))
      .listen(0, '127.0.0.1'),
  Hono: (handle) => {
    const { fetch } = new Hono().all('/psi', (context) => handle(context.req.raw));
    return serveHono({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false });
  },
};

async function mounted(framework, handle) {
  const server = FRAMEWORKS[framework](handle);
  await once(server, 'listening');
  return { port: server.address().port, close: () => server.close().closeAllConnections() };
}

for (const framework of Object.keys(FRAMEWORKS)) {
  test(`${framework} mounts the handler`, async () => {
    for (const method of ['dh', 'fhe']) {
      const sender = await Sender.create(users(10), { method, querySize: 2 });
      const server = await mounted(framework, handler(sender));
      expect(await lookUp(`http://127.0.0.1:${server.port}/psi`)).toEqual(['user7']);
      server.close();
      await sender.close();
    }
  });
}

test("a second visitor's filter comes from nginx's cache, and with authorize never", async () => {
  const sender = await Sender.create(users(10));
  for (const [authorize, expected] of [
    [undefined, 1],
    [({ token }) => token ?? null, 2],
  ]) {
    const handle = handler(sender, { authorize });
    let gets = 0;
    const server = await mounted('Hono', (request) => {
      gets += Number(request.method === 'GET');
      return handle(request);
    });
    const [port] = await freePorts(1);
    const proxy = await nginx(
      port,
      [server.port],
      'proxy_cache parts;',
      'proxy_cache_path cache keys_zone=parts:1m;',
    );
    for (const token of ['ada', 'alan'])
      expect(await lookUp(`http://127.0.0.1:${port}/psi`, { token })).toEqual(['user7']);
    expect(gets).toBe(expected);
    await proxy.close();
    server.close();
  }
  await sender.close();
});
