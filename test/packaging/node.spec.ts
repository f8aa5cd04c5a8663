import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from '@playwright/test';
import { Sender } from 'veilset';
import { serve } from 'veilset/node';
import { root } from '../../ts/build/paths.ts';
import { createProject, FOUND, run, test } from './project.ts';

const tool = (name: string) => join(root, 'node_modules/.bin', name);

const STRICT = ['--noEmit', '--strict', '--module', 'node16', '--target', 'es2022'];

const SURFACE = {
  veilset: [
    'PsiError',
    'Sender',
    'channelPair',
    'configure',
    'connect',
    'countMatches',
    'dial',
    'invite',
    'normalizeKey',
  ],
  'veilset/oprf': ['blind', 'blindEvaluate', 'evaluate', 'generateKey'],
  'veilset/pair': [
    'cardinality',
    'intersection',
    'predicate',
    'privateId',
    'shares',
    'sum',
    'totals',
    'union',
  ],
  'veilset/node': ['fileCache', 'listen', 'loadSender', 'relay', 'saveSender', 'serve'],
  'veilset/cluster': ['openSender', 'redisQuotaStore'],
  'veilset/http': ['handler'],
  'veilset/table': ['csvLine', 'formatDecimal', 'inertCell', 'openTable', 'selectKeys'],
};

test('import and require both look up, and the script then exits by itself', async ({ project, lookUp }) => {
  project.write({
    'a.mjs': `import { connect } from 'veilset'; console.log(await ${lookUp});`,
    'b.cjs': `const { connect } = require('veilset'); ${lookUp}.then(console.log);`,
  });
  for (const script of ['a.mjs', 'b.cjs'])
    expect(await run(project.folder, 'node', script)).toBe(`${FOUND}\n`);
});

test('a small lookup on a cached filter starts no thread', async ({ project }) => {
  project.write({
    'small.mjs': `import threads from 'node:worker_threads';
      import { connect } from 'veilset'; import { fileCache } from 'veilset/node';
      if (process.argv[3]) { threads.Worker = undefined; performance.now = () => 0; }
      const client = await connect(process.argv[2], { cache: fileCache('filters'), publicKey: process.argv[3] });
      console.log((await client.intersect(['ada'])).matches[0].label);`,
  });
  const sender = await Sender.create([{ item: 'ada', label: 'found' }], { method: 'dh' });
  const server = await serve(sender, { port: 0 });
  for (const again of [[], [sender.publicKey]])
    expect(await run(project.folder, 'node', 'small.mjs', server.url, ...again)).toBe('found\n');
  for (const open of [server, sender]) await open.close();
});

test('a Node application that is bundled into one file looks up', async ({ project, lookUp }) => {
  project.write({ 'app.mjs': `import { connect } from 'veilset'; ${lookUp}.then(console.log);` });
  for (const [format, file] of Object.entries({ cjs: 'one.cjs', esm: 'one.mjs' })) {
    const flags = ['--bundle', '--platform=node', `--format=${format}`, `--outfile=${file}`];
    // What esbuild needs for any package in CommonJS, as ws is.
    const banner = "const require = process.getBuiltinModule('module').createRequire(import.meta.url);";
    if (format === 'esm') flags.push(`--banner:js=${banner}`);
    await run(project.folder, tool('esbuild'), 'app.mjs', ...flags);
    expect(await run(project.folder, 'node', file)).toBe(`${FOUND}\n`);
  }
});

test('exports the documented names and no others, without the optional peers', async ({ project }) => {
  for (const load of ['await import', 'require']) {
    const script = `(async () => { const names = {};
      for (const entry of ${JSON.stringify(Object.keys(SURFACE))}) names[entry] = Object.keys(${load}(entry)).sort();
      console.log(JSON.stringify(names)); })()`;
    project.write({ 'surface.cjs': script });
    expect(JSON.parse(await run(project.folder, 'node', 'surface.cjs'))).toEqual(SURFACE);
  }
});

