// A label's plain form: a 16-bit header (4 × length + type), and then its bytes.
import { isBytes, PsiError } from '../../runtime/index.ts';
import { writeText } from './encoding.ts';
import { describeType } from './writer.ts';

export const MAX_LABEL_BYTES = 4096;
export const LABEL_HEADER_BYTES = 2;
export const LABEL_TYPES = { none: 0, text: 1, bytes: 2 } as const;
const MAX_BYTES_PER_UNIT = 3;

/** Headers and labels, back to back. */
export interface LabelBatch {
  readonly texts: Uint8Array;
  readonly offsets: Uint32Array;
  /** The length of the longest label, or -1 if no entry has one. */
  readonly longest: number;
}

/** Checks and copies labels as their entries are read, since a source may reuse its buffers. */
export class LabelWriter {
  readonly #name: string;
  #buffer = new Uint8Array(4096);
  #offsets = [0];
  /** The longest label allowed; 0 allows none. */
  limit: number;

  constructor(name: string, limit = MAX_LABEL_BYTES) {
    this.#name = name;
    this.limit = limit;
  }

  /** The bytes of the headers and labels that are not yet taken. */
  get length(): number {
    return this.#offsets[this.#offsets.length - 1];
  }

  write(label: unknown, index: number): void {
    const header = this.length;
    const start = header + LABEL_HEADER_BYTES;
    this.#reserve(start);
    const length = label === undefined ? 0 : this.#copy(label, start, index);
    const type = label === undefined ? 'none' : typeof label === 'string' ? 'text' : 'bytes';
    this.#buffer[header] = (length << 2) | LABEL_TYPES[type];
    this.#buffer[header + 1] = length >> 6;
    this.#offsets.push(start + length);
  }

  /** Forgets the last label, whose key was skipped. */
  undo(): void {
    this.#offsets.pop();
  }

  /** Gives each key its entry's label. `positions` are the keys' entries, so those of one record are equal. */
  take(positions: Uint32Array): LabelBatch {
    const written = this.#offsets;
    const offsets = new Uint32Array(positions.length + 1);
    const starts = new Uint32Array(positions.length);
    for (let key = 0, entry = -1; key < positions.length; key++) {
      if (positions[key] !== positions[key - 1]) entry++;
      starts[key] = written[entry];
      offsets[key + 1] = offsets[key] + written[entry + 1] - written[entry];
    }
    const texts = new Uint8Array(offsets[positions.length]);
    if (written.length === offsets.length) texts.set(this.#buffer.subarray(0, texts.length));
    else {
      for (const [key, start] of starts.entries()) {
        texts.set(this.#buffer.subarray(start, start + offsets[key + 1] - offsets[key]), offsets[key]);
      }
    }
    let longest = -1;
    for (let i = 0; i + 1 < offsets.length; i++) {
      if (texts[offsets[i]] % 4 === LABEL_TYPES.none) continue;
      longest = Math.max(longest, offsets[i + 1] - offsets[i] - LABEL_HEADER_BYTES);
    }
    this.#offsets = [0];
    return { texts, offsets, longest };
  }

  wipe(): void {
    this.#buffer.fill(0);
  }

  #copy(label: unknown, start: number, index: number): number {
    const refuse = (reason: string): PsiError =>
      new PsiError('INVALID_INPUT', `The label of ${this.#name}[${index}] ${reason}.`, { index });
    if (typeof label !== 'string' && !isBytes(label)) {
      throw refuse(`is ${describeType(label)}. A label is a string or a Uint8Array`);
    }
    if (this.limit === 0)
      throw refuse('has no room in a set without labels. Give the sender a labelBytes above 0');
    let length = label.length;
    if (length <= this.limit) {
      this.#reserve(start + length * MAX_BYTES_PER_UNIT);
      if (typeof label === 'string') length = writeText(label, this.#buffer, start) - start;
      else this.#buffer.set(label, start);
    }
    if (length < 0)
      throw refuse('holds a lone surrogate, which has no UTF-8 form. Pass well-formed text, or bytes');
    if (length <= this.limit) return length;
    const remedy = this.limit < MAX_LABEL_BYTES ? ', or give the sender a larger labelBytes' : '';
    throw refuse(`is longer than ${this.limit} bytes. Shorten it${remedy}`);
  }

  #reserve(end: number): void {
    if (end <= this.#buffer.length) return;
    const larger = new Uint8Array(2 * end);
    larger.set(this.#buffer);
    this.wipe();
    this.#buffer = larger;
  }
}

/** The header of a label in its plain form. Whoever sealed it may have lied about either field. */
export function readLabelHeader(text: Uint8Array): { type: number; end: number } {
  const header = text[0] | (text[1] << 8);
  return { type: header & 3, end: LABEL_HEADER_BYTES + (header >> 2) };
}

/** The width to which labels are padded by default: the longest, rounded up so that it shows less. */
export const paddedLabelBytes = (longest: number): number =>
  longest < 0 ? 0 : Math.max(1, Math.ceil(longest / 16)) * 16;
