// Compiles each kernel module once, on first use.
import { threadPlatform } from '#threads';
import { PsiError } from './errors.ts';
import type { Success, Work } from './executor.ts';
import { outOfMemory } from './heap.ts';

/** Performs a task, and fails if its kernel wrote behind a buffer. `ends` has each buffer's end, by name. */
export type Watch = (
  lane: { perform(task: Work): Promise<Success> },
  task: Work,
  ends: ReadonlyMap<string, number>,
) => Promise<Success>;

/** In base64, or compiled already where the platform takes Wasm only as an import. */
export type WasmCode = string | WebAssembly.Module;

/** A module's two builds. */
export interface KernelModule {
  readonly name: string;
  readonly plain: WasmCode;
  readonly threads: WasmCode;
  /** Only in the checked build, which tests use. */
  readonly watch?: Watch;
}

/** A module whose only content is a function type that returns a vector. */
const SIMD_PROBE = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123];

export function checkWasmSupport(): void {
  if (typeof WebAssembly !== 'object') {
    throw new PsiError('UNSUPPORTED', 'veilset needs WebAssembly, which is missing or turned off here.');
  }
  if (!WebAssembly.validate(Uint8Array.from(SIMD_PROBE))) {
    throw new PsiError(
      'UNSUPPORTED',
      'veilset needs WebAssembly SIMD, which this engine lacks. Use Chrome 103, Firefox 113, Safari 16.4 or later.',
    );
  }
}

/** Under a policy that forbids Wasm, most engines refuse to compile it. WebKit refuses to instantiate it. */
export function wasmForbidden(cause: unknown): PsiError {
  const advice = "A Content Security Policy must allow 'wasm-unsafe-eval' in script-src.";
  return new PsiError('UNSUPPORTED', `WebAssembly is not allowed to run here. ${advice}`, { cause });
}

/** Explains a failure to compile or to instantiate. */
export function wasmFailed(cause: unknown): PsiError {
  return cause instanceof RangeError ? outOfMemory(cause) : wasmForbidden(cause);
}

export async function compileCode(code: WasmCode): Promise<WebAssembly.Module> {
  return typeof code === 'string' ? WebAssembly.compile(threadPlatform.fromBase64(code)) : code;
}

const compiled = new Map<string, Promise<WebAssembly.Module>>();

export function compile(module: KernelModule, build: 'plain' | 'threads'): Promise<WebAssembly.Module> {
  const key = `${module.name}.${build}`;
  let result = compiled.get(key);
  if (!result) {
    result = compileCode(module[build]).catch((cause: unknown) => {
      compiled.delete(key);
      throw wasmFailed(cause);
    });
    compiled.set(key, result);
  }
  return result;
}
