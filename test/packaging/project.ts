// An application outside the checkout, with the packed tarball installed as a user would install it.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { test as base } from '@playwright/test';
import { Sender } from 'veilset';
import { serve } from 'veilset/node';
import { root } from '../../ts/build/paths.ts';

export async function run(cwd: string, command: string, ...args: string[]) {
  // The settings of the npm script that started the tests would point a nested npm back at the checkout.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name)));
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

export function createProject() {
  const folder = mkdtempSync(join(tmpdir(), 'veilset-app-'));
  const write = (files: Record<string, string | Uint8Array>) => {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
  };
  write({ 'package.json': '{ "private": true, "type": "module" }' });
  return {
    folder,
    write,
    install: (...what: string[]) => run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', ...what),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export const test = base.extend({
  project: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const project = createProject();
      const packed = await run(root, 'npm', 'pack', '--ignore-scripts', '--pack-destination', project.folder);
      const tarball = join(project.folder, packed.trim().split('\n').at(-1)!);
      await project.install(tarball);
      await use({ ...project, tarball });
      project.remove();
    },
    { scope: 'worker', timeout: 300_000 },
  ],
  /** An expression that looks up two items by each method, given `connect`. */
  lookUp: [
    // biome-ignore lint/correctness/noEmptyPattern: as above
    async ({}, use) => {
      const open = [];
      const urls = {};
      for (const method of ['dh', 'fhe']) {
        const sender = await Sender.create([{ item: 'ada', label: method }], { method, querySize: 2 });
        const server = await serve(sender, { port: 0, origins: '*' });
        urls[method] = server.url;
        open.push(server, sender);
      }
      await use(`Promise.all(${JSON.stringify(Object.values(urls))}.map(async (url) => {
        const client = await connect(url);
        const { matches } = await client.intersect(['alan', 'ada']);
        await client.close();
        return matches.map((match) => match.index + ':' + match.label);
      })).then((found) => found.join(' '), String)`);
      for (const each of open) await each.close();
    },
    { scope: 'worker' },
  ],
});

export const FOUND = '1:dh 1:fhe';
