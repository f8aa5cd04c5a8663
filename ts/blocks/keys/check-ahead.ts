import { isBytes, type Run, type Source } from '../../runtime/index.ts';
import { lengthOf, type PackOptions, packKeys } from './pack.ts';
import { LATEST_RULES } from './rules.ts';

const CHECKED_INPUTS = 4096;

/** A stream may reuse its buffers. What is malformed stays as it is, to be refused when it is packed. */
export function copyInput<T>(run: Run, input: T, depth = 0): T {
  if (isBytes(input)) return run.secret(new Uint8Array(input)) as T;
  // An entry holds a record, which holds lists of compound keys.
  if (typeof input !== 'object' || input === null || depth > 3) return input;
  if (Array.isArray(input)) return input.map((each) => copyInput(run, each, depth + 1)) as T;
  if (Object.getPrototypeOf(input) !== Object.prototype) return input;
  const fields = Object.entries(input).map(([name, value]) => [name, copyInput(run, value, depth + 1)]);
  return Object.fromEntries(fields);
}

/**
 * Keys cannot be packed until the peer has named its version of the rules. So that a malformed key near the
 * start is found even while the peer is absent, this tries the first ones, and returns the source unread.
 */
export async function checkAhead<T>(
  run: Run,
  source: Source<T>,
  options: PackOptions<T>,
): Promise<Source<T>> {
  const { normalize, country, dateOrder, name } = options;
  const iterator = Symbol.iterator in source ? source[Symbol.iterator]() : source[Symbol.asyncIterator]();
  const repeatable = lengthOf(source) !== undefined;
  const head: T[] = [];
  let ended = false;
  async function* firstKeys(): AsyncGenerator<unknown> {
    while (head.length < CHECKED_INPUTS) {
      const next = await iterator.next();
      ended = next.done === true;
      if (next.done) return;
      const entry = next.value;
      head.push(repeatable ? entry : copyInput(run, entry));
      yield options.keyOf && typeof entry === 'object' && entry && 'item' in entry ? entry.item : entry;
    }
  }
  try {
    const trial = { normalize, country, dateOrder, name, rulesVersion: LATEST_RULES };
    for await (const { bytes } of packKeys(run, firstKeys(), trial)) bytes.fill(0);
  } catch (error) {
    Promise.resolve(iterator.return?.()).catch(() => undefined);
    throw error;
  }
  if (repeatable) return source;
  if (ended) return head;
  let replayed = 0;
  const rest = {
    next: () => (replayed < head.length ? { done: false, value: head[replayed++] } : iterator.next()),
    return: () => iterator.return?.(),
  };
  return {
    [Symbol.iterator in source ? Symbol.iterator : Symbol.asyncIterator]: () => rest,
  } as unknown as Source<T>;
}
