import { MAX_LABEL_BYTES, paddedLabelBytes } from '../../blocks/keys/index.ts';
import type { Match } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  defineOperation,
  eitherIsEmpty,
  itemOf,
  type KeySet,
  kindSizes,
  known,
  type OperationSpec,
  type Outcome,
  type PairOptions,
  type Session,
  toMatches,
} from '../session/index.ts';
import {
  agreeOnLayout,
  type FoundByKind,
  type JoinAnnouncement,
  type JoinLayout,
  LABEL_OPTIONS,
  receiveJoin,
  sendJoin,
} from './join/index.ts';
import { isJoinMethod, loadMethod, METHODS, NAMED_ONLY } from './methods.ts';
import type { Intersection, LabelOptions } from './types.ts';

export type { Intersection, LabelOptions, RecordOptions } from './types.ts';

const SPEC: OperationSpec<JoinLayout> = {
  name: 'intersection',
  methods: METHODS,
  namedOnly: NAMED_ONLY,
  allowsMutual: true,
  allowsKinds: true,
  agree: agreeOnLayout,
  lacking(method, { agreed }) {
    if (isJoinMethod(METHODS[method])) return undefined;
    if (agreed.hasRecords) return 'kinds of key';
    return agreed.sealedBytes > 0 ? 'labels' : undefined;
  },
};

function announcementOf(keys: KeySet, options: PairOptions & LabelOptions): JoinAnnouncement | null {
  const { labelColumns, labelBytes = paddedLabelBytes(keys.labels?.longest ?? -1) } = options;
  const announcement = {
    ...(keys.index.kinds && { kinds: kindSizes(keys) }),
    ...(labelBytes > 0 && { labelBytes }),
    ...(labelColumns && { labelColumns }),
  };
  return Object.keys(announcement).length > 0 ? announcement : null;
}

async function matchesOf({ run, keys }: Session, found: FoundByKind): Promise<Match[]> {
  const isFound = (number: number, kind = 0): boolean => found[kind]?.membership[number] === 1;
  if (!keys.index.kinds && !found[0]?.labels) return toMatches(run, keys, isFound);
  const matches: Match[] = [];
  await keys.index.forEachMatch(run, isFound, (index, number, by, kind) => {
    const match: Match & { by?: string } = { index, item: keys.items.at(index) };
    const label = found[kind]?.labels?.[number];
    if (by !== undefined) match.by = by;
    if (label !== undefined) match.label = label;
    matches.push(match);
  });
  return matches;
}

async function* findAsSender(session: Session<JoinLayout>): Role<FoundByKind> {
  if (eitherIsEmpty(session)) return [];
  const method = await loadMethod(session.method);
  if (isJoinMethod(method)) return yield* sendJoin(session, method.oprf);
  const membership = yield* method.send(session);
  return [membership && { membership }];
}

async function* findAsReceiver(session: Session<JoinLayout>): Role<Outcome<FoundByKind>> {
  if (eitherIsEmpty(session)) return known([]);
  const method = await loadMethod(session.method);
  if (isJoinMethod(method)) return yield* receiveJoin(session, method.oprf);
  const membership = yield* method.receive(session);
  return async () => [{ membership: await membership() }];
}

async function* sender(session: Session<JoinLayout>): Role<Outcome<{ matches?: Match[] }>> {
  const found = yield* findAsSender(session);
  if (!session.mutual) return known({});
  return async () => {
    const matches = await matchesOf(session, found);
    for (const match of matches) match.item = itemOf(match.item);
    return { matches };
  };
}

async function* receiver(session: Session<JoinLayout>): Role<Outcome<{ matches: Match[] }>> {
  const found = yield* findAsReceiver(session);
  const { labelColumns } = session.agreed;
  return async () => ({
    matches: await matchesOf(session, await found()),
    ...(labelColumns && { labelColumns }),
  });
}

/**
 * The receiver learns which of its keys or records the sender holds too, and their labels. With `mutual`,
 * the sender learns its own matches. It is the one operation that can hold against a peer that deviates.
 */
export const intersection = /* @__PURE__ */ defineOperation(
  SPEC,
  {
    options: LABEL_OPTIONS,
    keep: ({ mutual, labelBytes = MAX_LABEL_BYTES }: PairOptions & LabelOptions) => ({
      items: mutual === true,
      labelsUpTo: labelBytes,
      unsharedKeys: true,
    }),
    prepare: announcementOf,
    announce: (announcement) => announcement,
    role: sender,
  },
  {
    keep: () => ({ items: true }),
    prepare: announcementOf,
    announce: (announcement) => announcement,
    role: receiver,
  },
) as Intersection;
