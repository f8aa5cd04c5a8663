import { powerCount, termCount } from '../../ts/blocks/fhe/index.ts';
import { fheRepeatButterflies } from '../../ts/generated/kernels/probes.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import { partsOf } from '../../ts/lookup/methods/fhe/plan.ts';
import { fheSender } from '../../ts/lookup/methods/fhe/sender.ts';
import type { FheTable } from '../../ts/lookup/methods/fhe/table.ts';
import { ID_BYTES } from '../../ts/lookup/set/records.ts';
import { type Run, withRun } from '../../ts/runtime/index.ts';
import { both, channelPair, drive, Link } from '../../ts/wire/index.ts';
import { randomRecords, TUNING } from '../cases/fhe-records.ts';
import { check, fastest } from '../harness/measure.ts';
import type { HotPath, Prepared } from './hot-path.ts';

const ITEMS = 1024;

/** Transforms of one row: the sender's of each plaintext, and both sides' of each ciphertext. */
function transformsOf({ plan, groups }: FheTable): number {
  const { fhe } = plan;
  const eachResult = termCount(fhe) + 2 * fhe.widths.length + 1;
  return fhe.primes.length * (groups * partsOf(plan) * eachResult + 2 * powerCount(fhe));
}

/** Each term is also multiplied into two components, which counts as two more butterflies a residue. */
async function floorMs(run: Run, table: FheTable): Promise<number> {
  const { degree } = table.plan.fhe;
  const butterflies = transformsOf(table) * degree * (Math.log2(degree) / 2 + 2);
  const timed = 1 << 25;
  const { ms } = await fastest(5, () => fheRepeatButterflies(run, { count: timed }));
  return (ms * butterflies) / timed;
}

function query(table: FheTable, ids: Uint8Array): Promise<void> {
  return withRun({}, async (run) => {
    const [near, far] = channelPair().map((channel) => new Link(channel).main);
    const { parameters } = table;
    const offer = {
      size: 0,
      sealedBytes: 0,
      parameters,
      version: '',
      publicKey: '',
      family: '',
      sequence: 0,
    };
    const [match] = await Promise.all([
      fheClient.query(run, {
        ...{ offer, items: ITEMS, ids, maxDownloadBytes: Infinity, callBytes: Infinity },
        retrieve: async (call) => (await drive(near, both(call.request, call.answer(offer)), run))[1],
      }),
      drive(far, table.answer(run, ITEMS), run),
    ]);
    await Promise.all([near.end(), far.end()]);
    check((await match()).positions.length === ITEMS, 'fhe');
  });
}

export const path: HotPath = {
  title: 'FHE answer: 1,024 items among 2^20, with SEAL and without the OPRF',
  unit: 'a query',
  floor:
    'For each prime, a transform of every plaintext and ciphertext, and two products a coefficient, all at the cost of a butterfly in registers.',
  async prepare(run): Promise<Prepared> {
    const records = randomRecords(2 ** 20);
    const table = (await fheSender.build(run, { records, version: '' }, TUNING)) as FheTable;
    const ids = records.segments[0].slice(0, ITEMS * ID_BYTES);
    return { units: 1, work: () => query(table, ids), floorMs: () => floorMs(run, table) };
  },
};
