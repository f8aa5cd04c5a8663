import { search } from '../../blocks/loop.ts';

/**
 * A record is an id, and in a set with labels also a digest of the label and the sealed label:
 *
 *     id (16) ‖ label digest (16) ‖ sealed label (labelBytes + 30)
 *
 * The digest tells whether two writes hold the same label. Its first 12 bytes are the sealed label's nonce.
 */
export const ID_BYTES = 16;
const SEALED_OFFSET = 32;
/** A nonce (12), the label's type and length (2), and an authenticator (16). */
const SEAL_OVERHEAD = 30;
/** Ranges of ids are bounded by their first 32 bits, read big-endian. */
export const PREFIX_END = 2 ** 32;

export function sealedBytesOf(labelBytes: number): number {
  return labelBytes === 0 ? 0 : labelBytes + SEAL_OVERHEAD;
}

export function strideOf(sealedBytes: number): number {
  return sealedBytes === 0 ? ID_BYTES : SEALED_OFFSET + sealedBytes;
}

export function prefixAt(bytes: Uint8Array, at: number): number {
  let prefix = 0;
  for (let i = 0; i < 4; i++) prefix = prefix * 256 + bytes[at + i];
  return prefix;
}

/** Immutable records of `stride` bytes, in ascending order of their ids' bytes, with no id twice. */
export class Records {
  readonly stride: number;
  /** Each holds a whole number of records, and at least one. */
  readonly segments: readonly Uint8Array[];
  readonly count: number;
  /** How many records precede each segment. */
  readonly #starts: number[] = [];

  constructor(stride: number, segments: readonly Uint8Array[] = []) {
    this.stride = stride;
    this.segments = segments.filter((segment) => segment.length > 0);
    let count = 0;
    for (const segment of this.segments) {
      this.#starts.push(count);
      count += segment.length / stride;
    }
    this.count = count;
  }

  /** How many records have a prefix below this one. */
  rank(prefix: number): number {
    const { segments, stride } = this;
    const index = search(segments.length, (i) => prefixAt(segments[i], 0) >= prefix) - 1;
    const segment = segments[index];
    if (!segment) return 0;
    const within = search(segment.length / stride, (i) => prefixAt(segment, i * stride) >= prefix);
    return this.#starts[index] + within;
  }

  /** Views of records `start` to `end`, ready for `gather`. */
  slice(start: number, end: number): Uint8Array[] {
    const views: Uint8Array[] = [];
    const starts = this.#starts;
    let index = search(starts.length, (i) => starts[i] > start) - 1;
    for (let at = start; at < end; index++) {
      const first = starts[index];
      const view = this.segments[index].subarray((at - first) * this.stride, (end - first) * this.stride);
      views.push(view);
      at += view.length / this.stride;
    }
    return views;
  }

  /** How many records have `index` as their first `bits` bits. */
  countIn(bits: number, index: number): number {
    const width = 2 ** (32 - bits);
    return this.rank((index + 1) * width) - this.rank(index * width);
  }

  /** Views of those records. */
  range(bits: number, index: number): Uint8Array[] {
    const width = 2 ** (32 - bits);
    return this.slice(this.rank(index * width), this.rank((index + 1) * width));
  }
}

/** A net change. A relabelled id is in both lists, with its old record and its new one. */
export interface Change {
  readonly removed: Records;
  readonly added: Records;
}
