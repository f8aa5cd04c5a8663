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

/** A term's four dot products and additions are as many instructions as a butterfly. */
function butterfliesOf({ plan, groups }: FheTable): number {
  const { fhe } = plan;
  const results = groups * partsOf(plan);
  const transforms = results * (2 * fhe.widths.length + 1) + 2 * powerCount(fhe);
  return (
    fhe.primes.length * fhe.degree * ((transforms * Math.log2(fhe.degree)) / 2 + results * termCount(fhe))
  );
}

async function floorMs(run: Run, table: FheTable): Promise<number> {
  const butterflies = butterfliesOf(table);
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
    'For each prime, the transforms of every ciphertext, and two products for each precomputed coefficient, at the cost of butterflies in registers. Reading 173 MB, and BLAKE2 for the seeds, are not counted.',
  async prepare(run): Promise<Prepared> {
    const records = randomRecords(2 ** 20);
    const table = (await fheSender.build(run, { records, version: '' }, TUNING)) as FheTable;
    const ids = records.segments[0].slice(0, ITEMS * ID_BYTES);
    return { units: 1, work: () => query(table, ids), floorMs: () => floorMs(run, table) };
  },
};
