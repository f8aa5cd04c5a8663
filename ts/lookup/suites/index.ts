// The registry of OPRF suites. No other code tests a suite's name.
import type { SuiteName } from '../types.ts';
import { ristretto255 } from './ristretto255.ts';
import { FOURQ_PREFIX, type Suite } from './suite.ts';

export type { BlindedItems, Blinding, Suite } from './suite.ts';

/** `keyPrefix` starts each of the suite's public keys, so that a pinned key fixes the suite. */
export const SUITES: Readonly<Record<SuiteName, { keyPrefix: string; load(): Promise<Suite> }>> = {
  ristretto255: { keyPrefix: '', load: async () => ristretto255 },
  fourq: { keyPrefix: FOURQ_PREFIX, load: async () => (await import('./fourq.ts')).fourq },
};

export const DEFAULT_SUITE: SuiteName = 'ristretto255';
export const SUITE_NAMES = /* @__PURE__ */ Object.keys(SUITES) as SuiteName[];

export function isSuite(name: unknown): name is SuiteName {
  return SUITE_NAMES.includes(name as SuiteName);
}

export function isPublicKeyOf(suite: SuiteName, text: string): boolean {
  const { keyPrefix } = SUITES[suite];
  return text.startsWith(keyPrefix) && /^[0-9a-f]{64}$/.test(text.slice(keyPrefix.length));
}
