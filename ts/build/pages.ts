import { join } from 'node:path';
import { build, type Plugin } from 'vite';
import { root } from './paths.ts';

/**
 * Bundles the two pages with the browser build, as any application would, into a folder that works on
 * any static host. Returns the files that went in.
 */
export async function buildPages(folder: string): Promise<string[]> {
  const source = join(root, 'demo/page');
  const bundled: string[] = [];
  const listModules = (): Plugin => ({
    name: 'list-modules',
    moduleParsed: ({ id }) => void bundled.push(id),
  });
  await build({
    root: source,
    base: './',
    logLevel: 'error',
    plugins: [listModules()],
    worker: {
      format: 'es',
      plugins: () => [listModules()],
      // WebKit runs a worker's entry a second time if another chunk imports it, so the entry holds no shared code.
      rolldownOptions: {
        output: { codeSplitting: { groups: [{ name: 'jobs', test: /worker[\\/]jobs\.ts$/ }] } },
      },
    },
    build: {
      outDir: folder,
      assetsInlineLimit: 0,
      reportCompressedSize: false,
      rolldownOptions: { input: [join(source, 'index.html'), join(source, 'lookup.html')] },
    },
  });
  return bundled;
}
