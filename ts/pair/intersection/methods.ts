import type { Method } from '../session/index.ts';
import { dh } from './dh.ts';
import { fhe } from './fhe/index.ts';
import { type JoinLayout, joinCost } from './join/index.ts';
import { kkrt } from './kkrt.ts';
import type { IntersectionMethod, Oprf } from './method.ts';
import { prty } from './prty.ts';
import { switching } from './switching.ts';
import { voprf } from './voprf.ts';

/** A method that takes labels and records, and holds against a peer that deviates. */
export interface JoinMethod extends Method<JoinLayout> {
  readonly oprf: Oprf;
}

function joinBy(oprf: Oprf): JoinMethod {
  return { oprf, security: 'malicious', maxItems: 2 ** 24, cost: (agreement) => joinCost(oprf, agreement) };
}

/** The methods of which 'auto' takes the one whose cost is least. */
export const METHODS: Readonly<Record<string, IntersectionMethod | JoinMethod>> = {
  kkrt,
  dh,
  switching,
  fhe,
  prty: /* @__PURE__ */ joinBy(prty),
  voprf: /* @__PURE__ */ joinBy(voprf),
};

/** These are never the quickest, and are kept for comparison. Each loads when it is named. */
export const NAMED_ONLY: Readonly<Record<string, () => Promise<IntersectionMethod>>> = {
  psz: async () => (await import('./psz.ts')).psz,
  gbf: async () => (await import('./gbf.ts')).gbf,
  circuit: async () => (await import('./circuit/index.ts')).circuit,
};

export const isJoinMethod = (method: IntersectionMethod | JoinMethod | undefined): method is JoinMethod =>
  method !== undefined && 'oprf' in method;

export const loadMethod = async (name: string): Promise<IntersectionMethod | JoinMethod> =>
  METHODS[name] ?? (await NAMED_ONLY[name]());
