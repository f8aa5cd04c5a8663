// What a run costs, and the digit length that suits its link.

import { binCount } from '../../blocks/bins/index.ts';
import { comparisonCost, DIGIT_BITS, type Layout, planeBytes } from '../../blocks/compare/index.ts';
import { type Cost, quickest } from '../../blocks/cost.ts';
import {
  EXTENSIONS,
  KINDS,
  type OtKind,
  SILENT,
  transferCost,
  WEAK_SILENT,
} from '../../blocks/random-ot/index.ts';
import { kkrt } from '../intersection/kkrt.ts';
import type { Agreement, Method } from '../session/index.ts';
import type { Agreed } from './terms.ts';

/** The kinds of OT that a method allows for comparing, and for masking where that needs a source of its own. */
export function otKinds(method: string): { comparing: readonly OtKind[]; masking: readonly OtKind[] } {
  if (method === 'silent') return { comparing: [SILENT, WEAK_SILENT], masking: KINDS };
  return { comparing: EXTENSIONS, masking: EXTENSIONS };
}

/** A sender's values are compared row by row, and a receiver's bin by bin. */
export function rowCount({ agreed, senderSize, receiverSize }: Agreement<Agreed>): number {
  return agreed.valuesReceive ? binCount(receiverSize) : senderSize;
}

/** The OTs that the side with `where` receives: to compare, two for each gate, and to mask if it learns the result. */
export function otCount({ clauses, valuesReceive }: Agreed, layout: Layout): number {
  const tests = clauses.flat();
  const gates = 8 * planeBytes(layout.rows) * (tests.length - 1);
  return comparisonCost(tests, layout).ots + 2 * gates + (valuesReceive ? 0 : layout.rows);
}

function costOf(method: string, plan: Agreement<Agreed>, digitBits: number): Cost {
  const { agreed, bandwidth } = plan;
  const layout = { rows: rowCount(plan), digitBits };
  const tests = agreed.clauses.flat();
  const { comparing, masking } = otKinds(method);
  const parts = [
    kkrt.cost({ ...plan, agreed: undefined }),
    comparisonCost(tests, layout),
    { bytes: 4 * planeBytes(layout.rows) * (tests.length - 1), seconds: 0 },
    transferCost(otCount(agreed, layout), bandwidth, comparing),
    ...(agreed.valuesReceive ? [transferCost(layout.rows, bandwidth, masking)] : []),
  ];
  return parts.reduce((total, { bytes, seconds }) => ({
    bytes: total.bytes + bytes,
    seconds: total.seconds + seconds,
  }));
}

export function bestDigitBits(method: string, plan: Agreement<Agreed>): number {
  return quickest(DIGIT_BITS, plan.bandwidth, (digitBits) => costOf(method, plan, digitBits));
}

const methodNamed = (name: string): Method<Agreed> => ({
  maxItems: 2 ** 24,
  cost(plan): Cost {
    const cost = costOf(name, plan, bestDigitBits(name, plan));
    // The first release's silent OT is weak, so with such a peer it is taken only where a side names it.
    return name === 'silent' && plan.peerIsFirstRelease ? { ...cost, bytes: Infinity } : cost;
  },
});

export const METHODS: Record<string, Method<Agreed>> = {
  ot: /* @__PURE__ */ methodNamed('ot'),
  silent: /* @__PURE__ */ methodNamed('silent'),
};
