import type { IncomingMessage } from 'node:http';
import { type Origins, originRule } from '../lookup/internal.ts';

export type { Origins };

/** Decides which pages may open a WebSocket. A caller that sends no Origin is not a page, and passes. */
export function originCheck(origins: Origins | undefined): (request: IncomingMessage) => boolean {
  const allows = originRule(origins);
  return ({ headers }) => {
    // ws also speaks version 8 of the protocol, whose pages use the second name.
    const origin = headers.origin ?? headers['sec-websocket-origin'];
    return origin === undefined || allows(String(origin), headers.host);
  };
}
