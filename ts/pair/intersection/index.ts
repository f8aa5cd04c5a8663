import type { Match } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  defineOperation,
  eitherIsEmpty,
  type Operation,
  type Outcome,
  type PairOptions,
  type Session,
  toMatches,
} from '../session/index.ts';
import type { Membership } from './method.ts';
import { loadMethod, METHODS, NAMED_ONLY } from './methods.ts';

const matchesOf = ({ run, keys }: Session, membership: Membership): Promise<Match[]> =>
  toMatches(run, keys, (key) => membership[key] === 1);

async function* sender(session: Session): Role<Outcome<{ matches?: Match[] }>> {
  if (eitherIsEmpty(session)) return async () => (session.mutual ? { matches: [] } : {});
  const membership = yield* (await loadMethod(session.method)).send(session);
  return async () => (membership ? { matches: await matchesOf(session, membership) } : {});
}

async function* receiver(session: Session): Role<Outcome<{ matches: Match[] }>> {
  if (eitherIsEmpty(session)) return async () => ({ matches: [] });
  const found = yield* (await loadMethod(session.method)).receive(session);
  return async () => ({
    matches: await matchesOf(session, await found()),
  });
}

/** The receiver learns which of its keys the sender holds too. With `mutual`, so does the sender. */
export const intersection: Operation<PairOptions, { matches?: Match[] }, PairOptions, { matches: Match[] }> =
  /* @__PURE__ */ defineOperation(
    { name: 'intersection', methods: METHODS, namedOnly: NAMED_ONLY, allowsMutual: true },
    { keep: ({ mutual }) => ({ items: mutual === true }), role: sender },
    { keep: () => ({ items: true }), role: receiver },
  );
