/** Below this, a new array costs next to nothing. */
const LARGE_BYTES = 1 << 16;

/** One buffer for large messages in turn. A new one for each would have to be mapped, zeroed and collected. */
export class ReusableBuffer {
  readonly #capacity: number;
  #buffer: ArrayBufferLike | undefined;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** The bytes are not zeroed. */
  readonly take = (length: number): Uint8Array => {
    if (length < LARGE_BYTES) return new Uint8Array(length);
    const buffer = this.#buffer ?? new ArrayBuffer(this.#capacity);
    this.#buffer = undefined;
    return new Uint8Array(buffer, 0, length);
  };

  /** Takes back what `take` gave, once nothing reads it any more. */
  giveBack({ buffer }: Uint8Array): void {
    if (buffer.byteLength === this.#capacity) this.#buffer = buffer;
  }
}
