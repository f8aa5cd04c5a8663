import { onTestFinished } from 'vitest';
import { connect } from '../../ts/index.ts';
import { concatBytes, viewOf } from '../../ts/runtime/index.ts';

export const ADDRESS = 'https://app.test/api/psi';

/** A `fetch` that hands requests to the handlers in turn, and keeps what passed. */
export function roundRobin(...handlers) {
  const log = [];
  const fetch = async (url, init) => {
    const entry = { url, init, method: init.method ?? 'GET' };
    const response = await handlers[(log.push(entry) - 1) % handlers.length](new Request(url, init));
    Object.assign(entry, { status: response.status, headers: response.headers });
    const bytes = new Uint8Array(await response.arrayBuffer());
    return new Response(Object.assign(entry, { reply: bytes }).reply, response);
  };
  return { fetch, log };
}

export async function httpClient(handlers, options = {}) {
  const { fetch, log } = roundRobin(...[handlers].flat());
  const client = await connect(ADDRESS, { fetch, cache: false, ...options });
  onTestFinished(() => client.close());
  return Object.assign(client, { log });
}

/** The messages of a body, each with its header. */
export function split(body: Uint8Array) {
  const messages = [];
  for (let at = 0; at < body.length; at += messages.at(-1).length) {
    messages.push(body.subarray(at, at + 8 + viewOf(body).getUint32(at + 4, true)));
  }
  return messages;
}

export function framed(type, value) {
  const bytes = type.encode(value);
  return concatBytes([new Uint8Array(Uint32Array.of(type.tag, bytes.length).buffer), bytes]);
}

/** A body with some fields of its first message changed. */
export function withHeader(body, type, changes) {
  const [header, ...rest] = split(body);
  return concatBytes([framed(type, { ...type.decode(header.subarray(8)), ...changes }), ...rest]);
}

export const post = (handle, body, headers = {}) =>
  handle(
    new Request(ADDRESS, {
      method: 'POST',
      body,
      duplex: 'half',
      headers: { 'content-type': 'application/vnd.veilset', ...headers },
    }),
  );
