import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect, Sender } from '../../ts/index.ts';
import { fileCache, loadSender, saveSender } from '../../ts/node/index.ts';
import { updateSetFile } from '../../ts/node/set-file.ts';
import { deferred, within } from '../../ts/runtime/index.ts';
import { found, names, owned, serving, temporaryDirectory } from './support.ts';

/** `before` runs ahead of every step that changes the disk. */
const disk = vi.hoisted(() => ({ before: async (_step: string) => {} }));
vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  const watched =
    (step, call) =>
    async (...args) => {
      await disk.before(step);
      return call(...args);
    };
  const open = async (path, flags, mode) => {
    const file = await real.open(path, flags, mode);
    const sync = watched(flags === 'r' ? 'sync directory' : 'sync file', file.sync.bind(file));
    return Object.assign(file, { sync });
  };
  const writeFile = async (file, chunks) => {
    for await (const chunk of chunks) await watched('write', real.writeFile)(file, chunk);
  };
  return { ...real, open: watched('open', open), writeFile, rename: watched('rename', real.rename) };
});
afterEach(() => {
  disk.before = async () => {};
});

const child = ['--import', 'tsx', fileURLToPath(new URL('update-child.ts', import.meta.url))];
const add = (item) => (sender) => sender.update({ add: [item] });
const sizeOf = async (from) => (await owned(loadSender(from))).size;

async function saved(count = 10) {
  const directory = await temporaryDirectory();
  const path = join(directory, 'people.set');
  const sender = await owned(Sender.create(names(count)));
  await saveSender(sender, path);
  return { directory, path, sender };
}

describe('a saved set', () => {
  it('opens from a path, a stream or chunks, and is for its owner alone', async () => {
    const { path, sender } = await saved();
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
    for (const from of [path, fs.createReadStream(path, { highWaterMark: 7 }), [fs.readFileSync(path)]]) {
      expect((await owned(loadSender(from))).version).toBe(sender.version);
    }
  });

  it('stays behind its symbolic link', async () => {
    const { directory, path } = await saved();
    fs.symlinkSync(path, join(directory, 'link'));
    await updateSetFile(join(directory, 'link'), add('new'));
    expect([fs.lstatSync(join(directory, 'link')).isSymbolicLink(), await sizeOf(path)]).toEqual([true, 11]);
  });

  it('explains a wrong path or source', async () => {
    const { directory, path, sender } = await saved();
    const attempts = [
      () => loadSender(join(directory, 'missing')),
      () => loadSender(directory),
      () => loadSender(fs.readFileSync(path)),
      () => loadSender(null),
      () => saveSender(sender, join(directory, 'missing', 'set')),
      () => saveSender(sender, ''),
      () => saveSender({}, path),
      () => updateSetFile(join(directory, 'missing'), add('new')),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: 'INVALID_INPUT' });
    expect(fs.readdirSync(directory)).toEqual(['people.set']);
  });

  it('opens whole at every step of an update, and is synced before and after the rename', async () => {
    const { path } = await saved();
    const steps = new Set();
    disk.before = async (step) => void steps.add(`${step}: ${await sizeOf(path)}`);
    await updateSetFile(path, add('new'));
    expect([...steps]).toEqual([
      'open: 10',
      'write: 10',
      'sync file: 10',
      'rename: 10',
      'open: 11',
      'sync directory: 11',
    ]);
  });

  it.each(['open', 'write', 'sync file', 'rename'])(
    'survives a disk that is full at the step %s',
    async (failing) => {
      const { directory, path } = await saved();
      disk.before = async (step) => {
        if (step === failing) throw Object.assign(new Error('full'), { code: 'ENOSPC', syscall: step });
      };
      await expect(updateSetFile(path, add('new'))).rejects.toThrow(/disk is full/);
      expect([fs.readdirSync(directory), await sizeOf(path)]).toEqual([['people.set'], 10]);
    },
  );

  it('survives a write that the system cuts short', async () => {
    const { directory, path } = await saved(2000);
    const limited = ['-c', 'ulimit -f 16 && exec "$@"', 'sh', process.execPath, ...child, path, 'new'];
    const { stdout } = await promisify(execFile)('sh', limited, {
      env: { ...process.env, TSX_DISABLE_CACHE: '1' },
    });
    expect([stdout.trim(), fs.readdirSync(directory), await sizeOf(path)]).toEqual([
      'LIMIT',
      ['people.set'],
      2000,
    ]);
  });

  it('survives a killed update, whose lock and draft the next one clears', async () => {
    const { directory, path } = await saved();
    const updater = spawn(process.execPath, [...child, path, 'lost', 'hang'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void updater.kill('SIGKILL'));
    await once(updater.stdout, 'data');
    expect([fs.readdirSync(directory).length, await sizeOf(path)]).toEqual([3, 10]);
    await updateSetFile(path, add('new'), { onWait: () => updater.kill('SIGKILL') });
    expect([updater.signalCode, fs.readdirSync(directory), await sizeOf(path)]).toEqual([
      'SIGKILL',
      ['people.set'],
      11,
    ]);
  });

  it('is current once overlapping saves have resolved, by whatever path', async () => {
    const { directory, path, sender } = await saved();
    fs.symlinkSync(path, join(directory, 'link'));
    const [reached, release] = [deferred(), deferred()];
    disk.before = async (step) => {
      if (step !== 'rename') return;
      disk.before = async () => {};
      reached.resolve();
      await release.promise;
    };
    const older = saveSender(sender, path);
    await reached.promise;
    await sender.update({ add: ['new'] });
    const newer = saveSender(sender, join(directory, 'link'));
    await within(newer, 300, () => {});
    release.resolve();
    await Promise.all([older, newer]);
    expect(await sizeOf(path)).toBe(11);
  });

  it('loses its abandoned drafts, whichever machine or process left them, and no others', async () => {
    const { directory, path, sender } = await saved();
    let own: string;
    disk.before = async (step) => {
      if (step === 'rename') own = fs.readdirSync(directory).find((name) => name.endsWith('.tmp'));
    };
    await saveSender(sender, path);
    const leave = (name, hoursAgo) => {
      const date = Date.now() / 1000 - 3600 * hoursAgo;
      fs.writeFileSync(join(directory, name), '');
      fs.utimesSync(join(directory, name), date, date);
      return name;
    };
    leave(own, 1);
    leave('.people.set.00000000-1-000000000001.tmp', 1);
    leave('.people.set.00000000-1-000000000002.tmp', -1);
    const spared = [
      leave('.other.set.00000000-1-000000000003.tmp', 1),
      leave('.people.set.00000000-1-000000000004.tmp', 0),
    ];
    await saveSender(sender, path);
    expect(fs.readdirSync(directory).sort()).toEqual([...spared, 'people.set']);
  });

  it('is updated past a dead lock that is dated in the future', async () => {
    const { path } = await saved();
    fs.mkdirSync(`${path}.lock`);
    fs.utimesSync(`${path}.lock`, 4e9, 4e9);
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => 50 * now());
    onTestFinished(() => clock.mockRestore());
    await updateSetFile(path, add('new'));
    expect(await sizeOf(path)).toBe(11);
  });

  it('loses none of several updates at once', async () => {
    const { path } = await saved();
    await Promise.all(names(6, 100).map((item) => updateSetFile(path, add(item))));
    expect(await sizeOf(path)).toBe(16);
  });

  it('is not overwritten by an update that began before it was replaced, or that was aborted', async () => {
    const { path } = await saved();
    const other = await owned(Sender.create(['only']));
    await expect(updateSetFile(path, () => saveSender(other, path))).rejects.toThrow(/replaced during/);
    const controller = new AbortController();
    const aborting = (sender) => add('new')(sender).then(() => controller.abort());
    await expect(updateSetFile(path, aborting, { signal: controller.signal })).rejects.toMatchObject({
      code: 'ABORTED',
    });
    expect(await sizeOf(path)).toBe(1);
  });
});

