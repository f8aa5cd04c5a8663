// What the two sides of an intersection announce besides their sizes, and the layout that follows from it.
import { LABEL_HEADER_BYTES, MAX_LABEL_BYTES } from '../../../blocks/keys/index.ts';
import { type Check, is } from '../../../runtime/index.ts';
import { protocolError } from '../../../wire/index.ts';
import { type Agreement, type KindSizes, parseKindSizes } from '../../session/index.ts';

/** A side with bare keys and no labels announces null, as the first release does. */
export type JoinAnnouncement = {
  /** With records: the distinct keys of each kind. */
  readonly kinds?: readonly number[];
  readonly labelBytes?: number;
  readonly labelColumns?: readonly string[];
};

export interface JoinLayout {
  /** Bare keys count as one kind. */
  readonly kinds: KindSizes;
  readonly hasRecords: boolean;
  /** Bytes of each sealed label, or 0 without labels. */
  readonly sealedBytes: number;
  readonly labelColumns?: string[];
  /** Bytes of each OPRF output that the run needs: a tag, then a receipt if it is mutual, then a label's key. */
  readonly outputBytes: number;
}

export const TAG_BYTES = 16;
export const RECEIPT_BYTES = 16;
const LABEL_KEY_BYTES = 32;
const MAX_LABEL_COLUMNS = 64;
const MAX_NAME_LENGTH = 256;

export const LABEL_OPTIONS: Record<'labelBytes' | 'labelColumns', Check> = {
  labelBytes: /* @__PURE__ */ is.integer(0, MAX_LABEL_BYTES),
  labelColumns: {
    expected: `a list of 1 to ${MAX_LABEL_COLUMNS} names, each of at most ${MAX_NAME_LENGTH} characters`,
    test: (names) =>
      Array.isArray(names) &&
      is.integer(1, MAX_LABEL_COLUMNS).test(names.length) &&
      Array.from(names).every((name) => typeof name === 'string' && name.length <= MAX_NAME_LENGTH),
  },
};

export function agreeOnLayout(
  sender: unknown,
  receiver: unknown,
  agreement: Omit<Agreement, 'agreed'>,
): JoinLayout {
  if (![sender, receiver].every((side) => side === null || is.object.test(side))) {
    throw protocolError('it announced something other than its kinds of key and its labels');
  }
  const { kinds: senderKinds, labelBytes = 0, labelColumns } = (sender ?? {}) as JoinAnnouncement;
  const { kinds: receiverKinds } = (receiver ?? {}) as JoinAnnouncement;
  const hasValidColumns = labelColumns === undefined || LABEL_OPTIONS.labelColumns.test(labelColumns);
  if (!LABEL_OPTIONS.labelBytes.test(labelBytes) || !hasValidColumns) {
    throw protocolError('the size or the names of its labels are out of range');
  }
  const { senderSize, receiverSize, mutual } = agreement;
  const hasRecords = senderKinds !== undefined || receiverKinds !== undefined;
  const withoutLabels = mutual ? TAG_BYTES + RECEIPT_BYTES : TAG_BYTES;
  return {
    kinds: hasRecords
      ? parseKindSizes(senderKinds, receiverKinds, agreement)
      : [{ senderSize, receiverSize }],
    hasRecords,
    sealedBytes: labelBytes > 0 ? LABEL_HEADER_BYTES + labelBytes : 0,
    labelColumns: labelColumns && [...labelColumns],
    outputBytes: labelBytes > 0 ? TAG_BYTES + RECEIPT_BYTES + LABEL_KEY_BYTES : withoutLabels,
  };
}
