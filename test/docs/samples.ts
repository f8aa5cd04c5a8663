// Runs the manual's samples as a user would: on the packed tarball, in a folder outside the checkout.
// docs/internals/README.md says how a page marks its samples and their outputs.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { transformSync } from 'esbuild';
import { afterAll, expect, onTestFinished } from 'vitest';
import { root } from '../../ts/build/paths.ts';
import { freePorts } from '../cluster/servers.ts';
import { blocksOf } from './pages.ts';

export const fileNameOf = (code: string) => code.match(/^\/\/ ([\w-]+\.mjs)\n/)?.[1];

/** A call of `console.log`, with what it prints in a comment behind it or below it. */
const SHOWN = /console\.log(\(.*\);)(?: |\n *)\/\/ (.*)/g;

const LOGGER = `
import { appendFileSync as appendShown } from 'node:fs';
import { formatWithOptions as formatShown } from 'node:util';
const logShown = (...values) => appendShown('shown.log', JSON.stringify(formatShown({ depth: null }, ...values)) + '\\n');`;

const compile = (source: string) =>
  transformSync(source.replace(SHOWN, 'logShown$1'), { loader: 'ts', banner: LOGGER }).code;

let unpacked: string | undefined;
afterAll(() => unpacked && rmSync(unpacked, { recursive: true, force: true }));

/** What `npm pack` ships, with the checkout's dependencies beside it. */
export function packedPackage() {
  if (!unpacked) {
    unpacked = mkdtempSync(join(tmpdir(), 'veilset-packed-'));
    const pack = ['pack', '--ignore-scripts', '--silent', '--pack-destination', unpacked];
    const tarball = execFileSync('npm', pack, { cwd: root, encoding: 'utf8' }).trim().split('\n').at(-1)!;
    execFileSync('tar', ['-xf', tarball], { cwd: unpacked });
    symlinkSync(join(root, 'node_modules'), join(unpacked, 'node_modules'));
  }
  return join(unpacked, 'package');
}

function createApplication(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'veilset-sample-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(packedPackage(), join(folder, 'node_modules/veilset'));
  symlinkSync(join(root, 'node_modules/express'), join(folder, 'node_modules/express'));
  symlinkSync(join(packedPackage(), 'dist/node/cli.js'), join(folder, 'node_modules/.bin/veilset'));
  for (const [name, text] of Object.entries({ ...files, 'shown.log': '' }))
    writeFileSync(join(folder, name), text);
  return folder;
}

async function expectSuccess(folder: string, [command, ...args]: string[], env = {}) {
  const child = spawn(command, args, {
    cwd: folder,
    env: { ...process.env, ...env, PATH: join(folder, 'node_modules/.bin') + delimiter + process.env.PATH },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
    timeout: 100_000,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const closed = once(child, 'close');
  const [status] = await once(child, 'exit');
  try {
    process.kill(-child.pid!, 'SIGKILL');
  } catch {
    // It left nothing running in the background.
  }
  await closed;
  expect(status, output).toBe(0);
}

function expectShownLogs(folder: string, sources: string[]) {
  const unspaced = (text: string) => text.replace(/\s/g, '');
  const shown = sources.flatMap((source) => Array.from(source.matchAll(SHOWN), ([, , text]) => text));
  const logged = readFileSync(join(folder, 'shown.log'), 'utf8').match(/.+/g) ?? [];
  expect(logged.map((line) => unspaced(JSON.parse(line)))).toEqual(shown.map(unspaced));
}

export async function checkModule(source: string) {
  const folder = createApplication({ 'sample.mjs': compile(source) });
  await expectSuccess(folder, [process.execPath, 'sample.mjs']);
  expectShownLogs(folder, [source]);
}

/** `npm` commands are those that run these tests. Blocks that use `$REDIS` make a session of their own. */
export const commandsOf = (page: string, withRedis = false) =>
  blocksOf(page, 'sh').filter(
    ({ code }) => !code.startsWith('npm ') && code.includes('$REDIS') === withRedis,
  );

/** A page's shell blocks are one session: later ones use the files and servers of earlier ones. */
export async function checkCommands(page: string, env: { REDIS?: string } = {}) {
  const [port] = await freePorts(1);
  const onFreePort = (code: string) => code.replace(/\b8080\b/g, String(port));
  const wait = 'until (: < /dev/tcp/127.0.0.1/8080) 2> /dev/null; do kill -0 $!; sleep 0.1; done';
  const blocks = commandsOf(page, 'REDIS' in env);
  const script = blocks
    .map(({ code, text }, i) => (text ? `{\n${code}} > output-${i}` : code))
    .join('\n')
    .replace(/^(node .*|.*\b8080\b.*) &$/gm, (start) => `${start}\n${wait}`);
  const sources = blocksOf(page, 'js', 'ts')
    .map(({ code }) => onFreePort(code))
    .filter(fileNameOf);
  const folder = createApplication({
    ...Object.fromEntries(sources.map((source) => [fileNameOf(source), compile(source)])),
    'sample.sh': onFreePort(script),
  });
  await expectSuccess(folder, ['bash', '-ex', 'sample.sh'], env);
  expectShownLogs(folder, sources);
  for (const [i, { text }] of blocks.entries()) {
    if (text) expect(readFileSync(join(folder, `output-${i}`), 'utf8')).toBe(onFreePort(text));
  }
}
