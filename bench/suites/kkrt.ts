import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { firstReleaseFolder } from '../../test/release/first-release.ts';
import { root } from '../../ts/build/paths.ts';
import { commonCount, memoryRow, runTrials, writeFiles } from '../cases/intersection.ts';
import { runCommands } from '../cases/pair-commands.ts';
import { installSecretFlow, runSecretFlow, SPU_VERSION } from '../cases/secretflow.ts';
import { check, format } from '../harness/measure.ts';
import { psiJsRates } from '../harness/psi-js.ts';
import type { Context, Suite } from '../harness/suite.ts';

const ROUNDS = 2;
const PEERS = [
  ['KKRT', 4],
  ['RR22', 1],
] as const;

async function quickest<T extends { ms: number }>(round: () => Promise<T>): Promise<T> {
  const results: T[] = [];
  while (results.length < ROUNDS) results.push(await round());
  return results.reduce((best, next) => (next.ms < best.ms ? next : best));
}

async function compareFiles({ report }: Context, size: number, directory: string): Promise<void> {
  const sizes = { sender: size, receiver: size };
  await writeFiles(directory, sizes);
  const own = await quickest(() => runCommands(root, directory));
  check(own.count === commonCount(sizes), 'kkrt from files');
  report({ name: 'CSV to CSV', measured: format.time(own.ms) });
  report(memoryRow('CSV to CSV, peak memory', own.memory, 600e6));

  const first = await quickest(() => runCommands(firstReleaseFolder(), directory));
  check(first.count === own.count, 'the first release');
  report({
    name: 'CSV to CSV, beside the first release',
    measured: `${format.ratio(first.ms / own.ms)} as fast (it takes ${format.time(first.ms)})`,
  });

  if (!installSecretFlow()) {
    report({
      name: 'SecretFlow',
      measured: `not measured: needs Python 3.10 or 3.11, and spu ${SPU_VERSION}`,
    });
    return;
  }
  for (const [protocol, goal] of PEERS) {
    const peer = await quickest(() => runSecretFlow(protocol, directory));
    check(peer.count === own.count, `SecretFlow's ${protocol}`);
    report({
      name: `CSV to CSV, beside SecretFlow's ${protocol}`,
      measured: `${format.ratio(peer.ms / own.ms)} as fast (it takes ${format.time(peer.ms)})`,
      target: `at least ${format.ratio(goal)}`,
      met: peer.ms >= goal * own.ms,
    });
  }
}

export const suite: Suite = {
  title: 'Intersection of 2^20 × 2^20 keys by `kkrt`',
  method: `Two new processes share the machine, over an invitation's encrypted WebSocket on loopback. Keys are e-mail addresses, and half are common. Each time is the better of ${ROUNDS} runs. With a generator it is the receiver's, from connection to result. CSV to CSV is the two whole \`veilset pair\` commands, from the start of the first process to the end of both. SecretFlow (\`spu\` ${SPU_VERSION}, native) reads the same files in two processes, without encryption and without sorting its output, and its time leaves out starting Python and connecting. psi.js is timed on 1,024 items a side, and compared per item.`,

  async run(context) {
    const { quick, report } = context;
    const size = quick ? 2 ** 12 : 2 ** 20;
    const { ms, bytes, memory } = await quickest(async () => {
      const { outcomes, memory } = await runTrials([
        { sender: size, receiver: size, options: { method: 'kkrt' } },
      ]);
      return { ...outcomes[0], memory };
    });
    report({
      name: 'Keys from a generator',
      measured: `${format.time(ms)}, ${format.time(ms / size)} a key`,
    });
    report({ name: 'Traffic', measured: format.bytes(bytes), target: 'at most 115 MB', met: bytes <= 115e6 });
    report(memoryRow('Peak memory', memory, 600e6));

    const { prepare, online } = await psiJsRates(quick ? 64 : 1024);
    const ratio = (prepare + online) / (ms / size);
    report({
      name: 'Per key, beside psi.js',
      measured: `${format.ratio(ratio)} as fast (it takes ${format.time(prepare + online)})`,
      target: 'at least 300×',
      met: ratio >= 300,
    });

    const directory = mkdtempSync(join(tmpdir(), 'veilset-bench-'));
    await compareFiles(context, size, directory).finally(() => rmSync(directory, { recursive: true }));
  },
};
