import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, it } from 'vitest';
import { root } from '../../ts/build/paths.ts';

/** From the bottom up. Folders on one line do not import each other. '.' is the entries directly under ts/. */
const LAYERS = [
  ['runtime'],
  ['wire'],
  ['blocks'],
  ['lookup', 'pair', 'table'],
  ['node', 'browser'],
  ['cluster'],
  ['.'],
  ['cli', 'build'],
];
const NODE_ONLY = ['node', 'cluster', 'cli', 'build'];

const layerOf = (file: string) => (file.includes(sep) ? file.split(sep)[0] : '.');
const heightOf = (layer: string) => LAYERS.findIndex((names) => names.includes(layer));

function importsUnder(folder: string) {
  const files = readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' });
  return files
    .filter((file) => file.endsWith('.ts') && !/^(generated|dist)/.test(file))
    .flatMap((file) => {
      const source = readFileSync(join(root, folder, file), 'utf8');
      const found = source.matchAll(/(?:\bfrom |^import |\bimport\()'([^'$]+)'/gm);
      return [...found].map(([, specifier]) => ({ file, specifier }));
    });
}

it('imports point down only', () => {
  const local = importsUnder('ts').filter(
    ({ specifier }) => specifier.startsWith('.') && specifier.endsWith('.ts'),
  );
  const upward = local.filter(({ file, specifier }) => {
    const [from, to] = [file, relative('.', join(dirname(file), specifier))].map(layerOf);
    return from !== to && !(heightOf(to) >= 0 && heightOf(to) < heightOf(from));
  });
  expect(local.length).toBeGreaterThan(50);
  expect(upward).toEqual([]);
});

it('inside each folder, no file or subfolder imports itself by way of others', () => {
  // An import counts between the two children of the deepest folder that holds both of its ends.
  const graph = new Map<string, Set<string>>();
  for (const { file, specifier } of importsUnder('ts').filter((each) => /^\..*\.ts$/.test(each.specifier))) {
    const [from, to] = [file, join(dirname(file), specifier)].map((path) => path.split(sep));
    const depth = from.findIndex((name, i) => name !== to[i]) + 1;
    const [importer, imported] = [from, to].map((path) => path.slice(0, depth).join('/'));
    graph.set(importer, (graph.get(importer) ?? new Set()).add(imported));
  }
  const cycles = [];
  const visited = new Set();
  function visit(node: string, path: string[]) {
    if (path.includes(node)) cycles.push([...path.slice(path.indexOf(node)), node].join(' > '));
    if (visited.has(node)) return;
    visited.add(node);
    for (const next of graph.get(node) ?? []) visit(next, [...path, node]);
  }
  for (const node of graph.keys()) visit(node, []);
  expect([graph.has('lookup/methods'), cycles]).toEqual([true, []]);
});

it("leaves a lookup method's name, and its folder, to the registry", () => {
  const reachingIn = importsUnder('ts').filter(({ file, specifier }) => {
    const isInside = /^lookup.(methods|v1)\b/.test(file);
    return !isInside && /^lookup.methods.[^.]+[\\/]/.test(join(dirname(file), specifier));
  });
  expect(reachingIn).toEqual([]);
  const testsName = /[=!]== '(dh|fhe|fhe-direct|pir|ristretto255|fourq)'/;
  const files = readdirSync(join(root, 'ts'), { recursive: true, encoding: 'utf8' });
  const sources = files.filter((file) => /^(lookup|node|cluster|cli).*\.ts$/.test(file));
  expect(sources.filter((file) => testsName.test(readFileSync(join(root, 'ts', file), 'utf8')))).toEqual([]);
});

it('keeps Node built-ins out of what browsers load', () => {
  const builtIns = importsUnder('ts').filter(({ specifier }) => specifier.startsWith('node:'));
  const strays = builtIns.filter(({ file }) => !NODE_ONLY.includes(layerOf(file)));
  expect(strays).toEqual([]);
});
