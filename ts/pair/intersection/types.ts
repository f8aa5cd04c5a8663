import type { Channel, Item, Key, Kinds, Match, RecordMatch, Source, Stats } from '../../runtime/index.ts';
import type { PairOptions } from '../session/index.ts';

/** What the sender of an intersection may set besides PairOptions. Both values are public. */
export interface LabelOptions {
  /** Every label is padded to this many bytes, at most 4,096. Default: the longest, rounded up to a multiple of 16. */
  labelBytes?: number;
  /**
   * What the labels hold, for a receiver that writes them as columns, as the command line does. With several
   * names, each label is a JSON array of as many strings.
   */
  labelColumns?: readonly string[];
}

/** PairOptions for records: `normalize` names their kinds of key, in order of priority. */
export type RecordOptions = Omit<PairOptions, 'normalize'> & { normalize: Kinds };

/** Each side has a form for keys, and one for records with several kinds of key. */
export interface Intersection {
  /**
   * The side whose keys are looked for. An entry `{ item, label }` gives its label to the receiver's match.
   * A key that has different labels, or that several records share, is skipped and reported to `onSkip`.
   * `matches` is there only in a mutual run.
   *
   * @throws PsiError: INVALID_INPUT for a bad key, label or option; MISMATCH if the sides' settings or their
   * `security` do not fit together; LIMIT for too large a set; PROTOCOL if the peer is caught deviating;
   * CONNECTION, TIMEOUT or ABORTED.
   * @example
   * await intersection.send(channel, [{ item: 'ada@example.com', label: 'gold' }], { security: 'malicious' });
   */
  send(
    channel: Channel,
    entries: Source<Key | { item: Key; label: Item }>,
    options?: PairOptions & LabelOptions,
  ): Promise<{ matches?: Match[]; stats: Stats }>;
  /** The same for records, whose kinds of key `normalize` names. */
  send<R extends object>(
    channel: Channel,
    entries: Source<R | { item: R; label: Item }>,
    options: RecordOptions & LabelOptions,
  ): Promise<{ matches?: RecordMatch<R>[]; stats: Stats }>;
  /**
   * The side that learns the result: one match for each of its inputs that the sender holds too, in input
   * order. A record matches by the first of its keys that does. Labels and `labelColumns` are the peer's text.
   *
   * @throws PsiError, as `send` does.
   * @example
   * const { matches } = await intersection.receive(channel, [{ email: 'ada@example.com', phone: null }], {
   *   security: 'malicious',
   *   normalize: { email: 'email', phone: 'phone' },
   * });
   */
  receive(
    channel: Channel,
    keys: Source<Key>,
    options?: PairOptions,
  ): Promise<{ matches: Match[]; labelColumns?: string[]; stats: Stats }>;
  /** The same for records, whose kinds of key `normalize` names. */
  receive<R extends object>(
    channel: Channel,
    records: Source<R>,
    options: RecordOptions,
  ): Promise<{ matches: RecordMatch<R>[]; labelColumns?: string[]; stats: Stats }>;
}
