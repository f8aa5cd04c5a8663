// Checks and packs the arguments of veilset/oprf. Its items are the RFC's inputs, byte for byte.
import { concatBytes, isBytes, PsiError, type Run, type Scalars, utf8 } from '../../runtime/index.ts';
import { ELEMENT_BYTES, isScalar } from '../group/index.ts';
import { describeType, MAX_ITEM_BYTES } from '../keys/index.ts';
import type { Items } from './items.ts';

const GROUP_ENTRIES = 2048;
const GROUP_BYTES = 1 << 20;

/** Gives an entry's bytes, or says what is wrong with it. */
type Reader = (entry: unknown) => Uint8Array | string;

function readItem(item: unknown): Uint8Array | string {
  if (typeof item !== 'string' && !isBytes(item))
    return `is ${describeType(item)}. Pass a string or a Uint8Array`;
  if (typeof item === 'string' && /\p{Surrogate}/u.test(item)) {
    return 'holds a lone surrogate, which has no UTF-8 form. Pass well-formed text, or bytes';
  }
  const bytes = typeof item === 'string' && item.length <= MAX_ITEM_BYTES ? utf8(item) : item;
  if (isBytes(bytes) && bytes.length <= MAX_ITEM_BYTES) return bytes;
  return 'is longer than 65,535 bytes. Shorten it, or hash it first on both sides';
}

function readElement(element: unknown): Uint8Array | string {
  return isBytes(element) && element.length === ELEMENT_BYTES ? element : 'must be a Uint8Array of 32 bytes';
}

export function checkList(list: unknown, name: string): void {
  if (Array.isArray(list)) return;
  throw new PsiError('INVALID_INPUT', `"${name}" must be an array, but is ${describeType(list)}.`);
}

/** Copies a list into groups, between which the event loop can turn. */
async function pack(run: Run, given: readonly unknown[], name: string, read: Reader): Promise<Items[]> {
  checkList(given, name);
  const list = given.slice();
  const groups: Items[] = [];
  for (let index = 0; index < list.length; ) {
    if (index > 0) await run.yieldIfDue();
    const parts: Uint8Array[] = [];
    const offsets = [0];
    for (let size = 0; index < list.length && parts.length < GROUP_ENTRIES && size < GROUP_BYTES; index++) {
      const bytes = read(list[index]);
      if (typeof bytes === 'string')
        throw new PsiError('INVALID_INPUT', `${name}[${index}] ${bytes}.`, { index });
      size += bytes.length;
      parts.push(bytes);
      offsets.push(size);
    }
    groups.push({ count: parts.length, bytes: concatBytes(parts), offsets: Uint32Array.from(offsets) });
  }
  return groups;
}

export function packItems(run: Run, items: readonly unknown[]): Promise<Items[]> {
  return pack(run, items, 'items', readItem);
}

export async function packElements(
  run: Run,
  elements: readonly unknown[],
  name: string,
): Promise<Uint8Array> {
  return concatBytes((await pack(run, elements, name, readElement)).map(({ bytes }) => bytes));
}

/** A copy of the key, wiped with the run. */
export function copyKey(run: Run, key: unknown): Scalars {
  if (isBytes(key) && isScalar(key)) return run.secret(new Uint8Array(key));
  throw new PsiError(
    'INVALID_INPUT',
    '"key" must be a non-zero ristretto255 scalar, as a Uint8Array of 32 bytes. Get one from generateKey().',
  );
}

/** Rewords the refusal of an element, which here is the caller's argument. `first` is the work's first index. */
export async function blaming<T>(name: string, first: number, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof PsiError) || error.index === undefined) throw error;
    const index = first + error.index;
    const message = `${name}[${index}] is not a canonical ristretto255 element, or is the identity. Pass on the other side's bytes unchanged.`;
    throw new PsiError('INVALID_INPUT', message, { index });
  }
}

/** Appends each entry of a packed buffer as an array with a buffer of its own. */
export async function unpackInto(
  run: Run,
  list: Uint8Array[],
  packed: Uint8Array,
  width: number,
): Promise<void> {
  for (let at = 0; at < packed.length; at += width) {
    if (list.push(packed.slice(at, at + width)) % GROUP_ENTRIES === 0) await run.yieldIfDue();
  }
}
