// The filter's geometry. Tags range over slots × 2^lowBits values, and the filter is cut into parts
// by the ids' first bits, so that each is coded, built, patched and stored on its own.
import { loadBound } from '../../../blocks/bins/bounds.ts';
import { field, message, protocolError } from '../../../wire/index.ts';
import { setVersion } from '../../protocol.ts';
import type { Offer } from '../method.ts';

/** The usual part is at most this large in the client's memory, and none may pass the limit. */
const PART_BYTES = 512 * 1024;
export const MAX_PART_BYTES = 32 * PART_BYTES;
/** A set may grow by about half before its tags run out. */
const HEADROOM = 1.5;
const LEAST_PLANNED = 64;
const QUARTER_STEPS = [1, 19 / 16, 23 / 16, 27 / 16];
/** A part of a bucket outgrows its padding with probability 2^-40. */
const PADDING_BITS = 40;

export interface Shape {
  readonly slots: number;
  readonly lowBits: number;
  readonly partBits: number;
  readonly sealedBytes: number;
}

export const Parameters = message('dh.parameters', {
  slots: field.u32,
  lowBits: field.u8,
  prefixBits: field.u8,
});

export const heldField = field.optional(
  field.struct({ version: setVersion, slots: field.u32, partBits: field.u8 }),
);

export const Fetch = message('dh.request', {
  /** Ascending prefixes of ids, each `prefixBits + extraBits` long. The whole filter is the one empty prefix. */
  prefixes: field.list(field.u32),
  extraBits: field.u8,
  /** How the client cuts the filter into parts, if it may not be how the sender does. */
  partBits: field.optional(field.u8),
  held: heldField,
  /** With `held`: a sketch of that filter. One of no cells offers to send a sketch, if the sender needs one. */
  sketch: field.optional(field.struct({ cells: field.u32, packed: field.bytes })),
  maxBytes: field.f64,
});

/** No parts follow if `bytes` exceeds the client's limit. A delta is in the client's shape. */
export const planFields = { delta: field.bool, parts: field.u32, bytes: field.u64 };

export const Outline = message('dh.outline', {
  ...planFields,
  /** If not 0, no parts follow, and the client is to ask again with a sketch of this size. */
  cells: field.u32,
  /** With a delta that a sketch has shown: the digest of the filter that must result. Otherwise empty. */
  digest: field.bytes,
});

export const partFields = {
  index: field.u32,
  removedCount: field.u32,
  addedCount: field.u32,
  removed: field.bytes,
  added: field.bytes,
};

export const Part = message('dh.tags', { ...partFields, padding: field.bytes });

export function cellBytes({ lowBits, sealedBytes }: Pick<Shape, 'lowBits' | 'sealedBytes'>): number {
  return 1 + Math.ceil(lowBits / 8) + sealedBytes;
}

/** No part covers more slots. */
export function spanOf({ slots, partBits }: Shape): number {
  return Math.ceil(slots / 2 ** partBits) + 1;
}

/** As the kernels take it. */
export function kernelShape(shape: Shape): Shape & { span: number } {
  return { ...shape, span: spanOf(shape) };
}

function withParts(tags: Omit<Shape, 'partBits'>, size: number, prefixBits: number): Shape {
  let partBits = prefixBits;
  while (size * cellBytes(tags) > PART_BYTES * 2 ** partBits) partBits++;
  return { ...tags, partBits };
}

/** An absent item's tag is one of the set's with probability at most size / (slots × 2^lowBits). */
export function holdsRate({ slots, lowBits }: Shape, size: number, rate: number): boolean {
  return size <= slots * 2 ** lowBits * rate;
}

export function planShape(size: number, rate: number, sealedBytes: number, prefixBits: number): Shape {
  let lowBits = 1;
  while (2 ** lowBits * rate < 1) lowBits++;
  // Four sizes to a doubling keep the shape steady, so that replicas and returning clients mostly share one.
  const steps = Math.round(4 * Math.log2(Math.max(size / LEAST_PLANNED, 1)));
  const planned = LEAST_PLANNED * 2 ** Math.floor(steps / 4) * QUARTER_STEPS[steps % 4];
  const slots = Math.ceil((HEADROOM * planned) / (2 ** lowBits * rate));
  return withParts({ slots, lowBits, sealedBytes }, size, prefixBits);
}

/** About what a fraction of the whole filter takes on the wire. A Rice code adds 2.06 bits to a tag. */
export function filterBytes({ lowBits, sealedBytes }: Shape, size: number, fraction = 1): number {
  return Math.ceil(size * fraction * (sealedBytes + (lowBits + 2.06) / 8));
}

/** A tag has its low bits, a stop bit, `shift` bits of slots, and on average under two of quotient. */
export function codeBound(shape: Shape, count: number, sealedBytes: number): number {
  if (count === 0) return 0;
  const shift = Math.max(0, Math.ceil(Math.log2(spanOf(shape) / count)));
  return count * sealedBytes + Math.ceil((count * (shape.lowBits + shift + 3)) / 8);
}

/**
 * The length that every part of a bucket is padded to, since its own would tell an eavesdropper which it is.
 * The extra bit for each tag covers smaller counts whose `shift` is rounded up further.
 */
export function paddedBytes(shape: Shape, size: number): number {
  const count = loadBound(Math.max(1, size) / 2 ** shape.partBits, 1, PADDING_BITS);
  return codeBound(shape, count, shape.sealedBytes) + Math.ceil(count / 8);
}

/** The bounds keep a client's tables in proportion to the size that it was told. */
export function readShape({ size, sealedBytes, parameters }: Offer): Shape & { prefixBits: number } {
  const { slots, lowBits, prefixBits } = Parameters.decode(parameters);
  const shape = withParts({ slots, lowBits, sealedBytes }, size, prefixBits);
  const fits = slots >= size / 2 && slots >= 1 && slots <= 2 * Math.max(size, LEAST_PLANNED);
  if (fits && lowBits >= 4 && lowBits <= 64 && shape.partBits <= 31) return { ...shape, prefixBits };
  throw protocolError("its filter's parameters are out of range");
}
