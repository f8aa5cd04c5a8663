// A count and sums under the sender's terms of release. ../opprf has the protocol.
import type { Channel, Key, Kinds, Source, Stats } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { costOf, loadRoles, MAX_KEYS, OPPRF } from '../opprf/index.ts';
import {
  DIGEST_BYTES,
  decimalsOf,
  defineOperation,
  known,
  type NoiseTerms,
  type OperationSpec,
  type Outcome,
  type Session,
} from '../session/index.ts';
import { paddedDigests, prepareSender, type SenderSide } from './input.ts';
import {
  checkAnnouncedSize,
  checkSenderOptions,
  RECEIVER_OPTIONS,
  SENDER_OPTIONS,
  type TotalsOptions,
  type TotalsReceiveOptions,
} from './options.ts';
import {
  type Agreed,
  agree,
  byColumn,
  describeNoise,
  describeRelease,
  layoutOf,
  senderTerms,
} from './terms.ts';

export type { TotalsOptions, TotalsReceiveOptions } from './options.ts';

/** Nothing is released below the sender's `minCount`. */
export type TotalsResult =
  | { released: false }
  | {
      released: true;
      /** The sender's records that match, unless it hides the count. With noise, it may be negative. */
      count?: number;
      /** In each column's smallest unit. */
      sums: Record<string, bigint>;
      decimals: Record<string, number>;
      noise?: NoiseTerms;
    };

/** One side's call: on bare keys, or on records where `normalize` names their kinds of key. */
interface TotalsCall<Options, Result> {
  (channel: Channel, keys: Source<Key>, options?: Options): Promise<Result & { stats: Stats }>;
  (
    channel: Channel,
    records: Source<object>,
    options: Omit<Options, 'normalize'> & { normalize: Kinds },
  ): Promise<Result & { stats: Stats }>;
}

interface Totals {
  send: TotalsCall<TotalsOptions, object>;
  receive: TotalsCall<TotalsReceiveOptions, TotalsResult>;
}

const SPEC: OperationSpec<Agreed> = {
  name: 'totals',
  methods: {
    [OPPRF]: { maxItems: MAX_KEYS, cost: ({ agreed, bandwidth }) => costOf(layoutOf(agreed), bandwidth) },
  },
  allowsKinds: true,
  agree,
  describe: describeRelease,
};

const sizesOf = (digests: readonly Uint8Array[]): number[] =>
  digests.map(({ length }) => length / DIGEST_BYTES);
const sizeOf = (digests: readonly Uint8Array[]): number =>
  sizesOf(digests).reduce((total, size) => total + size);

async function* sender(session: Session<Agreed>, input: SenderSide): Role<Outcome<object>> {
  yield* (await loadRoles()).sender(session, layoutOf(session.agreed), input);
  return known({});
}

async function* receiver(session: Session<Agreed>, digests: Uint8Array[]): Role<Outcome<TotalsResult>> {
  const { agreed } = session;
  const open = yield* (await loadRoles()).receiver(session, layoutOf(agreed), digests);
  return async () => {
    const figures = await open();
    if (!figures) return { released: false };
    const noise = describeNoise(agreed);
    const sums = byColumn(agreed.columns, figures.sums);
    return {
      released: true,
      ...figures,
      sums,
      decimals: decimalsOf(agreed.columns),
      ...(noise && { noise }),
    };
  };
}

function defineTotals(): Totals {
  return defineOperation(
    SPEC,
    {
      options: SENDER_OPTIONS,
      check: checkSenderOptions,
      keep: () => ({ unsharedKeys: true }),
      prepare: prepareSender,
      size: ({ digests }) => sizeOf(digests),
      announce: ({ release, digests }) => senderTerms(release, sizesOf(digests)),
      role: sender,
    },
    {
      options: RECEIVER_OPTIONS,
      check: checkAnnouncedSize,
      prepare: paddedDigests,
      size: sizeOf,
      announce: sizesOf,
      role: receiver,
    },
  ) as Totals;
}

/**
 * The receiver learns how many of the sender's records match on any key, each counted once, and the sums of
 * their values. The sender sets the terms of release, which are public, and learns nothing. Neither `noise`
 * nor `minCount` stops a peer that deviates from the protocol.
 *
 * @example
 * // One side:
 * const noise = { epsilon: 1, clamp: { spend: [0, 500] } };
 * await totals.send(channel, emails, { values: { spend }, noise, announcedSize: 100_000, minCount: 100 });
 * // The other:
 * const result = await totals.receive(channel, audience);
 * if (result.released) console.log(result.count, result.sums.spend);
 *
 * @throws {PsiError} INVALID_INPUT for bad values or terms: a bad ε, a column without a clamp, or `noise`
 * without `announcedSize`. LIMIT for more records than `announcedSize`, or more than 2^24 keys. MISMATCH for
 * `security: 'malicious'`, and where the two sides' operations or normalizers differ.
 */
export const totals: Totals = /* @__PURE__ */ defineTotals();
