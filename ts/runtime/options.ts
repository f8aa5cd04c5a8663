// Checks of the options that users pass. A message names the option, and never shows its value.
import { isBytes } from './bytes.ts';
import { PsiError } from './errors.ts';
import type { Channel } from './types.ts';

export interface Check {
  /** Completes "must be …". */
  readonly expected: string;
  test(value: unknown): boolean;
}

export type Checks = Readonly<Record<string, Check>>;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function withMethods(expected: string, ...names: string[]): Check {
  return { expected, test: (value) => isObject(value) && names.every((n) => typeof value[n] === 'function') };
}

export const is = {
  /** For an option that its user checks in more depth. */
  anything: { expected: 'anything', test: (): boolean => true },
  boolean: { expected: 'true or false', test: (value: unknown): boolean => typeof value === 'boolean' },
  string: { expected: 'a string', test: (value: unknown): boolean => typeof value === 'string' },
  function: { expected: 'a function', test: (value: unknown): boolean => typeof value === 'function' },
  object: { expected: 'an object', test: isObject },
  bytes: { expected: 'a Uint8Array', test: isBytes },
  withMethods,
  integer: (least: number, most: number = Number.MAX_SAFE_INTEGER): Check => ({
    expected: `a whole number ${most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`}`,
    test: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
  }),
  positive: {
    expected: 'a number above 0',
    test: (value: unknown): boolean => typeof value === 'number' && value > 0,
  },
  oneOf: (...choices: readonly unknown[]): Check => ({
    expected: choices
      .map((choice) => (typeof choice === 'string' ? `'${choice}'` : `${choice}`))
      .join(' or '),
    test: (value) => choices.includes(value),
  }),
  listOf: (element: Check): Check => ({
    expected: `a list, each ${element.expected}`,
    test: (value) => Array.isArray(value) && Array.from(value).every((entry) => element.test(entry)),
  }),
  either: (...checks: Check[]): Check => ({
    expected: checks.map((check) => check.expected).join(', or '),
    test: (value) => checks.some((check) => check.test(value)),
  }),
  signal: withMethods('an AbortSignal', 'addEventListener', 'removeEventListener'),
} as const;

export const RUN_OPTIONS: Checks = {
  signal: is.signal,
  onProgress: is.function,
  onSkip: is.function,
  country: is.string,
  dateOrder: is.oneOf('dmy', 'mdy'),
};

/** Refuses unknown options and wrong values. An undefined option counts as absent. */
export function checkOptions<T extends object>(
  options: T | undefined,
  checks: Checks,
  within = '',
): Partial<T> {
  if (options === undefined) return {};
  if (!isObject(options))
    throw new PsiError('INVALID_INPUT', `${within || 'The options'} must be an object.`);
  const prefix = within && `${within}.`;
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) {
      const known = Object.keys(checks).join(', ');
      throw new PsiError('INVALID_INPUT', `Unknown option '${prefix}${name}'. The options are: ${known}.`);
    }
    if (value !== undefined && !checks[name].test(value)) {
      throw new PsiError('INVALID_INPUT', `The option '${prefix}${name}' must be ${checks[name].expected}.`);
    }
  }
  return options;
}

/**
 * A shallow copy of an array, a set or a typed array, so that the caller may reuse its own as soon as the call
 * returns. Any other source is read as it comes. So is an array longer than `most`, which is about to be refused.
 */
export function copyOfList<List>(list: List, most = Number.POSITIVE_INFINITY): List {
  if (Array.isArray(list)) return (list.length > most ? list : list.slice()) as List;
  if (Object.prototype.toString.call(list) === '[object Set]') return [...(list as Set<unknown>)] as List;
  // A Buffer's own `slice` would share its memory.
  const isTyped = ArrayBuffer.isView(list) && Symbol.iterator in list;
  return isTyped ? (Uint8Array.prototype.slice.call(list) as List) : list;
}

export function checkChannel(channel: unknown): asserts channel is Channel {
  if (withMethods('', 'send', 'receive', 'close').test(channel)) return;
  throw new PsiError('INVALID_INPUT', 'Expected a channel: an object with send, receive and close.');
}
