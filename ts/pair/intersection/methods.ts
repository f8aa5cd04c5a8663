import { dh } from './dh.ts';
import { fhe } from './fhe/index.ts';
import { kkrt } from './kkrt.ts';
import type { IntersectionMethod } from './method.ts';
import { switching } from './switching.ts';

/** The methods of which 'auto' takes the one whose cost is least. */
export const METHODS: Readonly<Record<string, IntersectionMethod>> = { kkrt, dh, switching, fhe };

/** These are never the quickest, and are kept for comparison. Each loads when it is named. */
export const NAMED_ONLY: Readonly<Record<string, () => Promise<IntersectionMethod>>> = {
  psz: async () => (await import('./psz.ts')).psz,
  gbf: async () => (await import('./gbf.ts')).gbf,
  circuit: async () => (await import('./circuit/index.ts')).circuit,
};

export const loadMethod = async (name: string): Promise<IntersectionMethod> =>
  METHODS[name] ?? (await NAMED_ONLY[name]());
