// The kernel modules under wasm/: their sources, and the hash that ties a built one to them.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { DATA_SLOT_BYTES, DATA_SLOTS } from '../runtime/layout.ts';
import { readIfPresent, root } from './paths.ts';
import { EMSCRIPTEN_VERSION } from './toolchain.ts';

export const VARIANTS = ['plain', 'threads', 'checked-plain', 'checked-threads'] as const;

/** What wasm/dist holds for each module, beside its hash. */
export const BUILT_FILES: readonly string[] = [...VARIANTS.map((variant) => `${variant}.wasm`), 'json'];

const read = (path: string): string => readFileSync(join(root, path), 'utf8');

/** A module's line in this list is the slot of memory that holds its constants. */
const listed = (): string[] => read('wasm/modules.txt').trim().split('\n');

export const moduleNames = (): string[] => listed().filter((name) => existsSync(join(root, 'wasm', name)));

export const builtPath = (name: string, suffix: string): string =>
  join(root, 'wasm/dist', `${name}.${suffix}`);

export function dataRange(name: string): { start: number; end: number } {
  const slot = listed().indexOf(name);
  if (slot < 0 || slot >= DATA_SLOTS) throw new Error(`${name} needs a line in wasm/modules.txt`);
  // No constant may sit at the null pointer.
  return { start: slot * DATA_SLOT_BYTES + 16, end: (slot + 1) * DATA_SLOT_BYTES };
}

/** The module's own C++ files, and every header of ours that they reach. */
export function sourcesOf(name: string): string[] {
  const own = readdirSync(join(root, 'wasm', name)).filter((file) => file.endsWith('.cpp'));
  const found = new Set(['wasm/common/builtins.cpp', ...own.map((file) => `wasm/${name}/${file}`)]);
  for (const path of found) {
    for (const [, header] of read(path).matchAll(/^#include "(.+)"/gm)) {
      const sibling = posix.join(posix.dirname(path), header);
      found.add(existsSync(join(root, sibling)) ? sibling : `wasm/${header}`);
    }
  }
  return [...found].sort();
}

/** What wasm/dist/NAME.sha256 must hold: one hash of the sources, flags, compiler and built files. */
export function fingerprint(name: string): string {
  const hash = createHash('sha256').update(`${EMSCRIPTEN_VERSION} ${dataRange(name).start}\n`);
  for (const path of ['emscripten.cmake', 'wasm/CMakeLists.txt', ...sourcesOf(name)]) {
    hash.update(`${path}\0${read(path)}\0`);
  }
  for (const suffix of BUILT_FILES) hash.update(readIfPresent(builtPath(name, suffix)) ?? '');
  return `${hash.digest('hex')}\n`;
}
