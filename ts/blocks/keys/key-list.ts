// Millions of keys in a few long strings. Each would otherwise be an object for the collector to visit, and
// one that is a slice of a file would keep that file alive.
import type { Key } from '../../runtime/index.ts';
import { search } from '../loop.ts';

/** Far below any engine's longest string. Blocks are not cut shorter, since V8 packs middling strings badly. */
const BLOCK_CHARACTERS = 1 << 24;

/** Keys of `parts` strings each. String i is `text` from `offsets[i]` to `offsets[i + 1]`. */
export class JoinedKeys implements Iterable<string | string[]> {
  constructor(
    readonly text: string,
    readonly offsets: Uint32Array,
    readonly parts: number,
  ) {}

  /** Takes the strings key after key. */
  static of(strings: readonly string[], parts = 1): JoinedKeys {
    const offsets = new Uint32Array(strings.length + 1);
    for (let at = 0; at < strings.length; at++) offsets[at + 1] = offsets[at] + strings[at].length;
    return new JoinedKeys(strings.join(''), offsets, parts);
  }

  get length(): number {
    return (this.offsets.length - 1) / this.parts;
  }

  string(at: number): string {
    return this.text.slice(this.offsets[at], this.offsets[at + 1]);
  }

  at(index: number): string | string[] {
    if (this.parts === 1) return this.string(index);
    const key: string[] = [];
    for (let part = 0; part < this.parts; part++) key.push(this.string(index * this.parts + part));
    return key;
  }

  slice(start: number, end: number): JoinedKeys {
    const { text, offsets, parts } = this;
    return new JoinedKeys(text, offsets.subarray(start * parts, end * parts + 1), parts);
  }

  *[Symbol.iterator](): Generator<string | string[]> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }
}

type Block = JoinedKeys | readonly Key[];

const isString = (key: Key): key is string => typeof key === 'string';

export class KeyList implements Iterable<Key> {
  readonly #blocks: Block[] = [];
  /** Where each block starts, and then where the last one ends. */
  readonly #starts: number[] = [0];
  #lastUsed = 0;

  get length(): number {
    return this.#starts[this.#blocks.length];
  }

  addBlock(block: Block): void {
    this.#starts.push(this.length + block.length);
    this.#blocks.push(block);
  }

  /** Unless all are strings, the keys are kept as they are. */
  add(keys: readonly Key[]): void {
    if (!keys.every(isString)) {
      this.addBlock(keys);
      return;
    }
    for (let start = 0, end = 0; start < keys.length; start = end) {
      for (let size = 0; end < keys.length && size < BLOCK_CHARACTERS; end++) size += keys[end].length;
      this.addBlock(JoinedKeys.of(keys.slice(start, end)));
    }
  }

  at(index: number): Key {
    const block = this.#blockOf(index);
    return this.#blocks[block].at(index - this.#starts[block])!;
  }

  /** From 1 to `most` keys, from `index` on. */
  stretch(index: number, most: number): Block {
    const block = this.#blockOf(index);
    const start = index - this.#starts[block];
    return this.#blocks[block].slice(start, start + most);
  }

  *[Symbol.iterator](): Generator<Key> {
    for (const block of this.#blocks) yield* block;
  }

  #blockOf(index: number): number {
    const starts = this.#starts;
    if (index < starts[this.#lastUsed] || index >= starts[this.#lastUsed + 1]) {
      this.#lastUsed = search(this.#blocks.length, (block) => starts[block + 1] > index);
    }
    return this.#lastUsed;
  }
}

/** A list whose elements are made when they are asked for, such as the records of a file's packed cells. */
export class MappedList<T> implements Iterable<T> {
  constructor(
    readonly length: number,
    readonly at: (index: number) => T,
  ) {}

  *[Symbol.iterator](): Generator<T> {
    for (let index = 0; index < this.length; index++) yield this.at(index);
  }
}
