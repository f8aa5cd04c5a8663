import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { blocksOf, filesIn, linksOf, pages, read } from './pages.ts';
import { checkCommands, checkModule, commandsOf, fileNameOf, packedPackage } from './samples.ts';

const modules = [
  ...pages.flatMap((page) =>
    blocksOf(page, 'ts', 'js').map(({ code }, i) => [`${page}, sample ${i + 1}`, code]),
  ),
  ...filesIn('docs/examples', '.ts').map((path) => [path, read(path)]),
].filter(([, code]) => !fileNameOf(code));

it.each(modules)('%s prints what it shows, and exits by itself', (_, code) => checkModule(code));

it.each(pages.filter((page) => commandsOf(page).length > 0))(
  'the commands of %s print what it shows',
  (page) => checkCommands(page),
);

it.each(['console.log(1 + 1); // 3', 'if (false) console.log(2); // 2'])(
  'the sample `%s` is caught',
  (code) => expect(checkModule(code)).rejects.toThrow(/to deeply equal/),
);

it("the tarball holds whatever the README's and the manual's links lead to", () => {
  const paths = pages.flatMap(linksOf).map(({ path }) => path);
  expect(paths.filter((path) => !existsSync(join(packedPackage(), path)))).toEqual([]);
});
