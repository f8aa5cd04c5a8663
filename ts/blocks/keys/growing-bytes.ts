import type { Run } from '../../runtime/index.ts';

/** A secret buffer that doubles. Unlike thousands of small ones, it returns to the system once it is dropped. */
export class GrowingBytes {
  readonly #run: Run;
  #bytes: Uint8Array<ArrayBuffer>;
  #length = 0;

  constructor(run: Run, expected: number) {
    this.#run = run;
    this.#bytes = run.secret(new Uint8Array(expected));
  }

  get bytes(): Uint8Array<ArrayBuffer> {
    return this.#bytes.subarray(0, this.#length);
  }

  append(piece: Uint8Array): void {
    const length = this.#length + piece.length;
    if (length > this.#bytes.length) {
      const larger = this.#run.secret(new Uint8Array(Math.max(length, 2 * this.#bytes.length)));
      larger.set(this.bytes);
      this.wipe();
      this.#bytes = larger;
    }
    this.#bytes.set(piece, this.#length);
    this.#length = length;
  }

  wipe(): void {
    this.#run.wipe(this.#bytes);
  }
}
