// Batches of ristretto255 elements (RFC 9496), 32 bytes each, in constant time.
// An input that is not a canonical encoding, or is the identity, is PROTOCOL with its index.

import { curveAdd, curveCheck, curveHash, curveHashMultiply, curveMultiply } from '#kernels/curve';
import { type Elements, fromHex, type Points, type Run, type Scalars, utf8 } from '../../runtime/index.ts';
import { countElements, ELEMENT_BYTES, mapBatches, pointRange, range } from './batches.ts';
import { SCALAR_BYTES } from './scalars.ts';

const MAX_TAG_BYTES = 255;

export function generator(): Elements {
  return fromHex('e2f2ae0a6abc4e71a884a961c500515f58e30b6aa582dd8db6a65945e08d2d76')!;
}

/** Whether the bytes are the canonical encoding of one element other than the identity. */
export async function isElement(run: Run, bytes: Uint8Array): Promise<boolean> {
  if (bytes.length !== ELEMENT_BYTES) return false;
  return (await curveCheck(run, { element: bytes }, { mayRunInPlace: true })).ok;
}

/** `scalars` is one key for all the elements, or one scalar for each. `points` takes the elements, decoded. */
export async function multiply(
  run: Run,
  elements: Elements,
  scalars: Scalars,
  points?: Points,
): Promise<Elements> {
  const oneKey = scalars.length === SCALAR_BYTES;
  const count = countElements(elements, oneKey ? undefined : scalars.length / SCALAR_BYTES);
  return mapBatches(run, curveMultiply, count, (start, end) => ({
    elements: range(elements, start, end),
    scalars: oneKey ? scalars : range(scalars, start, end),
    step: oneKey ? 0 : 1,
    kept: pointRange(points, start, end),
  }));
}

/** The generator times each scalar. */
export function multiplyBase(run: Run, scalars: Scalars): Promise<Elements> {
  const base = generator();
  const copies = new Uint8Array(scalars.length);
  for (let at = 0; at < copies.length; at += ELEMENT_BYTES) copies.set(base, at);
  return multiply(run, copies, scalars);
}

async function combine(run: Run, left: Elements, right: Elements, subtracting: boolean): Promise<Elements> {
  return mapBatches(run, curveAdd, countElements(right, countElements(left)), (start, end) => ({
    left: range(left, start, end),
    right: range(right, start, end),
    subtract: subtracting,
  }));
}

export function add(run: Run, left: Elements, right: Elements): Promise<Elements> {
  return combine(run, left, right, false);
}

export function subtract(run: Run, left: Elements, right: Elements): Promise<Elements> {
  return combine(run, left, right, true);
}

async function hashDigests(
  run: Run,
  domain: string,
  digests: Uint8Array,
  digestBytes: number,
  key?: Scalars,
): Promise<Elements> {
  const tag = utf8(domain);
  const count = digests.length / digestBytes;
  if (tag.length === 0 || tag.length > MAX_TAG_BYTES) throw new RangeError('A domain has 1 to 255 bytes');
  if (!Number.isInteger(count)) throw new RangeError(`The digests are not ${digestBytes} bytes each`);
  const inputs = (start: number, end: number) => ({
    tag,
    tagBytes: tag.length,
    digests: range(digests, start, end, digestBytes),
    width: digestBytes,
  });
  if (!key) return mapBatches(run, curveHash, count, inputs);
  return mapBatches(run, curveHashMultiply, count, (start, end) => ({ ...inputs(start, end), key }));
}

/** hash_to_ristretto255 of RFC 9380, with SHA-512 and `domain` as its tag. */
export function hashToGroup(
  run: Run,
  domain: string,
  digests: Uint8Array,
  digestBytes: number,
): Promise<Elements> {
  return hashDigests(run, domain, digests, digestBytes);
}

/** `hashToGroup` and then `multiply`, without the two square roots of an encoding between them. */
export function hashAndMultiply(
  run: Run,
  domain: string,
  digests: Uint8Array,
  digestBytes: number,
  key: Scalars,
): Promise<Elements> {
  return hashDigests(run, domain, digests, digestBytes, key);
}
