// A frame is one message of the channel: a kind (u8), a stream (u32), then the kind's fields. Little-endian.
import {
  bytesOf,
  ERROR_CODES,
  fromUtf8,
  isBytes,
  PsiError,
  type PsiErrorCode,
  utf8,
  viewOf,
} from '../runtime/index.ts';

export const MAX_PAYLOAD_BYTES = 256 * 1024;
const HEADER_BYTES = 5;
export const MAX_FRAME_BYTES = HEADER_BYTES + 8 + MAX_PAYLOAD_BYTES;
const MAX_ERROR_BYTES = 1024;

/** `message` starts a message of `length` bytes. `more` continues it, and all parts but the last are full. */
export type DataFrame =
  | { kind: 'message'; stream: number; tag: number; length: number; payload: Uint8Array }
  | { kind: 'more'; stream: number; payload: Uint8Array };

export type Frame =
  | DataFrame
  | { kind: 'credit'; stream: number; bytes: number }
  | { kind: 'error'; stream: number; error: PsiError }
  | { kind: 'open' | 'end' | 'ping'; stream: number };

/** A kind's byte is its position here, from 1. */
const KINDS = ['message', 'more', 'credit', 'open', 'end', 'error', 'ping'] as const;

export function protocolError(what: string): PsiError {
  return new PsiError('PROTOCOL', `The peer broke the protocol: ${what}.`);
}

const fresh = (length: number): Uint8Array => new Uint8Array(length);

export function encodeFrame(frame: Frame, allocate = fresh): Uint8Array {
  const { kind, stream } = frame;
  function assemble(words: number[], tail: Uint8Array = new Uint8Array()): Uint8Array {
    const bytes = allocate(HEADER_BYTES + 4 * words.length + tail.length);
    const view = viewOf(bytes);
    bytes[0] = KINDS.indexOf(kind) + 1;
    for (const [i, word] of [stream, ...words].entries()) view.setUint32(1 + 4 * i, word, true);
    bytes.set(tail, bytes.length - tail.length);
    return bytes;
  }

  switch (frame.kind) {
    case 'message':
      return assemble([frame.tag, frame.length], frame.payload);
    case 'more':
      return assemble([], frame.payload);
    case 'credit':
      return assemble([frame.bytes]);
    case 'error': {
      const { code, message, retryAfter = 0 } = frame.error;
      const seconds = Math.min(Math.ceil(retryAfter), 2 ** 32 - 1);
      // A character is at most three bytes for each of its UTF-16 units.
      return assemble([seconds], utf8(`${code} ${message}`.slice(0, MAX_ERROR_BYTES / 3)));
    }
    default:
      return assemble([]);
  }
}

/** The peer's words end up in terminals and pages, so only plain text survives. */
function decodeError(seconds: number, body: Uint8Array): PsiError {
  const text = body.length <= MAX_ERROR_BYTES ? fromUtf8(body) : undefined;
  if (text === undefined) throw protocolError('its error report is malformed');
  const [name, ...words] = text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, '\uFFFD').split(' ');
  // A later release may know more codes.
  const code = ERROR_CODES.includes(name as PsiErrorCode) ? (name as PsiErrorCode) : 'PROTOCOL';
  const retryAfter = (code === 'QUOTA' || code === 'LIMIT') && seconds > 0 ? seconds : undefined;
  return new PsiError(code, `The peer reports: ${words.join(' ')}`, { retryAfter });
}

export function decodeFrame(received: unknown): Frame {
  if (!isBytes(received)) throw protocolError('a message is not binary');
  if (received.length < HEADER_BYTES || received.length > MAX_FRAME_BYTES) {
    throw protocolError(`a frame has ${received.length} bytes`);
  }
  const bytes = bytesOf(received);
  const kind = KINDS[bytes[0] - 1];
  const size = bytes.length - HEADER_BYTES;
  const word = (i: number): number => viewOf(bytes).getUint32(1 + 4 * i, true);
  const after = (words: number): Uint8Array => bytes.subarray(HEADER_BYTES + 4 * words);
  const stream = word(0);
  if (kind === 'message' && size >= 8)
    return { kind, stream, tag: word(1), length: word(2), payload: after(2) };
  if (kind === 'more' && size <= MAX_PAYLOAD_BYTES) return { kind, stream, payload: after(0) };
  if (kind === 'credit' && size === 4) return { kind, stream, bytes: word(1) };
  if (kind === 'error' && size >= 4) return { kind, stream, error: decodeError(word(1), after(1)) };
  if ((kind === 'open' || kind === 'end' || kind === 'ping') && size === 0) return { kind, stream };
  throw protocolError('a frame is malformed. Check that the other side is veilset');
}
