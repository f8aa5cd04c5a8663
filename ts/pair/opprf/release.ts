// Opening the shared figures to the receiver, under the sender's terms.
//
// With a threshold, the sides compare the shared count with it, and the sender seals its shares under one
// pad of an OT. The receiver's share of the verdict chooses that pad only if the threshold is met. The
// messages are the same either way, and the sender never learns which it was.
import { compareBounds, compareValues, type Test } from '../../blocks/compare/index.ts';
import { drawChosen, type OtReceiver, type OtSender, offerChoice } from '../../blocks/random-ot/index.ts';
import { selectRows, xorBytes } from '../../blocks/rows.ts';
import { readWide, WIDE_BYTES, writeWide } from '../../blocks/wide-integers.ts';
import type { Run } from '../../runtime/index.ts';
import { expect, field, message, type Role, send } from '../../wire/index.ts';
import type { Outcome } from '../session/index.ts';
import { figureBytes, type Layout } from './layout.ts';

const Verdict = message('opprf.verdict', { share: field.bool });
const Shares = message.raw('opprf.shares');

const COMPARISON = { rows: 1, digitBits: 6 };

/** What the receiver learns. */
export interface Figures {
  /** Unless it is hidden. */
  readonly count?: number;
  readonly sums: readonly bigint[];
}

/**
 * The count is below the threshold if the two shares of their difference add up to a negative number. That
 * sum's top bit is the XOR of the shares' top bits, and of the carry out of the bits below.
 */
function splitShare({ countBytes }: Layout, share: bigint): { test: Test; top: number; low: bigint } {
  const bits = 8 * countBytes;
  const top = Number((share >> BigInt(bits - 1)) & 1n);
  return { test: { operator: 'gt', bits }, top, low: BigInt.asUintN(bits - 1, share) };
}

/** The sender's share of a hidden count is never sent. A message is never empty, so zero stands for it. */
function openedShares(layout: Layout, shares: readonly bigint[]): Uint8Array {
  // Bits beyond a figure's width are not masked by any pad.
  const opened = figureBytes(layout).map((bytes, figure) => BigInt.asUintN(8 * bytes, shares[figure]));
  if (layout.hideCount && layout.countBytes > 0) opened[0] = 0n;
  return writeWide(opened);
}

export async function* sendRelease(run: Run, ots: OtSender, layout: Layout, shares: readonly bigint[]): Role {
  const opened = run.secret(openedShares(layout, shares));
  if (layout.minCount === 0) return yield* send(Shares, opened);

  const { test, top, low } = splitShare(layout, shares[0] - BigInt(layout.minCount));
  const values = run.secret(BigInt64Array.of(low));
  const [carry] = yield* compareValues(run, ots, [{ ...test, values }], COMPARISON);
  const below = run.secret(Uint8Array.of(top ^ (carry[0] & 1)));
  const { zero, one } = yield* offerChoice(run, ots, 1, opened.length);
  const pad = run.secret(await selectRows(run, below, zero, one, opened.length));
  yield* send(Verdict, { share: below[0] === 1 });
  yield* send(Shares, await xorBytes(run, opened, pad));
}

function figuresOf(layout: Layout, own: readonly bigint[], theirs: Uint8Array): Figures {
  const widths = figureBytes(layout);
  const figures = readWide(theirs).map((share, at) => BigInt.asIntN(8 * widths[at], share + own[at]));
  const sums = figures.slice(layout.countBytes > 0 ? 1 : 0);
  return layout.hideCount ? { sums } : { count: Number(figures[0]), sums };
}

/** Gives undefined below the threshold. */
export async function* receiveRelease(
  run: Run,
  ots: OtReceiver,
  layout: Layout,
  shares: readonly bigint[],
): Role<Outcome<Figures | undefined>> {
  const exactly = WIDE_BYTES * shares.length;
  if (layout.minCount === 0) {
    const opened = yield* expect(Shares, { exactly });
    return async () => figuresOf(layout, shares, opened);
  }

  const { test, top, low } = splitShare(layout, shares[0]);
  const bound = BigInt.asUintN(test.bits - 1, ~low);
  const [carry] = yield* compareBounds(run, ots, [{ ...test, bound }], COMPARISON);
  const below = run.secret(Uint8Array.of(top ^ (carry[0] & 1)));
  const pad = yield* drawChosen(run, ots, 1, exactly, below);
  const { share } = yield* expect(Verdict, { exactly: 1 });
  const sealed = yield* expect(Shares, { exactly });
  return async () =>
    Number(share) === below[0] ? figuresOf(layout, shares, await xorBytes(run, sealed, pad)) : undefined;
}
