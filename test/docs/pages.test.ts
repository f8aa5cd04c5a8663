import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { PLOTS } from '../../bench/harness/plot.ts';
import { root } from '../../ts/build/paths.ts';
import { anchorsOf, linksOf, pages, read, usersPages } from './pages.ts';

it("the users' pages have at most 20,000 words", () => {
  expect(usersPages.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(20_000);
});

it("the README links to each of the users' pages", () => {
  expect(linksOf('README.md').map(({ path }) => path)).toEqual(expect.arrayContaining(usersPages));
});

it.each(pages)('the links of %s lead to files and headings', (page) => {
  const broken = linksOf(page).filter(
    ({ path, anchor }) => !existsSync(join(root, path)) || (anchor && !anchorsOf(path).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

it.each(Object.keys(PLOTS))('%s shows the recorded results', (file) => {
  expect(read(`docs/${file}`)).toBe(PLOTS[file]());
});

it("the figures in the performance page's tables are the recorded ones", () => {
  const figuresIn = (text: string) => text.match(/\d[\d,.]* (?:[µm]?s|[KMG]?B|items\/s)\b|\d[\d,.]*×/g) ?? [];
  const rows = read('docs/performance.md').match(/^\|.*/gm)!;
  const unrecorded = rows.flatMap((row) => {
    const recorded = (row.match(/bench\/results\/[\w-]+\.md/g) ?? []).flatMap((file) =>
      figuresIn(read(file)),
    );
    return figuresIn(row)
      .filter((figure) => !recorded.includes(figure))
      .map((figure) => `${figure} in ${row}`);
  });
  expect(rows.flatMap(figuresIn)).not.toEqual([]);
  expect(unrecorded).toEqual([]);
});
