// The two parties of an intersection, each in a process of its own. Half of the smaller set is common.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { intersection, type PairOptions } from '../../ts/pair/index.ts';
import type { Channel, Stats } from '../../ts/runtime/index.ts';
import { csvLine } from '../../ts/table/index.ts';
import { addresses, check, format } from '../harness/measure.ts';
import { acrossProcesses } from '../harness/processes.ts';
import { type LinkShape, shaped } from '../harness/shaped.ts';
import type { Row } from '../harness/suite.ts';

export interface Sizes {
  sender: number;
  receiver: number;
}

export interface Trial extends Sizes {
  options: PairOptions;
  link?: LinkShape;
}

export interface Outcome {
  method: string;
  ms: number;
  bytes: number;
}

type Memory = [sender: number, receiver: number];
type Connect = () => Promise<Channel>;

export const LINKS = {
  loopback: { name: 'loopback', bandwidth: 10_000, link: undefined },
  broadband: { name: '100 Mbit/s', bandwidth: 100, link: { mbit: 100, roundTripMs: 40 } },
  slow: { name: '10 Mbit/s', bandwidth: 10, link: { mbit: 10, roundTripMs: 40 } },
} as const;

/** Starts the threads, and lets the engine optimize a method's kernels. */
export const warmUp = (method: string): Trial => ({ sender: 64, receiver: 64, options: { method } });

export function memoryRow(name: string, memory: Memory, most: number): Row {
  return {
    name,
    measured: `sender ${format.bytes(memory[0])}, receiver ${format.bytes(memory[1])}`,
    target: `at most ${format.bytes(most)} a side`,
    met: Math.max(...memory) <= most,
  };
}

export const commonCount = ({ sender, receiver }: Sizes): number =>
  Math.floor(Math.min(sender, receiver) / 2);
export const senderKeys = (sizes: Sizes): Iterable<string> => addresses(sizes.sender);
export const receiverKeys = (sizes: Sizes): Iterable<string> =>
  addresses(sizes.receiver, sizes.sender - commonCount(sizes));

const outcomeOf = ({ method, ms, bytesSent, bytesReceived }: Stats): Outcome => ({
  method,
  ms,
  bytes: bytesSent + bytesReceived,
});

/** A shaped end still holds its last frames when its run is over, so wait until they have left. */
async function over<T>(channel: Channel, { link }: Trial, run: (channel: Channel) => Promise<T>): Promise<T> {
  if (!link) return run(channel);
  const result = await run(shaped(channel, link));
  await sleep(2 * link.roundTripMs);
  return result;
}

export async function sendTrials(connect: Connect, trials: Trial[]): Promise<void> {
  const channel = await connect();
  for (const trial of trials) {
    await over(channel, trial, (line) => intersection.send(line, senderKeys(trial), trial.options));
  }
}

export async function receiveTrials(connect: Connect, trials: Trial[]): Promise<Outcome[]> {
  const channel = await connect();
  const outcomes: Outcome[] = [];
  for (const trial of trials) {
    const { matches, stats } = await over(channel, trial, (line) =>
      intersection.receive(line, receiverKeys(trial), trial.options),
    );
    check(
      matches.length === commonCount(trial) && matches.every(({ index }, at) => index === at),
      stats.method,
    );
    outcomes.push(outcomeOf(stats));
  }
  return outcomes;
}

/** Runs the trials one after another, and gives the receiver's figures and each side's peak of memory. */
export async function runTrials(trials: Trial[]): Promise<{ outcomes: Outcome[]; memory: Memory }> {
  const [sender, receiver] = await acrossProcesses(import.meta.url, sendTrials, receiveTrials, trials);
  return { outcomes: receiver.result, memory: [sender.peakRssBytes, receiver.peakRssBytes] };
}

async function writeColumn(path: string, keys: Iterable<string>): Promise<void> {
  function* pieces(): Generator<string> {
    let piece = csvLine(['email']);
    for (const key of keys) {
      piece += csvLine([key]);
      if (piece.length < 1 << 16) continue;
      yield piece;
      piece = '';
    }
    yield piece;
  }
  await pipeline(pieces, createWriteStream(path));
}

export async function writeFiles(directory: string, sizes: Sizes): Promise<void> {
  await writeColumn(join(directory, 'sender.csv'), senderKeys(sizes));
  await writeColumn(join(directory, 'receiver.csv'), receiverKeys(sizes));
}
