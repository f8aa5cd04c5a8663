// Reads a module's KERNEL declarations, which wasm/common/kernel.hpp explains. `npm run wasm` saves the result
// beside the binaries, so that generating the wrappers needs no compiler.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Kind, Returns } from '../runtime/declaration.ts';
import { camelCase, type Scope, translate } from './kernel-sizes.ts';
import { sourcesOf } from './modules.ts';
import { root } from './paths.ts';
import { execute } from './toolchain.ts';

export interface ParameterText {
  name: string;
  kind: Kind;
  /** The C++ type, or what it points or refers to. */
  type: string;
  /** The bytes of a buffer, as TypeScript in which `a` holds the arguments. None for ANY. */
  bytes?: string;
  secret?: true;
  optional?: true;
}

export interface KernelText {
  name: string;
  comment: string;
  returns: Returns;
  parameters: ParameterText[];
}

export interface ModuleText {
  kernels: KernelText[];
  /** The fields of each struct that a kernel takes by reference. */
  structs: Record<string, string[]>;
  functions: Record<string, string>;
}

const KERNEL = /^((?:\/\/.*\n)*)KERNEL\s+(?:__attribute__\S+\s+)?(\w+)\s+(\w+)\(([^{]*)\)\s*\{/gm;
const BUFFER =
  /^((?:(?:SECRET|OPTIONAL) )*)(IN|OUT|INOUT|SCRATCH)\((.+)\) (const )?([\w:]+) ?\*( const\*)? ?(\w+)$/;
const RETURNS: Record<string, Returns> = { void: 'nothing', u32: 'value', Status: 'status' };

/** Splits at the commas outside brackets. */
function splitList(list: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const character of list.replace(/\s+/g, ' ')) {
    depth += Number(character === '(') - Number(character === ')');
    if (character === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

function fieldsOf(struct: string, sources: string): string[] {
  const body = new RegExp(`^struct ${struct} \\{\\n(.*?)^\\};`, 'ms').exec(sources)?.[1] ?? '';
  return [...body.matchAll(/^ {2}u32 ([\w, ]+);/gm)].flatMap(([, names]) => names.split(', ').map(camelCase));
}

function parseParameter(text: string, variables: ReadonlyMap<string, string>, scope: Scope): ParameterText {
  const [, marks, mark, size, constant, pointee, list, buffer] = BUFFER.exec(text) ?? [];
  if (!buffer) {
    const [, struct, type, name] = /^(?:const (\w+)&|(\w+)) (\w+)$/.exec(text) ?? [];
    if (!name) throw new Error(`"${text}" is no number or struct, and lacks IN, OUT, INOUT or SCRATCH.`);
    if (/^(float|double|i32|i64|int)$/.test(type)) throw new Error(`"${text}" must be unsigned.`);
    const kind = struct ? 'struct' : type === 'u64' ? 'u64' : 'u32';
    return { name: camelCase(name), kind, type: struct ?? type };
  }
  if (mark === 'SCRATCH' && size === 'ANY') throw new Error(`"${text}" needs a size.`);
  const parameter: ParameterText = {
    name: camelCase(buffer),
    kind: list ? 'regions' : mark === 'IN' && !constant ? 'copy' : (mark.toLowerCase() as Kind),
    type: pointee,
  };
  if (size !== 'ANY') {
    const bytes = pointee === 'u8' || pointee === 'void' ? size : `sizeof(${pointee}) * (${size})`;
    parameter.bytes = translate(bytes, variables, scope);
  }
  if (marks.includes('SECRET')) parameter.secret = true;
  if (marks.includes('OPTIONAL')) parameter.optional = true;
  return parameter;
}

/**
 * Adds a file's kernels to `module`, with `@N@` for constant number N. Returns the file with a definition of
 * `constant_N` before the kernel that names it, where the name means what its author meant.
 */
export function parseKernels(file: string, sources: string, module: ModuleText, next: () => number): string {
  return file.replace(KERNEL, (whole, comment: string, returns: string, name: string, list: string) => {
    if (!RETURNS[returns]) throw new Error(`${name} must return void, u32 or Status.`);
    let added = '';
    const constant = (expression: string): string => {
      const number = next();
      added += `extern "C" constexpr u64 constant_${number} = ${expression};\n`;
      return `@${number}@`;
    };
    const texts = splitList(list);
    const names = texts.map((text) => /\w+$/.exec(text)?.[0] ?? text);
    const variables = new Map(names.map((variable) => [variable, `a.${camelCase(variable)}`]));
    const scope = { sources, constant, functions: module.functions };
    const parameters = texts.map((text) => parseParameter(text, variables, scope));
    for (const { type } of parameters.filter(({ kind }) => kind === 'struct')) {
      module.structs[type] = fieldsOf(type, sources);
      added += `static_assert(sizeof(${type}) == 4 * ${module.structs[type].length}, "Only u32 fields");\n`;
    }
    const summary = comment
      .replace(/^\/\/ ?/gm, '')
      .replaceAll('\n', ' ')
      .trim();
    module.kernels.push({ name, comment: summary, returns: RETURNS[returns], parameters });
    return added + whole;
  });
}

/** The JSON of a module's declarations. `folder` takes the files that the compiler is asked about. */
export function describeModule(name: string, folder: string, env: NodeJS.ProcessEnv): string {
  const files = new Map(sourcesOf(name).map((path) => [path, readFileSync(join(root, path), 'utf8')]));
  const sources = [...files.values()].join('\n');
  const module: ModuleText = { kernels: [], structs: {}, functions: {} };
  const values = new Map<string, string>();
  let constants = 0;
  mkdirSync(folder, { recursive: true });
  for (const [path, file] of files) {
    if (dirname(path) !== `wasm/${name}` || !path.endsWith('.cpp')) continue;
    const asking = parseKernels(file, sources, module, () => constants++);
    if (asking === file) continue;
    const copy = join(folder, basename(path));
    writeFileSync(copy, asking);
    const includes = [`-I${join(root, 'wasm')}`, `-I${join(root, 'wasm', name)}`];
    execute(
      'em++',
      ['-std=c++20', '-msimd128', '-S', '-emit-llvm', ...includes, copy, '-o', `${copy}.ll`],
      env,
    );
    const code = readFileSync(`${copy}.ll`, 'utf8');
    for (const [, number, value] of code.matchAll(/^@constant_(\d+) = .*? i64 (\d+)/gm))
      values.set(number, value);
  }
  const json = JSON.stringify(module, undefined, 1).replace(/\n {4,}/g, ' ');
  return `${json.replace(/@(\d+)@/g, (_, number: string) => values.get(number)!)}\n`;
}