test('importing does no work, as server-side rendering needs, in either build', async ({ project }) => {
  project.write({
    'render.mjs': `import threads from 'node:worker_threads';
      const forbidden = () => { throw new Error('work at import time'); };
      WebAssembly.compile = WebAssembly.instantiate = WebAssembly.Memory = threads.Worker = forbidden;
      globalThis.setTimeout = globalThis.setInterval = forbidden;
      for (const entry of ['', '/oprf', '/pair', '/table']) await import('veilset' + entry);
      console.log('rendered');`,
  });
  for (const flags of [[], ['--conditions=browser']]) {
    expect(await run(project.folder, 'node', ...flags, 'render.mjs')).toBe('rendered\n');
  }
});

test('the command runs', async ({ project }) => {
  project.write({ 'set.txt': 'ada\nalan\n' });
  await run(project.folder, 'npx', '--no', 'veilset', 'prepare', 'set.txt', '--out', 'people.set');
  const facts = await run(project.folder, 'npx', '--no', 'veilset', 'inspect', 'people.set', '--json');
  expect(JSON.parse(facts)).toMatchObject({ size: 2 });
});

test('its types check in an application, and catch a mistake', async ({ project }) => {
  const source = `import { connect, type Match } from 'veilset'; import { sum } from 'veilset/pair';
    export const ask = async (): Promise<Match[]> => (await (await connect('')).intersect(['a'])).matches;
    // @ts-expect-error
    sum.send(1, []);`;
  project.write({ 'typed.mts': source, 'typed.cts': source });
  expect(await run(project.folder, tool('tsc'), ...STRICT, 'typed.mts', 'typed.cts')).toBe('');
});

test('a program written against the first release compiles', async ({ project }) => {
  project.write({ 'program.mts': readFileSync(join(root, 'test/fixtures/api/program-1.ts'), 'utf8') });
  const nodeTypes = ['--typeRoots', join(root, 'node_modules/@types'), '--types', 'node'];
  expect(await run(project.folder, tool('tsc'), ...STRICT, ...nodeTypes, 'program.mts')).toBe('');
});

test('is clean under publint and arethetypeswrong, and has no install script', async ({ project }) => {
  await run(root, tool('publint'), 'run', project.tarball, '--strict');
  await run(root, tool('attw'), project.tarball, '--profile', 'node16', '--exclude-entrypoints', 'worker');
  const { packages } = JSON.parse(readFileSync(join(project.folder, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages).filter((name) => packages[name].hasInstallScript)).toEqual([]);
});

test('dials with the installed ws, and names the licence of all that it embeds', async ({ project }) => {
  project.write({
    'ws.mjs': `import WebSocket from 'ws'; import { dial } from 'veilset'; import { listen } from 'veilset/node';
      const { setSocket } = WebSocket.prototype;
      WebSocket.prototype.setSocket = function (...args) {
        if (this.url) console.log('dialed');
        setSocket.apply(this, args);
      };
      const listener = await listen();
      for (const open of [...(await Promise.all([listener.accept(), dial(listener.url)])), listener]) await open.close();`,
  });
  expect(await run(project.folder, 'node', 'ws.mjs')).toBe('dialed\n');
  const notices = readFileSync(join(project.folder, 'node_modules/veilset/dist/NOTICES.txt'), 'utf8');
  const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  // The build patches node-seal's text, so no other version will do.
  expect(notices).toContain(`node-seal ${devDependencies['node-seal']} (MIT)`);
});

test('installs from a git URL', async ({ lookUp }) => {
  test.setTimeout(400_000);
  const project = createProject();
  await project.install('--allow-git=all', `git+${pathToFileURL(root)}`);
  project.write({ 'a.mjs': `import { connect } from 'veilset'; console.log(await ${lookUp});` });
  expect(await run(project.folder, 'node', 'a.mjs')).toBe(`${FOUND}\n`);
  project.remove();
});
