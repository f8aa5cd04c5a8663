// An expanded query takes up to 27 MB, so only so many are held at once, for all tables together.
import { type Deferred, deferred, handled, onAbort } from '../../runtime/index.ts';

/** More would also make even the least call of the scan too long. */
export const MAX_EXPANDED = 32;

let expandedCount = 0;
const line = new Set<Deferred<void>>();

const aborts = new WeakMap<AbortSignal, Promise<never>>();

/** One listener serves all the queries of a request, since Node warns of more than ten. */
function abortOf(signal: AbortSignal): Promise<never> {
  if (!aborts.has(signal)) aborts.set(signal, handled(new Promise((_, reject) => onAbort(signal, reject))));
  return aborts.get(signal)!;
}

/** Runs `work`, which expands one query, once there is room for that. An abort rejects at once. */
export async function inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const turn = deferred();
  if (expandedCount < MAX_EXPANDED) {
    expandedCount++;
    turn.resolve();
  } else line.add(turn);
  try {
    await Promise.race([turn.promise, abortOf(signal)]);
    return await Promise.race([work(), abortOf(signal)]);
  } finally {
    // One that has left the line had a place, which goes to the next.
    if (!line.delete(turn)) {
      const [next] = line;
      if (line.delete(next)) next.resolve();
      else expandedCount--;
    }
  }
}
