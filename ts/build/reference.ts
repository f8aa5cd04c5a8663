// npm run reference: docs/reference/, from the built declarations. With --check, it only compares.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cache, readIfPresent, root, update } from './paths.ts';
import { execute } from './toolchain.ts';

/** TypeDoc needs an older TypeScript than the project's, so it lives apart. */
const TOOLS = ['typedoc@0.28.20', 'typedoc-plugin-markdown@4.14.1', 'typescript@5.9.3'];
const ENTRIES: Readonly<Record<string, string>> = {
  veilset: 'index',
  'veilset-http': 'http',
  'veilset-node': 'node/index',
  'veilset-pair': 'pair/index',
  'veilset-table': 'table/index',
  'veilset-oprf': 'oprf',
  'veilset-cluster': 'cluster/index',
};

function typedoc(): string {
  const folder = join(cache, TOOLS.join('+'));
  const program = join(folder, 'node_modules/typedoc/bin/typedoc');
  if (!existsSync(program)) {
    mkdirSync(folder, { recursive: true });
    execute('npm', ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', ...TOOLS]);
  }
  return program;
}

/** An export without a doc comment is an error. */
function generate(work: string): string {
  const entryPoints = Object.entries(ENTRIES).map(([name, path]) => {
    const file = join(work, `${name}.ts`);
    const source = JSON.stringify(join(root, 'dist/types', `${path}.js`));
    writeFileSync(file, `/** @module ${name.replace('-', '/')} */\nexport * from ${source};\n`);
    return file;
  });
  const compilerOptions = {
    ...{ module: 'nodenext', target: 'esnext', strict: true, skipLibCheck: true },
    ...{ types: ['node'], typeRoots: [join(root, 'node_modules/@types')] },
  };
  const out = join(work, 'out');
  const options = {
    ...{ name: 'API reference', entryPoints, out, tsconfig: join(work, 'tsconfig.json'), readme: 'none' },
    ...{
      plugin: ['typedoc-plugin-markdown'],
      router: 'module',
      flattenOutputFiles: true,
      disableSources: true,
    },
    ...{
      hidePageHeader: true,
      hideBreadcrumbs: true,
      useCodeBlocks: true,
      excludeExternals: true,
      excludePrivate: true,
    },
    ...{
      parametersFormat: 'table',
      interfacePropertiesFormat: 'table',
      classPropertiesFormat: 'table',
      typeDeclarationFormat: 'table',
    },
    externalPattern: ['**/node_modules/@types/**', '**/node_modules/typescript/**'],
    validation: { notDocumented: true, notExported: false },
    requiredToBeDocumented: ['Class', 'Function', 'Interface', 'TypeAlias', 'Variable'],
    treatValidationWarningsAsErrors: true,
  };
  writeFileSync(join(work, 'package.json'), JSON.stringify({ name: 'veilset', type: 'module' }));
  writeFileSync(options.tsconfig, JSON.stringify({ compilerOptions, files: entryPoints }));
  writeFileSync(join(work, 'typedoc.json'), JSON.stringify(options));
  execute(process.execPath, [typedoc(), '--options', join(work, 'typedoc.json')]);
  return out;
}

const work = mkdtempSync(join(tmpdir(), 'veilset-reference-'));
try {
  const out = generate(work);
  for (const name of readdirSync(out)) {
    const [page, text] = [join(root, 'docs/reference', name), readFileSync(join(out, name))];
    if (!process.argv.includes('--check')) update(page, text);
    else if (!readIfPresent(page)?.equals(text))
      throw new Error(`docs/reference/${name} is out of date. Run: npm run reference`);
  }
} finally {
  rmSync(work, { recursive: true });
}
