import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { root } from '../../ts/build/paths.ts';
import { blocksOf, filesIn, read, runModule, runShell } from './samples.ts';

const pages = ['README.md', ...filesIn('docs', '.md'), ...filesIn('docs/internals', '.md')];

const modules = [
  ...pages.flatMap((page) => blocksOf(page, 'ts', 'js').map((code, i) => [`${page}, sample ${i + 1}`, code])),
  ...filesIn('docs/examples', '.ts').map((path) => [path, read(path)]),
];

it.each(modules)('%s runs, and exits by itself', async (_, code) => {
  const { status, output } = await runModule(code);
  expect(status, output).toBe(0);
});

// The README's commands are the ones that run these tests and the demo's. The cluster tests run scaling.md's.
const ELSEWHERE = ['README.md', 'docs/scaling.md'];

it.each(pages.filter((page) => !ELSEWHERE.includes(page) && blocksOf(page, 'sh').length > 0))(
  'the commands of %s run',
  async (page) => {
    const { status, output } = await runShell(page);
    expect(status, output).toBe(0);
  },
);

it.each(pages)('the links of %s lead somewhere', (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
  expect(links.filter((path) => !existsSync(join(root, dirname(page), path)))).toEqual([]);
});
