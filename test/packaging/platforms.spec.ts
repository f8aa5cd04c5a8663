// The packed tarball in other runtimes than Node, under Jest, and in a process with tight limits.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import esbuild from 'esbuild';
import { connect, Sender } from 'veilset';
import { saveSender } from 'veilset/node';
import { workbook } from '../table/files.ts';
import { createProject, FOUND, run, test as withProject } from './project.ts';

/** Too large to burden every checkout with. This miniflare is the last that runs on Node 20. */
const TOOLS = [
  'bun@1.5.0',
  'deno@2.9.6',
  'miniflare@4.20260426.0',
  'jest@30.5.2',
  'jest-environment-jsdom@30.5.2',
];

const test = withProject.extend({
  tools: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const { folder, install, remove } = createProject();
      await install(...TOOLS);
      Object.assign(process.env, { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' });
      await use({
        program: (name: string) => join(folder, 'node_modules/.bin', name),
        require: createRequire(join(folder, 'package.json')),
      });
      remove();
    },
    { scope: 'worker', timeout: 300_000 },
  ],
});

/** An expression that pairs over an invitation, given `dial`, `listen` and `cardinality`. It gives 1. */
const PAIRING = `listen().then(async (listener) => {
  const [a, b] = await Promise.all([listener.accept(), dial(listener.url)]);
  const [, { count }] = await Promise.all([cardinality.send(a, ['ada', 'alan']), cardinality.receive(b, ['ada'])]);
  for (const open of [a, b, listener]) await open.close();
  return count;
})`;

for (const [runtime, ...flags] of [
  ['bun', '--no-install'],
  ['deno', 'run', '--allow-all', '--cached-only'],
]) {
  test(`${runtime} looks up, serves and pairs`, async ({ project, lookUp, tools }) => {
    project.write({
      'runtime.mjs': `import { connect, dial, Sender } from 'veilset';
        import { listen, serve } from 'veilset/node'; import { cardinality } from 'veilset/pair';
        import { handler } from 'veilset/http';
        const sender = await Sender.create(['ada']);
        const server = await serve(sender, { port: 0 });
        const [fetch, at] = [handler(sender), { port: 0, hostname: '127.0.0.1' }];
        const own = globalThis.Bun?.serve({ ...at, fetch }) ?? Deno.serve({ ...at, onListen() {} }, fetch);
        const items = [];
        for (const url of [server.url, 'http://127.0.0.1:' + (own.port ?? own.addr.port)]) {
          const client = await connect(url);
          items.push((await client.intersect(['ada'])).matches[0].item);
          await client.close();
        }
        await Promise.all([server.close(), own.stop?.(true) ?? own.shutdown()]);
        console.log([await ${lookUp}, ...items, await ${PAIRING}].join());`,
    });
    expect(await run(project.folder, tools.program(runtime), ...flags, 'runtime.mjs')).toBe(
      `${FOUND},ada,ada,1\n`,
    );
  });
}

async function labelAt(url: string, method: string) {
  const client = await connect(url, { methods: [method], cache: false });
  return (await client.intersect(['alan', 'ada']).finally(() => client.close())).matches[0].label;
}

/** Bundles as Wrangler does, and starts workerd. */
async function startWorkerd({ project, tools }, source: string) {
  project.write({ 'worker.js': source });
  const outdir = join(project.folder, 'workerd');
  const { metafile } = await esbuild.build({
    absWorkingDir: project.folder,
    entryPoints: ['worker.js'],
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    loader: { '.wasm': 'copy' },
    outdir,
    metafile: true,
  });
  const modules = Object.keys(metafile.outputs)
    .map((file) => ({
      type: file.endsWith('.js') ? 'ESModule' : 'CompiledWasm',
      path: join(project.folder, file),
    }))
    .sort((a, b) => b.type.localeCompare(a.type));
  const { Miniflare } = tools.require('miniflare');
  return new Miniflare({ modules, modulesRoot: outdir, compatibilityDate: '2025-01-01', cf: false });
}

test('workerd looks up, for several requests at once', async ({ project, lookUp, tools }) => {
  const workerd = await startWorkerd(
    { project, tools },
    `import { connect } from 'veilset'; export default { fetch: async () => new Response(await ${lookUp}) };`,
  );
  const ask = async () => (await fetch(await workerd.ready)).text();
  expect([...(await Promise.all([ask(), ask(), ask()])), await ask()]).toEqual(Array(4).fill(FOUND));
  await workerd.dispose();
});

