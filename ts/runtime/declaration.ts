// A kernel's C++ declaration as data, and how it turns named arguments into numbers and buffers of checked sizes.
import { bytesOf } from './bytes.ts';
import type { Argument, CallResult } from './call.ts';
import type { KernelModule } from './kernels.ts';
import { Region } from './region.ts';

/** One array, or several that the kernel sees back to back. They must not change until the call resolves. */
export type Arrays = ArrayBufferView | readonly ArrayBufferView[];
export type Input = Arrays | Region;
export type Output = ArrayBufferView | Region;

/** As in wasm/common/kernel.hpp. A `copy` is an IN without `const`, and `regions` is a list of pointers. */
export type Kind = 'u32' | 'u64' | 'struct' | 'in' | 'copy' | 'out' | 'inout' | 'scratch' | 'regions';
export type Returns = 'nothing' | 'value' | 'status';

export type Parameter<Args> = readonly [
  name: string,
  kind: Kind,
  details?: {
    /** None where the data decides how much of the buffer is used. */
    bytes?(args: Args): number;
    fields?: readonly string[];
    secret?: true;
    optional?: true;
    /** A new array for this output is a Uint32Array. */
    words?: true;
  },
];

export type NamedArguments = Readonly<Record<string, unknown>>;

export interface Declaration {
  readonly module: KernelModule;
  readonly name: string;
  readonly returns: Returns;
  readonly parameters: readonly Parameter<NamedArguments>[];
}

/** Wasm would silently round or wrap anything else. */
export function whole(value: unknown, kernel: string, name: string, limit: number = 2 ** 53): number {
  const number = Number(value);
  if (Number.isInteger(number) && number >= 0 && number < limit) return number;
  throw new RangeError(`${kernel} needs a whole number in range for ${name}`);
}

/** `secret` has an array wiped when the run ends. */
export function bind(
  { name: kernel, returns, parameters }: Declaration,
  args: NamedArguments,
  secret: (array: Uint8Array) => Uint8Array,
): { positional: Argument[]; resultOf(call: CallResult): object } {
  /** The outputs that the caller left out. Those without an array come back from the thread, in order. */
  const made: [name: string, words?: boolean, array?: Uint8Array][] = [];

  const positional = parameters.map(([name, kind, details = {}]): Argument => {
    const given = args[name];
    if (kind === 'u32') return whole(given, kernel, name, 2 ** 32);
    if (kind === 'u64') return BigInt(whole(given, kernel, name));
    if (details.fields) {
      const values = details.fields.map((field) =>
        whole((given as NamedArguments)[field], kernel, field, 2 ** 32),
      );
      return { length: 4 * values.length, parts: [bytesOf(Uint32Array.from(values))] };
    }
    if (given === undefined && details.optional) return 0;

    const needed = details.bytes && whole(details.bytes(args), kernel, `the size of ${name}`);
    if (kind === 'scratch') return { length: needed! };
    if (kind === 'out' && given === undefined) {
      const array = details.secret && secret(new Uint8Array(needed!));
      made.push([name, details.words, array]);
      return { length: needed!, result: array ?? 'returned' };
    }

    const check = ({ length }: { length: number }): void => {
      if (length < (needed ?? 0))
        throw new RangeError(`${kernel} needs ${needed} bytes in ${name}, not ${length}`);
    };
    if (kind === 'regions') {
      const regions = given as readonly Region[];
      regions.forEach(check);
      // A null pointer ends the list.
      return { length: 4 * (regions.length + 1), regions };
    }
    if (given instanceof Region) {
      check(given);
      return given;
    }
    const parts = Array.isArray(given) ? given.map(bytesOf) : [bytesOf(given as ArrayBufferView)];
    const length = parts.reduce((total, part) => total + part.length, 0);
    check({ length });
    if (kind === 'out') return { length: needed ?? length, result: parts[0].subarray(0, needed) };
    return { length, parts, result: kind === 'inout' ? parts[0] : undefined };
  });

  function resultOf({ status, outputs }: CallResult): object {
    if (returns === 'status' && status !== 0) return { ok: false, detail: status - 1 };
    const result: Record<string, unknown> = returns === 'status' ? { ok: true } : {};
    if (returns === 'value') result.value = status;
    for (const [name, words, array = outputs.shift()!] of made) {
      result[name] = words ? new Uint32Array(array.buffer) : array;
    }
    return result;
  }

  return { positional, resultOf };
}
