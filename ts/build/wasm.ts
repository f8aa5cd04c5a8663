// npm run wasm [-- MODULE…]   formats and builds kernel modules into wasm/dist
// npm run wasm -- --check     rebuilds them, and fails if a committed one differs
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { importsFor } from '../runtime/executor.ts';
import { embedKernels } from './embed.ts';
import { describeModule } from './kernel-declarations.ts';
import { BUILT_FILES, builtPath, dataRange, fingerprint, moduleNames, sourcesOf } from './modules.ts';
import { cache, readIfPresent, root, update } from './paths.ts';
import { clangTool, compilerEnvironment, execute } from './toolchain.ts';

function compile(name: string, env: NodeJS.ProcessEnv): string {
  const checkout = createHash('sha256').update(root).digest('hex').slice(0, 12);
  const folder = join(cache, 'build', checkout, name);
  const settings = [
    `-DCMAKE_TOOLCHAIN_FILE=${join(root, 'emscripten.cmake')}`,
    `-DMODULE=${name}`,
    `-DDATA_BASE=${dataRange(name).start}`,
  ];
  execute('cmake', ['-S', join(root, 'wasm'), '-B', folder, '-G', 'Ninja', ...settings], env);
  execute('cmake', ['--build', folder, '--parallel', '2'], env);
  return folder;
}

/** Modules share one memory, so each must keep to its slot. */
function checkLayout(name: string, binary: Uint8Array<ArrayBuffer>): void {
  const module = new WebAssembly.Module(binary);
  const memory = new WebAssembly.Memory({ initial: 256, maximum: 256 });
  const dataEnd = new WebAssembly.Instance(module, importsFor(memory)).exports.__data_end;
  if ((dataEnd as WebAssembly.Global).value > dataRange(name).end) {
    throw new Error(`The constants of ${name} overflow its slot`);
  }
}

function build(name: string, env: NodeJS.ProcessEnv, check: boolean): void {
  if (!check) execute(clangTool('clang-format'), ['-i', ...sourcesOf(name).map((path) => join(root, path))]);
  const folder = compile(name, env);
  update(join(folder, `${name}.json`), describeModule(name, join(folder, 'declarations'), env));
  for (const suffix of BUILT_FILES) {
    const built = readFileSync(join(folder, `${name}.${suffix}`));
    const committed = builtPath(name, suffix);
    if (suffix.endsWith('plain.wasm')) checkLayout(name, built);
    if (!check) update(committed, built);
    else if (!readIfPresent(committed)?.equals(built)) {
      throw new Error(`${committed} differs from what its sources build. Run: npm run wasm`);
    }
  }
  if (!check) update(builtPath(name, 'sha256'), fingerprint(name));
  console.error(`${name}: ${check ? 'matches its sources' : 'built'}`);
}

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean' } },
  allowPositionals: true,
});
try {
  const env = compilerEnvironment();
  for (const name of positionals.length > 0 ? positionals : moduleNames()) {
    build(name, env, values.check ?? false);
  }
  embedKernels();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
