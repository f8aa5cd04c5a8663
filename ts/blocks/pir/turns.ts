// An expanded query takes up to 27 MB, so only so many are held at once, for all tables together.
import { type Deferred, deferred, handled, onAbort, type Run } from '../../runtime/index.ts';

/** More would also make even the least call of the scan too long. */
export const MAX_EXPANDED = 32;

let expandedCount = 0;
/** Waiting queries, by owner. The first owner's first query is next. */
const lines = new Map<unknown, Set<Deferred<void>>>();

export type Asker = Pick<Run, 'signal' | 'owner'>;

const aborts = new WeakMap<AbortSignal, Promise<never>>();

/** One listener serves all the queries of a request, since Node warns of more than ten. */
function abortOf(signal: AbortSignal): Promise<never> {
  if (!aborts.has(signal)) aborts.set(signal, handled(new Promise((_, reject) => onAbort(signal, reject))));
  return aborts.get(signal)!;
}

/** Says whether the query was still waiting. */
function leaveLine(owner: unknown, turn: Deferred<void>): boolean {
  const line = lines.get(owner);
  if (!line?.delete(turn)) return false;
  if (line.size === 0) lines.delete(owner);
  return true;
}

/** A free place goes to the first owner, which then moves to the back. So a busy one cannot hold up the rest. */
function freePlace(): void {
  const [first] = lines;
  if (!first) return void expandedCount--;
  const [owner, line] = first;
  const [next] = line;
  leaveLine(owner, next);
  if (lines.delete(owner)) lines.set(owner, line);
  next.resolve();
}

/** Runs `work`, which expands one query, once there is room for that. An abort rejects at once. */
export async function inTurn<T>({ signal, owner }: Asker, work: () => Promise<T>): Promise<T> {
  const turn = deferred();
  if (expandedCount < MAX_EXPANDED) {
    expandedCount++;
    turn.resolve();
  } else lines.set(owner, (lines.get(owner) ?? new Set<Deferred<void>>()).add(turn));
  try {
    await Promise.race([turn.promise, abortOf(signal)]);
    return await Promise.race([work(), abortOf(signal)]);
  } finally {
    if (!leaveLine(owner, turn)) freePlace();
  }
}
