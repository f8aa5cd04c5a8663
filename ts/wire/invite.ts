// The inviting side of a meeting through a relay. The other side only dials, as it would dial a listener.
//
//   inviter   connects to RELAY/invite, and stays. The relay sends a notice with the room's id.
//   caller    connects to RELAY/ROOM. The relay sends the inviter a notice with an id for this call.
//   inviter   connects to RELAY/CALL. The relay joins the two sockets, and the usual handshake follows.
//
// Each caller gets sockets of its own, so one without the secret takes nothing from the next.
import {
  abortable,
  checkOptions,
  ignore,
  is,
  PsiError,
  randomBytes,
  toHex,
  within,
} from '../runtime/index.ts';
import { Callers, type Listener } from './callers.ts';
import { CONNECT_SECONDS, type DialOptions, type OpenSocket, reach, toUrl } from './dial.ts';
import { refusalError, unlessRefusal } from './refusals.ts';
import { SECRET_BYTES, secureAsListener } from './secure-channel.ts';
import type { SocketChannel } from './socket.ts';

/** A notice is this byte, and then an id. */
export const NOTICE_VERSION = 1;
export const ID_BYTES = 16;
export const INVITE_SEGMENT = 'invite';
/** A relay announces no more calls than this at once, and one that does is not followed. */
export const MAX_CALLS_PER_ROOM = 16;

export async function inviteWith(
  open: OpenSocket,
  address: string,
  options?: DialOptions,
): Promise<Listener> {
  const { signal } = checkOptions(options, { signal: is.signal });
  const relay = parseRelayAddress(address);
  const control = await reach(open, new URL(INVITE_SEGMENT, relay), { signal });
  const room = await within(abortable(nextId(control), signal), CONNECT_SECONDS * 1000, () => {
    throw notARelay();
  }).catch((error: unknown) => {
    control.close();
    throw error;
  });

  const secret = randomBytes(SECRET_BYTES);
  const callers = new Callers();
  /** One for each handshake under way. */
  const answering = new Set<AbortController>();

  async function answer(call: string): Promise<void> {
    const attempt = new AbortController();
    const secure = (channel: SocketChannel): Promise<SocketChannel> => secureAsListener(channel, secret);
    answering.add(attempt);
    // A caller without the secret is dropped, and the invitation stands.
    await reach(open, new URL(call, relay), { signal: attempt.signal, secure }).then(
      (channel) => callers.add(channel),
      ignore,
    );
    answering.delete(attempt);
  }

  async function close(reason?: unknown): Promise<void> {
    const closing = callers.close(reason);
    control.close();
    for (const attempt of answering) attempt.abort();
    secret.fill(0);
    await closing;
  }

  async function answerAll(): Promise<never> {
    for (;;) {
      const call = await nextId(control);
      if (answering.size < MAX_CALLS_PER_ROOM) void answer(call);
    }
  }

  const url = `${new URL(room, relay).href}#${toHex(secret)}`;
  answerAll().catch(close);
  return { url, accept: () => callers.next(), close: () => close() };
}

async function nextId(control: SocketChannel): Promise<string> {
  const notice = unlessRefusal(await control.receive().catch(() => Promise.reject(refusalError('stopped'))));
  if (notice.length !== 1 + ID_BYTES || notice[0] !== NOTICE_VERSION) throw notARelay();
  return toHex(notice.subarray(1));
}

/** People know a relay by its page's address too. The result ends in a slash, so that ids can follow. */
function parseRelayAddress(address: string): URL {
  const url = typeof address === 'string' ? toUrl(address.replace(/^http/i, 'ws')) : undefined;
  if (url?.protocol !== 'ws:' && url?.protocol !== 'wss:') {
    throw new PsiError(
      'INVALID_INPUT',
      "The relay's address must be a URL, such as wss://relay.example.com.",
    );
  }
  if (url.hash !== '') {
    throw new PsiError(
      'INVALID_INPUT',
      "This is an invitation, not a relay's address. One side invites, and the other dials the invitation.",
    );
  }
  if (!url.pathname.endsWith('/')) url.pathname += '/';
  return url;
}

function notARelay(): PsiError {
  return new PsiError('PROTOCOL', 'The server does not answer as a veilset relay does. Check its address.');
}
