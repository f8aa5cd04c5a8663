// The map of a Wasm memory: one slot of constants for each module, then the heap.

export const PAGE_BYTES = 65_536;
export const DATA_SLOT_BYTES = 256 * 1024;
export const DATA_SLOTS = 24;
export const HEAP_START = DATA_SLOTS * DATA_SLOT_BYTES;

/** The first size leaves a page for the stub of a stack that the linker puts behind the last slot. */
export const INITIAL_PAGES = HEAP_START / PAGE_BYTES + 1;

/** Each thread's stack comes from the heap. Its lowest bytes must stay zero, which exposes an overflow. */
export const STACK_GUARD_BYTES = 8 * 1024;
export const STACK_BYTES = 256 * 1024 + STACK_GUARD_BYTES;

/** Spare bytes behind each region and, in the checked build, behind each buffer: room for a canary. */
export const GUARD_BYTES = 64;

/** Blocks start on cache lines, so that threads never write to the same one. */
export const aligned = (bytes: number): number => Math.ceil(bytes / 64) * 64;
