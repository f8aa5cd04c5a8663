// The built kernels of a module as text, to instrument them or to plant a leak, and a way to run the result.
import { readFileSync } from 'node:fs';
import loadWabt from 'wabt';
import { bytesOf, type Kernel } from '../../ts/runtime/index.ts';
import { INITIAL_PAGES, PAGE_BYTES } from '../../ts/runtime/layout.ts';

export type Build = 'plain' | 'threads';

const wabt = await loadWabt();
const features = {
  simd: true,
  threads: true,
  bulk_memory: true,
  mutable_globals: true,
  sign_extension: true,
};

/** One instruction a line. */
export function disassemble(build: Build, module = 'curve'): string {
  const binary = readFileSync(new URL(`../../wasm/dist/${module}.${build}.wasm`, import.meta.url));
  return wabt
    .readWasm(binary, { ...features, readDebugNames: true })
    .toText({ foldExprs: false, inlineExport: false });
}

const append = (text: string, definitions: string): string =>
  `${text.trimEnd().slice(0, -1)}\n${definitions})`;

const EXTRA_WORK = Array.from({ length: 8 }, () => ['local.get 1', 'i64x2.mul']).flat();

const LEAKS = {
  /** Extra work when a mask is set, as after a compiler has turned it into a branch. */
  branch: ['v128.any_true', 'if', 'i32.const 0', 'local.get 0', ...EXTRA_WORK, 'v128.store', 'end'],
  /** A read at an address that depends on a mask, as in a plain table lookup. */
  address: ['i32x4.bitmask', 'i32.load', 'drop'],
};

/** Makes each masked selection leak its mask. The results stay the same. */
export function plantLeak(text: string, kind: keyof typeof LEAKS): string {
  const body = ['local.get 2', ...LEAKS[kind], 'local.get 0', 'local.get 1', 'local.get 2', 'v128.bitselect'];
  const leaky = `(func $leaky (param v128 v128 v128) (result v128)\n  ${body.join('\n  ')})`;
  return append(text.replaceAll('v128.bitselect', 'call $leaky'), leaky);
}

/** Makes a table of blinds read at an address that depends on the digit. The results stay the same. */
export function plantTableLeak(text: string): string {
  const leaky = `(func $leaky (param v128 v128) (result v128)
    local.get 1
    i8x16.extract_lane_u 0
    i32.load
    drop
    local.get 0
    local.get 1
    i8x16.swizzle)`;
  return append(text.replaceAll('i8x16.swizzle', 'call $leaky'), leaky);
}

/** Makes the look-up in tables of one type of entry also read at its index, the function's third parameter. */
export function plantLookUpLeak(text: string, entry: string): string {
  const start = new RegExp(`^  \\(func \\$${entry}_edwards::look_up.*\\n    \\(local .*\\n`, 'm');
  if (!start.test(text)) throw new Error(`No look-up of ${entry}`);
  return text.replace(start, '$&    local.get 2\n    i32x4.extract_lane 0\n    i32.load\n    drop\n');
}

/** Runs before an instruction, to note the operands that could affect its time. */
function probeFor(instruction: string): string {
  // An engine may compile `select` to a branch.
  if (/^(if|br_if|select)$/.test(instruction)) return 'call $condition';
  if (/^memory\.(copy|fill)$/.test(instruction)) {
    return 'call $note global.set $i32 call $note global.set $second call $note global.get $second global.get $i32';
  }
  if (/\.store|\.load\d+_lane/.test(instruction)) {
    const [type] = instruction.split('.');
    return `global.set $${type} call $note global.get $${type}`;
  }
  return /\.load|^br_table$|^call_indirect$/.test(instruction) ? 'call $note' : '';
}

/** Hashes every branch taken and every address touched into the exported global `trace`. */
export function instrument(text: string): string {
  const probed = text.replace(/^ +([a-z][\w.]*)/gm, (line, instruction) => `${probeFor(instruction)}${line}`);
  return append(
    probed,
    `(global $trace (export "trace") (mut i64) (i64.const 0))
    (global $i32 (mut i32) (i32.const 0))
    (global $second (mut i32) (i32.const 0))
    (global $i64 (mut i64) (i64.const 0))
    (global $v128 (mut v128) (v128.const i64x2 0 0))
    (func $note (param i32) (result i32)
      (global.set $trace (i64.mul (i64.const 0x9e3779b97f4a7c15)
        (i64.add (i64.rotl (global.get $trace) (i64.const 29)) (i64.extend_i32_u (local.get 0)))))
      (local.get 0))
    (func $condition (param i32) (result i32)
      (drop (call $note (i32.add (i32.eqz (local.get 0)) (i32.const 1))))
      (local.get 0))`,
  );
}

export interface Instance {
  readonly exports: WebAssembly.Exports;
  /** Copies the arrays to fixed addresses, and returns the call, ready to be timed. Outputs need no argument. */
  prepare(kernel: Pick<Kernel<never>, 'declaration'>, args: Record<string, number | object>): () => unknown;
}

export function instantiate(text: string, build: Build): Instance {
  const pages = INITIAL_PAGES + 64;
  const memory = new WebAssembly.Memory({ initial: pages, maximum: 65_536, shared: build === 'threads' });
  const binary = new Uint8Array(wabt.parseWat('curve.wat', text, features).toBinary({}).buffer);
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } });
  (exports.__stack_pointer as WebAssembly.Global).value = pages * PAGE_BYTES;
  const bytes = new Uint8Array(memory.buffer);
  return {
    exports,
    prepare({ declaration: { name: kernel, parameters } }, args) {
      const values = parameters.map(([name, kind, details], position) => {
        const arg = args[name];
        if (kind === 'u32') return arg as number;
        const address = (INITIAL_PAGES + 4 * position) * PAGE_BYTES;
        if (kind === 'in') bytes.set(bytesOf(arg as ArrayBufferView), address);
        const fields = details?.fields?.map((field) => (arg as Record<string, number>)[field]);
        if (fields) bytes.set(bytesOf(Uint32Array.from(fields)), address);
        return address;
      });
      return () => (exports[kernel] as (...values: number[]) => unknown)(...values);
    },
  };
}

/** How many different paths an instrumented kernel takes on these arguments. None may make it fail. */
export function distinctTraces(
  instance: Instance,
  kernel: Pick<Kernel<never>, 'declaration'>,
  cases: Parameters<Instance['prepare']>[1][],
): number {
  const trace = instance.exports.trace as WebAssembly.Global;
  const traces = cases.map((args) => {
    trace.value = 0n;
    if (instance.prepare(kernel, args)() || trace.value === 0n)
      throw new Error('The kernel failed, or left no trace');
    return trace.value;
  });
  return new Set(traces).size;
}
