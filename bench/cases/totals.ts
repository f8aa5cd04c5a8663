// The two parties of a count or of totals, each in a process of its own. Half of the records are common.
import { setTimeout as sleep } from 'node:timers/promises';
import { cardinality, totals } from '../../ts/pair/index.ts';
import type { Channel, Stats } from '../../ts/runtime/index.ts';
import { addresses, check } from '../harness/measure.ts';
import { acrossProcesses } from '../harness/processes.ts';
import { shaped } from '../harness/shaped.ts';
import { LINKS } from './intersection.ts';

export interface Trial {
  readonly size: number;
  readonly link: keyof typeof LINKS;
  /** With a method, the operation is `cardinality`, and otherwise `totals`. */
  readonly method?: string;
  /** Columns of 64-bit values. */
  readonly columns?: number;
  readonly withKinds?: boolean;
}

export interface Outcome {
  readonly method: string;
  readonly ms: number;
  readonly bytes: number;
  /** The larger side's peak. */
  readonly memory: number;
}

type Connect = () => Promise<Channel>;

const KINDS = { first: 'none', second: 'none', third: 'none' } as const;
const VALUE = -3n;

/** A common record shares one, two or all three of its keys. */
function* records(count: number, first: number, side: string): Generator<object> {
  for (let number = first; number < first + count; number++) {
    const key = (kind: number): string => `${((number % 7) + 1) & (1 << kind) ? 'both' : side}${number}`;
    yield { first: key(0), second: key(1), third: key(2) };
  }
}

/** A shaped end still holds its last frames when its run is over, so wait until they have left. */
async function over<T>(connect: Connect, trial: Trial, run: (channel: Channel) => Promise<T>): Promise<T> {
  const { link } = LINKS[trial.link];
  const channel = await connect();
  const result = await run(link ? shaped(channel, link) : channel);
  await sleep(2 * (link?.roundTripMs ?? 0));
  return result;
}

export async function sendTotals(connect: Connect, trial: Trial): Promise<void> {
  const { size, method, columns = 0, withKinds } = trial;
  const { bandwidth } = LINKS[trial.link];
  const column = new BigInt64Array(columns > 0 ? size : 0).fill(VALUE);
  const values = Object.fromEntries(Array.from({ length: columns }, (_, number) => [`c${number}`, column]));
  await over(connect, trial, (channel): Promise<unknown> => {
    if (method) return cardinality.send(channel, addresses(size), { method, bandwidth });
    if (withKinds)
      return totals.send(channel, records(size, 0, 'sent'), { values, bandwidth, normalize: KINDS });
    return totals.send(channel, addresses(size), { values, bandwidth });
  });
}

export async function receiveTotals(connect: Connect, trial: Trial): Promise<Stats> {
  const { size, method, withKinds } = trial;
  const { bandwidth } = LINKS[trial.link];
  type Result = { count?: number; sums?: Record<string, bigint>; stats: Stats };
  const { count, sums, stats } = await over(connect, trial, (channel): Promise<Result> => {
    if (withKinds)
      return totals.receive(channel, records(size, size / 2, 'held'), { bandwidth, normalize: KINDS });
    return (method ? cardinality : totals).receive(channel, addresses(size, size / 2), { bandwidth });
  });
  const expected = VALUE * BigInt(size / 2);
  check(count === size / 2 && Object.values(sums ?? {}).every((sum) => sum === expected), stats.method);
  return stats;
}

export async function runTrial(trial: Trial): Promise<Outcome> {
  const [sender, receiver] = await acrossProcesses(import.meta.url, sendTotals, receiveTotals, trial);
  const { method, ms, bytesSent, bytesReceived } = receiver.result;
  const memory = Math.max(sender.peakRssBytes, receiver.peakRssBytes);
  return { method, ms, bytes: bytesSent + bytesReceived, memory };
}
