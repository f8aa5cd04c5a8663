// Commands on a disk that is slow, full, or held by another program.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { folder, pairUp, serving, start, veilset } from './harness.ts';

const disk = vi.hoisted(() => ({ before: async (_step: string, _target?: unknown) => {} }));
vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  const watched =
    (step) =>
    async (...args) => {
      await disk.before(step, args[1]);
      return real[step](...args);
    };
  return { ...real, writeFile: watched('writeFile'), rename: watched('rename') };
});
vi.mock('node:timers/promises', async (original) => {
  const real = await original();
  return { ...real, setTimeout: (_ms, ...rest) => real.setTimeout(1, ...rest) };
});
afterEach(() => {
  disk.before = async () => {};
});

function failRenames(path: string, code: string, times = Number.POSITIVE_INFINITY) {
  disk.before = async (step, target) => {
    if (target === path && times-- > 0) throw Object.assign(new Error(code), { code, syscall: step });
  };
}

const FILES = { 'a.txt': 'ada\nalan\n', 'b.txt': 'alan\ngrace\n' };
const pairInto = async (at) =>
  (await pairUp('intersection', [at('a.txt')], [at('b.txt'), '--out', at('common.txt')])).receiver;

test('a result waits for a program that holds its file for a moment', async () => {
  const at = folder(FILES);
  failRenames(at('common.txt'), 'EPERM', 3);
  expect((await pairInto(at)).status).toBe(0);
  expect(readFileSync(at('common.txt'), 'utf8')).toBe('alan\n');
});

test('a result whose file stays held is kept under a name that the error gives', async () => {
  const at = folder({ ...FILES, 'common.txt': 'old' });
  failRenames(at('common.txt'), 'EBUSY');
  const { status, stderr } = await pairInto(at);
  const [, kept] = /The result is in (.*common-\w+\.txt)\./.exec(stderr);
  expect([status, readFileSync(kept, 'utf8'), readFileSync(at('common.txt'), 'utf8')]).toEqual([
    2,
    'alan\n',
    'old',
  ]);
});

test('update says that the set has changed, if only its report fails', async () => {
  const at = folder(FILES);
  await veilset(['prepare', at('a.txt'), '--out', at('s.set')]);
  failRenames(at('report'), 'ENOSPC');
  const { status, stderr } = await veilset([
    'update',
    at('s.set'),
    '--add',
    at('b.txt'),
    '--out',
    at('report'),
    '-q',
  ]);
  expect(status).not.toBe(0);
  expect(stderr).toMatch(/The set is updated.*Added 1 /);
});

test.each([
  ['writeFile', []],
  ['rename', ['s.set']],
])('a signal at the step %s of a save interrupts the command, and leaves no draft', async (at, left) => {
  const path = folder(FILES);
  const preparing = start(['prepare', path('a.txt'), '--out', path('s.set')]);
  disk.before = async (step) => void (step === at && preparing.stop());
  expect((await preparing.done).status).toBe(130);
  await expect
    .poll(() => readdirSync(path('.')).sort(), { timeout: 60_000 })
    .toEqual(['a.txt', 'b.txt', ...left]);
});

test('standard output that the disk cuts short is an error', async () => {
  const at = folder({ 'set.txt': 'a\n', 'rows.csv': `id,note\na,${'x'.repeat(5000)}\n` });
  const main = fileURLToPath(new URL('../../ts/cli/main.ts', import.meta.url));
  const query = [main, 'query', await serving([at('set.txt')]), at('rows.csv'), '--column', 'id'];
  const limited = ['-c', 'ulimit -f 2 && exec "$@" > "$0"', at('out'), process.execPath, '--import', 'tsx'];
  const env = { ...process.env, TSX_DISABLE_CACHE: '1' };
  await expect(promisify(execFile)('sh', [...limited, ...query], { env })).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Cannot write standard output'),
  });
});
