// Keys as rows of one public width: a header, the key's encoding, the byte 0x80, then zeros.
import { MAX_ENCODING_BYTES } from '../../blocks/keys/index.ts';
import { PsiError, type Run } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import type { KeySet } from '../session/index.ts';

const END_MARK = 0x80;
/** The width shows the longest key only to within this many bytes. */
const WIDTH_STEP = 16;
/** The longest encoding, with room for a header and the padding. */
const MAX_WIDTH = MAX_ENCODING_BYTES + 4 * WIDTH_STEP;
const MAX_TABLE_BYTES = 2 ** 30;

/** The bytes to put before the key at an input position. */
export type Header = (position: number) => readonly number[];

/** Visits each distinct key where it first appears. */
async function forEachKey(
  run: Run,
  { encodings, numbers }: KeySet,
  visit: (number: number, position: number, bytes: Uint8Array, start: number, end: number) => void,
): Promise<void> {
  let seen = 0;
  for (const { count, bytes, offsets, indexes } of encodings) {
    for (let row = 0; row < count; row++) {
      if (numbers[indexes[row]] === seen) visit(seen++, indexes[row], bytes, offsets[row], offsets[row + 1]);
    }
    await run.yieldIfDue();
  }
}

export async function paddedWidth(run: Run, keys: KeySet, header: Header = () => []): Promise<number> {
  let longest = 0;
  await forEachKey(run, keys, (_number, position, _bytes, start, end) => {
    longest = Math.max(longest, header(position).length + end - start);
  });
  return WIDTH_STEP * Math.ceil((longest + 1) / WIDTH_STEP);
}

/** Writes distinct key i into the zeroed row i of `stride` bytes. */
export function writePaddedKeys(
  run: Run,
  keys: KeySet,
  rows: Uint8Array,
  stride: number,
  header: Header = () => [],
): Promise<void> {
  return forEachKey(run, keys, (number, position, bytes, start, end) => {
    let at = number * stride;
    for (const byte of header(position)) rows[at++] = byte;
    for (let from = start; from < end; from++) rows[at++] = bytes[from];
    rows[at] = END_MARK;
  });
}

export function unpad(row: Uint8Array): Uint8Array {
  let end = row.length - 1;
  while (end >= 0 && row[end] === 0) end--;
  if (row[end] !== END_MARK) throw protocolError('it sent a key without its padding');
  return row.subarray(0, end);
}

/** Reads a width that the peer may have announced. */
export function parseWidth(width: unknown): number {
  if (typeof width === 'number' && width > 0 && width <= MAX_WIDTH && width % WIDTH_STEP === 0) return width;
  throw protocolError('its keys have an impossible length');
}

/** Both sides hold all of the owner's rows at once. */
export function checkTableSize(rows: number, width: number, owner = 'sender'): void {
  if (rows * width <= MAX_TABLE_BYTES) return;
  throw new PsiError(
    'LIMIT',
    `The ${owner}'s ${rows} rows take ${width} bytes each, padded to the longest, and a run holds at most ${MAX_TABLE_BYTES} bytes. Split the ${owner}'s set, or shorten its rows.`,
  );
}
