// Choosing between OT extension and silent OT for a link. The OT receiver chooses and says so, since two
// releases may estimate costs differently.
import type { Run } from '../../runtime/index.ts';
import { expect, field, message, protocolError, type Role, send } from '../../wire/index.ts';
import { type Cost, quickest } from '../cost.ts';
import { OT_SETUP, softSpokenCost, softSpokenReceiver, softSpokenSender } from '../ot/index.ts';
import { extendedReceiver, extendedSender } from './extended.ts';
import { silentReceiver, silentSender } from './ferret.ts';
import {
  BASE_FIELD_BITS,
  GROUP_MESSAGE_BYTES,
  GROUP_OTS,
  INSTANCE,
  type Instance,
  ITERATION_GROUPS,
  WEAK_INSTANCE,
} from './ferret-parameters.ts';
import type { OtReceiver, OtSender } from './source.ts';

const Kind = message('ot.kind', { kind: field.u8 });

export const SILENT = 18;
/** The first release's silent OT, whose secret is too short for 128 bits of security. */
export const WEAK_SILENT = 0;
/** SoftSpokenOT's field bits. With 1, it would be no quicker than with 2, at twice the traffic. */
export const EXTENSIONS = [2, 4, 8] as const;
export const KINDS = [2, 4, 8, SILENT, WEAK_SILENT] as const;
export type OtKind = (typeof KINDS)[number];

/** What the choice of a kind depends on, besides the number of OTs. */
export interface OtLink {
  /** Mbit/s. */
  readonly bandwidth: number;
  readonly peerIsFirstRelease: boolean;
}

/** Both sides' seconds for an OT: its three pads, and moving an extension's blocks or expanding silent OT's. */
const HASH_SECONDS = 0.11e-6;
const MOVE_SECONDS = 0.11e-6;
const EXPAND_SECONDS = 0.09e-6;

const isSilent = (kind: OtKind): kind is typeof SILENT | typeof WEAK_SILENT =>
  kind === SILENT || kind === WEAK_SILENT;
const instanceOf = (kind: OtKind): Instance => (kind === WEAK_SILENT ? WEAK_INSTANCE : INSTANCE);

function costOf(kind: OtKind, count: number): Cost {
  const { baseOts, usableGroups } = instanceOf(kind);
  const extension = softSpokenCost(isSilent(kind) ? BASE_FIELD_BITS : kind);
  const extended = isSilent(kind) ? baseOts : count;
  const expanded = isSilent(kind) ? (count * ITERATION_GROUPS) / usableGroups : 0;
  // The flips take the bit an OT that an extension saves by drawing its choices.
  const silentBytes = isSilent(kind) ? (expanded / GROUP_OTS) * GROUP_MESSAGE_BYTES + count / 8 : 0;
  return {
    bytes: OT_SETUP.bytes + extended * extension.bytes + silentBytes,
    seconds:
      OT_SETUP.seconds +
      extended * (extension.seconds + MOVE_SECONDS) +
      expanded * EXPAND_SECONDS +
      count * HASH_SECONDS,
  };
}

/** The weak kind is taken only where there is no other. */
function cheapest<Kind extends OtKind>(count: number, bandwidth: number, kinds: readonly Kind[]): Kind {
  const lastResort = { bytes: 0, seconds: Infinity };
  return quickest(kinds, bandwidth, (kind) => (kind === WEAK_SILENT ? lastResort : costOf(kind, count)));
}

/** Those of the kinds that can run with this peer. Only the first release has a reason to use the weak one. */
export function kindsFor({ peerIsFirstRelease }: OtLink, kinds: readonly OtKind[] = KINDS): OtKind[] {
  return kinds.filter((kind) => kind !== (peerIsFirstRelease ? SILENT : WEAK_SILENT));
}

/** The cost of `count` OTs with the receiver's choices, setup included, by the kind that suits the link. */
export function transferCost(count: number, bandwidth: number, kinds: readonly OtKind[] = KINDS): Cost {
  return costOf(cheapest(count, bandwidth, kinds), count);
}

export async function* announceKind<Kind extends OtKind>(
  count: number,
  bandwidth: number,
  kinds: readonly Kind[],
): Role<Kind> {
  const kind = cheapest(count, bandwidth, kinds);
  yield* send(Kind, { kind });
  return kind;
}

export async function* learnKind<Kind extends OtKind>(kinds: readonly Kind[]): Role<Kind> {
  const named = (yield* expect(Kind, { exactly: 1 })).kind;
  const kind = kinds.find((allowed) => allowed === named);
  if (kind === undefined) throw protocolError('it chose a kind of oblivious transfer that was not on offer');
  return kind;
}

/** The weak kind hides the receiver's choices less well, and nothing of the sender's. So the sender serves it. */
export async function* openOtSender(run: Run, kinds: readonly OtKind[] = KINDS): Role<OtSender> {
  const kind = yield* learnKind(kinds);
  return isSilent(kind)
    ? yield* silentSender(run, instanceOf(kind))
    : extendedSender(run, yield* softSpokenSender(run, kind));
}

/** `count` is about how many OTs will be drawn. */
export async function* openOtReceiver(
  run: Run,
  count: number,
  link: OtLink,
  kinds: readonly OtKind[] = KINDS,
): Role<OtReceiver> {
  const kind = yield* announceKind(count, link.bandwidth, kindsFor(link, kinds));
  return isSilent(kind)
    ? yield* silentReceiver(run, instanceOf(kind))
    : extendedReceiver(run, yield* softSpokenReceiver(run, kind));
}
