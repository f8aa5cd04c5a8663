declare const kind: unique symbol;

/**
 * Bytes with a meaning. The compiler refuses one kind where another is expected, such as a key in place of the
 * elements that it multiplies. Plain bytes, as from the wire or a kernel, pass as any kind.
 */
export type Branded<Kind extends string> = Uint8Array & { readonly [kind]?: Kind };

// Each is any number of values, back to back.
/** Keys, blinds and weights of a group. */
export type Scalars = Branded<'scalars'>;
/** Encoded elements of a group. */
export type Elements = Branded<'elements'>;
/** Elements that have been decoded and checked, in the kernels' own form. */
export type Points = Branded<'points'>;
/** What stands for items in a lookup's table: the first 16 bytes of their OPRF outputs, as a rule. */
export type Ids = Branded<'ids'>;
/** Short hashes that two sides compare. */
export type Tags = Branded<'tags'>;

/** Bytes from the platform's CSPRNG, which gives at most 64 KiB a call. */
export function randomBytes(length: number): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += 65_536) crypto.getRandomValues(bytes.subarray(at, at + 65_536));
  return bytes;
}

export function canShareMemory(): boolean {
  return typeof SharedArrayBuffer === 'function' && globalThis.crossOriginIsolated !== false;
}

/**
 * V8 does not count shared memory towards a collection, so dropped segments would pile up. An ordinary
 * buffer counts in their place. It is never touched, and so takes no pages.
 */
const ballast = new WeakMap<object, ArrayBuffer>();
const BALLAST_BYTES = 32 << 20;
let uncounted = 0;

/** Zeroed bytes that threads read without a copy by the main thread, where the platform allows it. */
export function sharedBytes(length: number): Uint8Array {
  if (!canShareMemory()) return new Uint8Array(length);
  const buffer = new SharedArrayBuffer(length);
  uncounted += length;
  if (uncounted >= BALLAST_BYTES) {
    // Callers bound `length`, so what earlier calls left uncounted must not be added to it.
    const counted = Math.max(length, BALLAST_BYTES);
    ballast.set(buffer, new ArrayBuffer(counted));
    uncounted -= counted;
  }
  return new Uint8Array(buffer);
}

export function isShared(view: ArrayBufferView): boolean {
  return typeof SharedArrayBuffer === 'function' && view.buffer instanceof SharedArrayBuffer;
}

/** Also true for an array from another realm, such as a frame or a test sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array';
}

/** A plain byte view of the same memory. Unlike a Node Buffer's, its `slice` copies. */
export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function viewOf(view: ArrayBufferView): DataView {
  return new DataView(view.buffer, view.byteOffset, view.byteLength);
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/** Takes the same time wherever the first difference lies. */
export function equalBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  let difference = 0;
  for (let i = 0; i < a.length; i++) difference |= a[i] ^ b[i];
  return difference === 0;
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Gives undefined for anything but whole bytes of hex. */
export function fromHex(text: string): Uint8Array | undefined {
  if (text.length % 2 !== 0 || /[^0-9a-f]/i.test(text)) return undefined;
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

export function utf8(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(text);
}

/** Keeps a leading byte-order mark, and gives undefined for bytes that are not UTF-8. */
export function fromUtf8(bytes: Uint8Array): string | undefined {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    return decoder.decode(isShared(bytes) ? new Uint8Array(bytes) : bytes);
  } catch {
    return undefined;
  }
}