test('workerd answers as a handler, from one sender for all its requests', async ({ project, tools }) => {
  const direct = await Sender.create([{ item: 'ada', label: 'saved' }], {
    method: ['dh', 'fhe'],
    querySize: 2,
  });
  await saveSender(direct, join(project.folder, 'people.set'));
  await direct.close();
  const workerd = await startWorkerd(
    { project, tools },
    `import { Sender } from 'veilset'; import { handler } from 'veilset/http';
    const saved = Uint8Array.from(atob('${readFileSync(join(project.folder, 'people.set'), 'base64')}'), (c) => c.charCodeAt(0));
    let sender;
    export default { fetch: handler(() => (sender ??= Sender.load([saved]))) };`,
  );
  const url = String(await workerd.ready);
  const methods = ['dh', 'fhe', 'dh', 'fhe', 'dh'];
  for (const _ of ['cold', 'warm'])
    expect(await Promise.all(methods.map((method) => labelAt(url, method)))).toEqual(
      methods.map(() => 'saved'),
    );
  await workerd.dispose();
});

function jest({ project, tools }, environment: string, source: string) {
  project.write({ [`${environment}.test.cjs`]: source });
  const config = JSON.stringify({
    testEnvironment: tools.require.resolve(`jest-environment-${environment}`),
    testMatch: [`**/${environment}.test.cjs`],
    testTimeout: 120_000,
    transform: {},
    watchman: false,
    cacheDirectory: join(project.folder, 'jest-cache'),
  });
  return run(project.folder, tools.program('jest'), '--config', config);
}

test('Jest looks up, pairs, reads a workbook, and may fake its timers', async ({
  project,
  lookUp,
  tools,
}) => {
  project.write({ 'people.xlsx': await workbook({ People: [['name'], ['ada']] }) });
  const source = `jest.useFakeTimers();
    const { connect, dial, Sender } = require('veilset'); const { listen } = require('veilset/node');
    const { cardinality } = require('veilset/pair'); const { openTable } = require('veilset/table');
    test('timers', async () => { expect((await Sender.create(['ada'])).size).toBe(1); jest.useRealTimers(); });
    test('lookup', async () => expect(await ${lookUp}).toBe('${FOUND}'));
    test('pairing', async () => expect(await ${PAIRING}).toBe(1));
    test('workbook', async () => {
      const table = await openTable([require('node:fs').readFileSync('people.xlsx')], { header: true });
      expect(table.columns).toEqual(['name']);
    });`;
  await jest({ project, tools }, 'node', source);
});

test("Jest's jsdom looks up, and pairs", async ({ project, lookUp, tools }) => {
  const source = `const { channelPair, connect } = require('veilset'); const { cardinality } = require('veilset/pair');
    test('lookup', async () => expect(await ${lookUp}).toBe('${FOUND}'));
    test('pairing', async () => {
      const [a, b] = channelPair();
      const [, { count }] = await Promise.all([cardinality.send(a, ['ada']), cardinality.receive(b, ['ada'])]);
      expect(count).toBe(1);
    });`;
  await jest({ project, tools }, 'jsdom', source);
});

test('a required Sender is served by an imported serve', async ({ project }) => {
  project.write({
    'mixed.cjs': `const { connect, Sender } = require('veilset');
      import('veilset/node').then(async ({ serve }) => {
        const server = await serve(await Sender.create(['ada']), { port: 0 });
        console.log((await (await connect(server.url)).intersect(['ada'])).matches[0].item);
        await server.close();
      });`,
  });
  expect(await run(project.folder, 'node', 'mixed.cjs')).toBe('ada\n');
});

test('under ulimit, a process works or names the limit, and never aborts', async ({ project }) => {
  project.write({
    'limited.mjs': `import fs from 'node:fs'; import { configure, Sender } from 'veilset';
      const items = Array.from({ length: 3000 }, (_, at) => 'item ' + at);
      if (process.argv[2]) {
        configure({ threads: 0 });
        await Sender.create(items);
        let last; try { for (;;) last = fs.openSync('/dev/null'); } catch { fs.closeSync(last); }
      }
      configure({ threads: 16 });
      console.log(await Sender.create(items).then(() => 'works', (error) => error.message));`,
  });
  const limited = (limit: string, words = 'limited.mjs') =>
    run(project.folder, 'sh', '-c', `ulimit -c 0; ulimit ${limit}; exec node ${words}`);
  const gigabytes = (count: number) => `-v ${count * 2 ** 20}`;
  expect(await limited(gigabytes(2))).toContain('ulimit -v');
  expect(await limited(gigabytes(4), '--disable-wasm-trap-handler limited.mjs')).toBe('works\n');
  for (const count of [12, 13]) expect(await limited(gigabytes(count))).toBe('works\n');
  expect(await limited('-n 100', 'limited.mjs exhausted')).toContain('ulimit -n');
});
