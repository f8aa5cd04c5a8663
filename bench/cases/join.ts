// Intersections beyond bare keys in memory: labelled records, and whole commands from file to file.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { root } from '../../ts/build/paths.ts';
import { intersection } from '../../ts/pair/index.ts';
import type { Channel, Stats } from '../../ts/runtime/index.ts';
import { check, measure } from '../harness/measure.ts';

const CLI = join(root, 'dist/node/cli.js');
const KINDS = ['email', 'phone', 'account'] as const;
const OPTIONS = {
  security: 'malicious',
  normalize: { email: 'none', phone: 'none', account: 'none' },
} as const;

type Connect = () => Promise<Channel>;
type Person = Record<(typeof KINDS)[number], string>;

const labelOf = (person: number): string => String(person).padStart(32, 'label ');

/** The receiver's person n has the sender's keys from kind n % 4 on, so a quarter match by each kind. */
function personOf(person: number, firstCommonKind = 0): Person {
  const mark = (kind: number): string => (kind < firstCommonKind ? '0' : '');
  return {
    email: `${mark(0)}user${person}@example.com`,
    phone: `+${mark(1)}${15_550_000_000 + person}`,
    account: `${mark(2)}${person}`,
  };
}

export async function sendRecords(connect: Connect, size: number): Promise<void> {
  function* entries(): Generator<{ item: Person; label: string }> {
    for (let person = 0; person < size; person++) yield { item: personOf(person), label: labelOf(person) };
  }
  await intersection.send(await connect(), entries(), OPTIONS);
}

export async function receiveRecords(connect: Connect, size: number): Promise<Stats> {
  function* records(): Generator<Person> {
    for (let person = 0; person < size; person++) yield personOf(person, person % 4);
  }
  const { matches, stats } = await intersection.receive(await connect(), records(), OPTIONS);
  const isRight = matches.every(
    ({ index, by, label }) => by === KINDS[index % 4] && label === labelOf(index),
  );
  check(isRight && matches.length === (3 * size) / 4, 'the join');
  return stats;
}

/** Builds and runs `veilset pair intersection` on the directory's two files, from the first start to the last exit. */
export async function runCommands(
  directory: string,
  flags: string[],
): Promise<{ ms: number; count: number }> {
  const out = join(directory, 'matches.csv');
  const start = (role: string, ...meeting: string[]): ChildProcessByStdio<null, null, Readable> => {
    const words = [
      'pair',
      'intersection',
      join(directory, `${role}.csv`),
      '--as',
      role,
      ...flags,
      ...meeting,
    ];
    return spawn(process.execPath, [CLI, ...words], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
  };
  const { ms } = await measure(async () => {
    const sender = start('sender', '--listen', '0');
    const [url] = await once(createInterface(sender.stderr), 'line');
    const receiver = start('receiver', '--connect', url, '--out', out);
    const exits = await Promise.all([sender, receiver].map((child) => once(child, 'exit')));
    check(
      exits.every(([status]) => status === 0),
      'the commands',
    );
  });
  return { ms, count: readFileSync(out, 'utf8').trimEnd().split('\n').length - 1 };
}
