import type sodium from 'libsodium-wrappers-sumo';
import { checkWasmSupport } from './kernels.ts';

export type Sodium = typeof sodium;

interface Heap {
  readonly HEAPU8: Uint8Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
}

const heapOf = (library: Sodium): Heap => (library as unknown as { libsodium: Heap }).libsodium;

/** libsodium compiles its Wasm on import, so it loads only when something needs it. */
export async function loadSodium(): Promise<Sodium> {
  checkWasmSupport();
  const { default: library } = await import('libsodium-wrappers-sumo');
  await library.ready;
  return library;
}

/** libsodium copies arguments and results through its heap, and frees them unwiped. During `call` they are wiped. */
export function wipingCopies<T>(library: Sodium, call: () => T): T {
  const heap = heapOf(library);
  const { _malloc, _free } = heap;
  const sizes = new Map<number, number>();
  heap._malloc = (bytes) => {
    const address = _malloc(bytes);
    sizes.set(address, bytes);
    return address;
  };
  heap._free = (address) => {
    heap.HEAPU8.fill(0, address, address + (sizes.get(address) ?? 0));
    _free(address);
  };
  try {
    return call();
  } finally {
    Object.assign(heap, { _malloc, _free });
  }
}
