import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../ts/build/paths.ts';

export const read = (path: string) => readFileSync(join(root, path), 'utf8');

export const filesIn = (folder: string, extension: string) =>
  readdirSync(join(root, folder))
    .filter((file) => file.endsWith(extension))
    .map((file) => `${folder}/${file}`);

export const usersPages = filesIn('docs', '.md');
export const pages = ['README.md', ...usersPages, ...filesIn('docs/internals', '.md')];

const BLOCK = /^```(\w*)\n([\s\S]*?)^```$(?=(?:\n\n```text\n([\s\S]*?)^```$)?)/gm;

/** Each block of code, with the block of text that directly follows it, if one does. */
export const blocksOf = (page: string, ...languages: string[]) =>
  Array.from(read(page).matchAll(BLOCK), ([, language, code, text]) => ({ language, code, text })).filter(
    ({ language }) => languages.includes(language),
  );

const proseOf = (page: string) => read(page).replace(BLOCK, '');

/** The links that stay in the project, with paths from its root. */
export const linksOf = (page: string) =>
  Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), ([, path, anchor]) => ({
    path: path ? join(page, '..', path) : page,
    anchor,
  }));

/** As GitHub derives them from headings. */
export const anchorsOf = (page: string) =>
  Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
