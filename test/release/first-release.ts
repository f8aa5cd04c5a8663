// The first release, built from this repository's history with its own locked dependencies.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { cache, root } from '../../ts/build/paths.ts';

const COMMIT = '87b9580';

/** The folder of its built checkout. The first call on a machine builds it, which takes about a minute. */
export function firstReleaseFolder(): string {
  const folder = join(cache, `release-${COMMIT}`);
  if (existsSync(folder)) return folder;
  mkdirSync(cache, { recursive: true });
  // The folder appears whole, by a rename. Of several processes that build at once, the first to finish wins.
  const draft = mkdtempSync(`${folder}-draft-`);
  try {
    build(draft);
    renameSync(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** One of its entries, such as 'veilset' or 'veilset/pair'. It has threads and settings of its own. */
export function firstRelease<Entry>(entry: string): Entry {
  return builtEntry(firstReleaseFolder(), entry);
}

export function builtEntry<Entry>(folder: string, entry: string): Entry {
  const require = createRequire(join(folder, 'package.json'));
  // By its path: under tsx, the name would lead through tsconfig.json to today's sources.
  return require(require('./package.json').exports[entry.replace('veilset', '.')].require.default);
}

function build(folder: string): void {
  // The settings of an enclosing npm script would point the nested npm back at this checkout.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));
  const run = (cwd: string, command: string, ...args: string[]): void =>
    void execFileSync(command, args, { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] });
  const archive = join(folder, 'source.tar');
  try {
    run(root, 'git', 'archive', '--output', archive, COMMIT);
  } catch (cause) {
    throw new Error(`Commit ${COMMIT} is not in this clone. Run: git fetch --unshallow`, { cause });
  }
  run(folder, 'tar', '-xf', archive);
  rmSync(archive);
  run(folder, 'npm', 'ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund');
  run(folder, 'npm', 'run', 'build');
}
