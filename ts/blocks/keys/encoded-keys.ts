import type { KeyStore, PackedKeys } from './key-index.ts';

const TEXT_SLICE = 4096;

/** One character for each byte, as the key of a Map. */
function asText(bytes: Uint8Array): string {
  let text = '';
  for (let at = 0; at < bytes.length; at += TEXT_SLICE) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + TEXT_SLICE));
  }
  return text;
}

/** Keeps each distinct key's encoding. It needs no kernel, which suits the few keys of a page's query. */
export class EncodedKeys implements KeyStore {
  /** By the key's number. */
  readonly encodings: Uint8Array[] = [];
  /** By the key's number: the position where it first appeared. */
  readonly firstPositions: number[] = [];
  readonly #known = new Map<string, number>();
  readonly #numbers: number[] = [];

  add({ count, bytes, offsets, indexes }: PackedKeys): void {
    for (let key = 0; key < count; key++) {
      const encoding = bytes.subarray(offsets[key], offsets[key + 1]);
      const text = asText(encoding);
      if (!this.#known.has(text)) {
        this.#known.set(text, this.encodings.length);
        this.encodings.push(encoding);
        this.firstPositions.push(indexes[key]);
      }
      this.#numbers.push(this.#known.get(text)!);
    }
  }

  async finish(): ReturnType<KeyStore['finish']> {
    this.#known.clear();
    return { count: this.encodings.length, numbers: Uint32Array.from(this.#numbers.splice(0)) };
  }
}
