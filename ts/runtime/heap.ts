// The main thread's ledger of one Wasm memory. Free space is always zero: blocks are wiped before release.
import { threadPlatform } from '#threads';
import { PsiError } from './errors.ts';
import type { Span } from './executor.ts';
import { aligned, HEAP_START, INITIAL_PAGES, PAGE_BYTES } from './layout.ts';

const MAX_PAGES = 65_536;
const GROWTH_PAGES = 128;

export function outOfMemory(cause?: unknown): PsiError {
  const advice = threadPlatform.memoryAdvice() ?? 'Use smaller sets, or fewer runs at once.';
  return new PsiError('LIMIT', `This needs more WebAssembly memory than is available. ${advice}`, { cause });
}

export class Heap {
  pages = INITIAL_PAGES;
  bytesInUse = 0;
  /** Sorted by address, and never adjacent. */
  readonly #gaps: Span[];
  readonly #maxPages: number;

  /** `memory` is given where it is shared, so that the main thread can reach it. */
  constructor(
    readonly memory?: WebAssembly.Memory,
    maxPages = MAX_PAGES,
  ) {
    this.#maxPages = maxPages;
    // The last page stays unused, so that no end pointer wraps to zero.
    this.#gaps = [{ address: HEAP_START, length: (maxPages - 1) * PAGE_BYTES - HEAP_START }];
  }

  /** Phones refuse a shared memory for merely declaring a large maximum, so step down. */
  static shared(): Heap | undefined {
    for (let maximum = MAX_PAGES; maximum >= 4096; maximum /= 2) {
      try {
        return new Heap(new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared: true }), maximum);
      } catch {}
    }
    return undefined;
  }

  allocate(bytes: number): Span {
    const length = aligned(Math.max(bytes, 1));
    const at = this.#gaps.findIndex((gap) => gap.length >= length);
    if (at < 0) throw outOfMemory();
    const gap = this.#gaps[at];
    this.#reach(gap.address + length);
    if (gap.length === length) this.#gaps.splice(at, 1);
    else this.#gaps[at] = { address: gap.address + length, length: gap.length - length };
    this.bytesInUse += length;
    return { address: gap.address, length };
  }

  release(block: Span): void {
    this.bytesInUse -= block.length;
    const gaps = this.#gaps;
    let at = gaps.findIndex((gap) => gap.address > block.address);
    if (at < 0) at = gaps.length;
    let start = block.address;
    let end = start + block.length;
    if (gaps[at]?.address === end) end += gaps.splice(at, 1)[0].length;
    if (at > 0 && gaps[at - 1].address + gaps[at - 1].length === start)
      start = gaps.splice(--at, 1)[0].address;
    gaps.splice(at, 0, { address: start, length: end - start });
  }

  /** One spare page follows the last block, for a vector load that runs past its data. */
  #reach(end: number): void {
    const needed = Math.ceil(end / PAGE_BYTES) + 1;
    if (needed <= this.pages) return;
    const pages = Math.min(needed + GROWTH_PAGES, this.#maxPages);
    try {
      this.memory?.grow(pages - this.pages);
    } catch (cause) {
      throw outOfMemory(cause);
    }
    this.pages = pages;
  }
}
