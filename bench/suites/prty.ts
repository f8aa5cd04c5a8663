import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commonCount, LINKS, memoryRow, type Outcome, runTrials, writeFiles } from '../cases/intersection.ts';
import { runCommands } from '../cases/join.ts';
import { installSecretFlow, runSecretFlow, SPU_VERSION } from '../cases/secretflow.ts';
import { check, format } from '../harness/measure.ts';
import type { LinkShape } from '../harness/shaped.ts';
import type { Context, Suite } from '../harness/suite.ts';

const LOOPBACK_ROUNDS = 3;

type Measured = Outcome & { memory: [number, number] };

/** The quickest run of `prty` and of `kkrt`, which take turns. */
async function race(size: number, rounds: number, link?: LinkShape): Promise<Measured[]> {
  const best: Measured[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const [at, method] of ['prty', 'kkrt'].entries()) {
      const { outcomes, memory } = await runTrials([
        { sender: size, receiver: size, link, options: { method } },
      ]);
      if (round === 0 || outcomes[0].ms < best[at].ms) best[at] = { ...outcomes[0], memory };
    }
  }
  return best;
}

async function besideKkrt({ quick, report }: Context, size: number): Promise<void> {
  const [prty, kkrt] = await race(size, quick ? 1 : LOOPBACK_ROUNDS);
  report({
    name: 'Traffic',
    measured: `${format.bytes(prty.bytes)} (\`kkrt\`: ${format.bytes(kkrt.bytes)})`,
    target: 'at most 56 MB',
    met: prty.bytes <= 56e6,
  });
  report({
    name: 'Time on loopback',
    measured: `${format.time(prty.ms)}, ${format.ratio(prty.ms / kkrt.ms)} that of \`kkrt\` (${format.time(kkrt.ms)})`,
    target: 'at most 1.5×',
    met: prty.ms <= 1.5 * kkrt.ms,
  });
  report(memoryRow('Peak memory', prty.memory, 600e6));

  const [own, peer] = await race(size, 1, LINKS.broadband.link);
  report({
    name: 'Time at 100 Mbit/s',
    measured: `${format.time(own.ms)}, ${format.ratio(peer.ms / own.ms)} as fast as \`kkrt\` (${format.time(peer.ms)})`,
    target: 'at least 1.5×',
    met: peer.ms >= 1.5 * own.ms,
  });
}

async function besideSecretFlow({ report }: Context, size: number, directory: string): Promise<void> {
  const sizes = { sender: size, receiver: size };
  await writeFiles(directory, sizes);
  const own = await runCommands(directory, ['--security', 'malicious', '--method', 'prty']);
  check(own.count === commonCount(sizes), 'prty from files');
  const name = 'Whole commands, CSV to CSV';
  if (!installSecretFlow()) {
    report({ name, measured: `${format.time(own.ms)}; SecretFlow needs Python 3.10 or 3.11` });
    return;
  }
  const peer = await runSecretFlow('RR22', directory);
  check(peer.count === own.count, "SecretFlow's RR22");
  report({
    name,
    measured: `${format.time(own.ms)}, ${format.ratio(peer.ms / own.ms)} as fast as SecretFlow's semi-honest RR22 (${format.time(peer.ms)})`,
    target: 'above 1×',
    met: peer.ms > own.ms,
  });
}

export const suite: Suite = {
  title: 'Intersection of 2^20 × 2^20 keys by `prty`',
  method: `Two new processes share the machine, over an invitation's encrypted WebSocket. Keys are e-mail addresses, and half are common. Times are the receiver's, from connection to result; on loopback they are the best of ${LOOPBACK_ROUNDS} runs, taken in turns. The shaped link has a round trip of 40 ms. The built commands start one after the other, and count from the first start to the last exit. SecretFlow (\`spu\` ${SPU_VERSION}, native) reads the same files in two processes, without encryption, and its start is not counted.`,

  async run(context) {
    const size = context.quick ? 2 ** 12 : 2 ** 20;
    await besideKkrt(context, size);
    const directory = mkdtempSync(join(tmpdir(), 'veilset-bench-'));
    await besideSecretFlow(context, size, directory).finally(() => rmSync(directory, { recursive: true }));
  },
};
