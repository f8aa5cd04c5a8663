// The registry of OPRF suites. No other code tests a suite's name.
import type { SuiteName } from '../types.ts';
import { ristretto255 } from './ristretto255.ts';
import { FOURQ_PREFIX, type Suite } from './suite.ts';

export type { BlindedItems, Blinding, Suite } from './suite.ts';

/** The option `reveal: 'count'` stands for this suite, which the option `suite` cannot name. */
export const COUNTING_SUITE = 'ristretto255-count';

export type AnySuiteName = SuiteName | typeof COUNTING_SUITE;

interface Entry {
  /** Starts each of the suite's public keys, so that a pinned key fixes the suite. */
  readonly keyPrefix: string;
  /** Its replies are shuffled, so a query tells how many items match and not which. It has no proofs. */
  readonly countsOnly?: true;
  load(): Promise<Suite>;
}

export const SUITES: Readonly<Record<AnySuiteName, Entry>> = {
  ristretto255: { keyPrefix: '', load: async () => ristretto255 },
  fourq: { keyPrefix: FOURQ_PREFIX, load: async () => (await import('./fourq.ts')).fourq },
  [COUNTING_SUITE]: {
    keyPrefix: '',
    countsOnly: true,
    load: async () => (await import('./counting.ts')).counting,
  },
};

export const DEFAULT_SUITE: SuiteName = 'ristretto255';
/** What the option `suite` takes. */
export const SUITE_NAMES = /* @__PURE__ */ Object.keys(SUITES).filter(
  (name) => !countsOnly({ suite: name as AnySuiteName }),
) as SuiteName[];

export function isSuite(name: unknown): name is AnySuiteName {
  return typeof name === 'string' && Object.hasOwn(SUITES, name);
}

export function countsOnly({ suite = 'ristretto255' }: { suite?: AnySuiteName }): boolean {
  return SUITES[suite].countsOnly === true;
}

export function isPublicKeyOf(suite: AnySuiteName, text: string): boolean {
  const { keyPrefix } = SUITES[suite];
  return text.startsWith(keyPrefix) && /^[0-9a-f]{64}$/.test(text.slice(keyPrefix.length));
}