describe('fileCache', () => {
  it('spares a returning client the download, and survives damage and an unusable directory', async () => {
    const directory = join(await temporaryDirectory(), 'cache');
    const { url } = await serving({}, names(3000));
    const visit = async (cache) => {
      const client = await owned(connect(url, { cache }));
      const { stats } = await client.intersect(['nobody']);
      expect(await found(client, names(2, 2999))).toEqual(names(1, 2999));
      return stats.bytesReceived > 10_000;
    };
    expect([await visit(fileCache(directory)), await visit(fileCache(directory))]).toEqual([true, false]);
    const files = fs.readdirSync(directory).map((name) => join(directory, name));
    for (const file of files) fs.truncateSync(file, fs.statSync(file).size - 1);
    expect([await visit(fileCache(directory)), await visit(fileCache(files[0]))]).toEqual([true, true]);
  });

  it('removes its own entries after a month, and nothing else', async () => {
    const directory = await temporaryDirectory();
    await fileCache(directory).set('old', Uint8Array.of(1));
    fs.writeFileSync(join(directory, 'notes'), '');
    for (const name of fs.readdirSync(directory)) fs.utimesSync(join(directory, name), 1, 1);
    for (const key of ['recent', 'new']) await fileCache(directory).set(key, Uint8Array.of(2));
    expect([await fileCache(directory).get('old'), fs.readdirSync(directory).length]).toEqual([undefined, 3]);
  });

  it('keeps any key inside its directory', async () => {
    const directory = await temporaryDirectory();
    const cache = fileCache(join(directory, 'cache'));
    await cache.set('../escape', Uint8Array.of(1));
    expect([await cache.get('../escape'), await cache.get('other')]).toEqual([Uint8Array.of(1), undefined]);
    expect(fs.readdirSync(directory)).toEqual(['cache']);
  });
});
