// A message of one byte ends an invitation's channel, and says why. A sealed message is never that short.
// The byte is not authenticated, so it only ever chooses among errors.
import { PsiError } from '../runtime/index.ts';

/** A listener sends the first two, and a relay the others. */
export const REFUSAL = { secret: 0, version: 1, gone: 2, expired: 3, full: 4, bytes: 5, stopped: 6 } as const;

export type Refusal = keyof typeof REFUSAL;

const EXPLANATIONS: Record<Refusal, [PsiError['code'], string]> = {
  secret: [
    'UNAUTHORIZED',
    'The two sides hold different secrets. Ask for the invitation again, and copy all of it.',
  ],
  version: ['MISMATCH', 'The two sides encrypt differently. Update veilset on both.'],
  gone: [
    'UNAUTHORIZED',
    'Nobody waits behind this invitation: it is used, withdrawn, expired or mistyped. Ask for a new one.',
  ],
  expired: ['TIMEOUT', 'The relay has waited as long as it may. Make a new invitation.'],
  full: ['LIMIT', 'The relay is full, or has too many connections from this address. Try again later.'],
  bytes: [
    'LIMIT',
    'The relay has carried as much as it allows this room or address. Use smaller sets, or ask its operator.',
  ],
  stopped: ['CONNECTION', 'The relay has stopped. Make a new invitation once it is back.'],
};

export const refusalMessage = (reason: Refusal): Uint8Array => Uint8Array.of(REFUSAL[reason]);

export const refusalError = (reason: Refusal): PsiError => new PsiError(...EXPLANATIONS[reason]);

/** Passes a message on, unless it is a refusal. A reason of a later release counts as a wrong secret. */
export function unlessRefusal(message: Uint8Array): Uint8Array {
  if (message.length !== 1) return message;
  const reasons = Object.keys(REFUSAL) as Refusal[];
  throw refusalError(reasons.find((reason) => REFUSAL[reason] === message[0]) ?? 'secret');
}
