// Cloudflare's workerd compiles no Wasm from bytes. Its build imports each module from a file instead.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Plugin } from 'rolldown';
import { update } from './paths.ts';

const EMBEDDED = /[\\/]generated[\\/](binaries[\\/][^\\/]+|workers[\\/]seal-wasm)\.ts$/;

/** Replaces the modules that hold Wasm in base64, and writes their Wasm into the build's `folder`. */
export function wasmFilesPlugin(folder: string): Plugin {
  function importOf(name: string, base64: string): string {
    const path = join(folder, 'wasm', `${name}.wasm`);
    update(path, Buffer.from(base64, 'base64'));
    return `import code from 'wasm:${name}.wasm';`;
  }
  return {
    name: 'wasm-files',
    resolveId: (id) => (id.startsWith('wasm:') ? { id, external: true } : null),
    renderChunk: (code, { fileName }) =>
      code.replaceAll('from "wasm:', `from "${fileName.includes('/') ? '..' : '.'}/wasm/`),
    async load(id) {
      if (!EMBEDDED.test(id)) return null;
      const { default: embedded } = await import(pathToFileURL(id).href);
      if (typeof embedded === 'string') return `${importOf('seal', embedded)} export default code;`;
      // It has no workers, so the build for threads is of no use.
      const { name, plain } = embedded;
      return `${importOf(name, plain)} export default { name: '${name}', plain: code, threads: code };`;
    },
  };
}
