// npm run build: dist/ for browsers (self-contained ESM) and for Node (ESM and CommonJS), with types.
import { chmodSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { type InputOptions, type OutputOptions, rolldown } from 'rolldown';
import { writeDeclarations } from './declarations.ts';
import { embedKernels, embedWorkers } from './embed.ts';
import { noticesFor } from './notices.ts';
import { buildPages } from './pages.ts';
import { root, update } from './paths.ts';
import { wasmFilesPlugin } from './wasm-files-plugin.ts';

const dist = join(root, 'dist');

const EVERYWHERE = {
  index: 'index.ts',
  http: 'http.ts',
  oprf: 'oprf.ts',
  pair: 'pair/index.ts',
  table: 'table/index.ts',
};
const IN_NODE = { ...EVERYWHERE, node: 'node/index.ts', cluster: 'cluster/index.ts' };

/** All that a lookup starts with is one file, in ASCII, which V8 parses at one byte a character. */
const QUICK_TO_LOAD: OutputOptions = {
  codeSplitting: { groups: [{ name: 'core', test: /[\\/]ts[\\/](node[\\/])?index\.ts$/ }] },
  comments: false,
  charset: 'ascii',
};

interface Build {
  readonly input: InputOptions;
  readonly output: OutputOptions;
}

/** Node's builds leave their dependencies outside, so that those get their fixes without a release of ours. */
const FOR_NODE: InputOptions = { platform: 'node', external: /^[@a-z][^:]*$|^node:/ };
/** p-map is only an ES module, which Jest cannot require, so it stays inside. */
const FOR_REQUIRE: InputOptions = { ...FOR_NODE, external: /^(?!p-map$)[@a-z][^:]*$|^node:/ };
/** Jest runs `import()` only behind a flag. */
const COMMON_JS: OutputOptions = { format: 'cjs', dynamicImportInCjs: false };

/** zip.js has its smaller entry only as an ES module. */
const REQUIRABLE = { '@zip.js/zip.js/lib/zip-core-native.js': '@zip.js/zip.js' };

/** jsdom hides these globals of the Node that it runs in. */
const JSDOM_GLOBALS = `const { TextEncoder, TextDecoder, MessageChannel, structuredClone } =
  globalThis.process?.getBuiltinModule?.('node:vm').runInThisContext('globalThis') ?? globalThis;`;

/** By folder. A page's module script cannot resolve a package's name, so all but Node's hold their dependencies. */
const BUILDS = {
  browser: { input: { platform: 'browser' }, output: {} },
  workerd: {
    input: {
      platform: 'browser',
      resolve: { conditionNames: ['workerd', 'browser', 'import', 'default'] },
      plugins: [wasmFilesPlugin(join(dist, 'workerd'))],
    },
    output: {},
  },
  jsdom: {
    input: { platform: 'browser', transform: { define: { 'import.meta': '{}' } } },
    output: { ...COMMON_JS, intro: JSDOM_GLOBALS },
  },
  node: { input: FOR_NODE, output: QUICK_TO_LOAD },
  require: { input: FOR_REQUIRE, output: { ...QUICK_TO_LOAD, ...COMMON_JS, paths: REQUIRABLE } },
} satisfies Record<string, Build>;

/** The entries of one build share chunks, and so one scheduler. Returns the files that went in. */
async function bundle(folder: keyof typeof BUILDS, entries: Record<string, string>): Promise<string[]> {
  const { input, output: options }: Build = BUILDS[folder];
  const extension = options.format === 'cjs' ? 'cjs' : 'js';
  const build = await rolldown({
    ...input,
    cwd: join(root, 'ts'),
    input: Object.fromEntries(Object.entries(entries).map(([name, path]) => [name, `./${path}`])),
    transform: { ...input.transform, target: 'es2022' },
    onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
  });
  const { output } = await build.write({
    ...options,
    dir: join(dist, folder),
    entryFileNames: `[name].${extension}`,
    chunkFileNames: `chunks/[name]-[hash].${extension}`,
  });
  return output.flatMap((file) => (file.type === 'chunk' ? file.moduleIds : [])).filter(isAbsolute);
}

rmSync(dist, { recursive: true, force: true });
embedKernels();
update(join(dist, 'worker.js'), await embedWorkers());
const bundled = await bundle('browser', EVERYWHERE);
await bundle('workerd', EVERYWHERE);
await bundle('jsdom', EVERYWHERE);
await bundle('node', { ...IN_NODE, cli: 'cli/main.ts' });
await bundle('require', IN_NODE);
chmodSync(join(dist, 'node/cli.js'), 0o755);
writeDeclarations(dist, Object.values(IN_NODE));
const inPages = await buildPages(join(dist, 'pages'));
const notices = noticesFor([...bundled, ...inPages, join(root, 'node_modules/node-seal/package.json')]);
// The pages' folder may be copied to a static host by itself.
for (const folder of [dist, join(dist, 'pages')]) update(join(folder, 'NOTICES.txt'), notices);
