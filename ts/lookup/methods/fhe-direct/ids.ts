import { PARTS_MARK } from '../../../blocks/keys/encoding.ts';
import type { KeyBatch } from '../../../blocks/keys/index.ts';
import { PsiError } from '../../../runtime/index.ts';
import { ID_BYTES } from '../../set/records.ts';

const ITEM_BYTES = 4;
/** An item that starts with the mark is encoded behind it, a count of 1 and a length. */
const ESCAPE_BYTES = 4;

/** Without an OPRF, an id is the item itself, followed by zeros. */
export function directIds(
  { count, bytes, offsets, indexes }: Omit<KeyBatch, 'entries'>,
  name: string,
): Uint8Array {
  const ids = new Uint8Array(count * ID_BYTES);
  for (let i = 0; i < count; i++) {
    const marked = bytes[offsets[i]] === PARTS_MARK;
    const start = offsets[i] + (marked ? ESCAPE_BYTES : 0);
    if (offsets[i + 1] - start !== ITEM_BYTES || (marked && bytes[offsets[i] + 1] !== 1)) {
      throw new PsiError(
        'INVALID_INPUT',
        `${name}[${indexes[i]}] is not one item of exactly 4 bytes, as 'fhe-direct' needs. Use 'fhe' for other items.`,
        { index: indexes[i] },
      );
    }
    for (let j = 0; j < ITEM_BYTES; j++) ids[i * ID_BYTES + j] = bytes[start + j];
  }
  return ids;
}
