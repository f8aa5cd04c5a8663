import {
  createRing,
  encodePowers,
  evaluate,
  powerCount,
  precompute,
  SecretKey,
  unpackFresh,
} from '../../ts/blocks/fhe/index.ts';
import { configure, Sender } from '../../ts/index.ts';
import { senderFromRecords } from '../../ts/lookup/assemble.ts';
import type { FheTable } from '../../ts/lookup/methods/fhe/table.ts';
import { stateOf } from '../../ts/lookup/service/state.ts';
import type { Settings } from '../../ts/lookup/settings.ts';
import { loadSender, saveSender } from '../../ts/node/index.ts';
import { bytesOf, equalBytes, withRun } from '../../ts/runtime/index.ts';
import { bytesRow, loadingRow, timeQuery, updateRow, withSetPath } from '../cases/fhe.ts';
import { loadSeal, SealEvaluator } from '../cases/seal-evaluator.ts';
import { addresses, byTurns, check, fastest, format, measure, peakRssBytes } from '../harness/measure.ts';
import { psiJsRates } from '../harness/psi-js.ts';
import type { Context, Row, Suite } from '../harness/suite.ts';

const QUERY = 1024;

/** The same OPRF outputs, prepared under other settings. */
function retuned(sender: Sender, changes: Partial<Settings>): Promise<Sender> {
  const { key, settings, local } = stateOf(sender);
  return senderFromRecords({ key, settings: { ...settings, ...changes }, records: local.records });
}

async function preparingRow(sender: Sender, wholeCpuMs: number): Promise<Row> {
  const tableMs = async (method: 'dh' | 'fhe'): Promise<number> =>
    (await measure(async () => (await retuned(sender, { method })).close())).cpuMs;
  const dhMs = wholeCpuMs - (await tableMs('fhe')) + (await tableMs('dh'));
  const ratio = wholeCpuMs / dhMs;
  const measured = `${format.time(wholeCpuMs)} of CPU, ${format.ratio(ratio)} that of \`dh\``;
  return { name: 'Preparing', measured, target: 'at most 1.4×', met: ratio <= 1.4 };
}

async function reportTimes(sender: Sender, { quick, report }: Context): Promise<void> {
  const [turns, rounds] = quick ? [1, 1] : [3, 6];
  const onThreads = async (threads: number): Promise<{ ms: number }> => {
    configure({ threads });
    return { ms: (await timeQuery(sender, QUERY, rounds)).ms };
  };
  const [{ ms: two }, { ms: one }] = await byTurns(turns, [() => onThreads(2), () => onThreads(0)]);
  const share = one / ((await psiJsRates(quick ? 64 : QUERY)).online * QUERY);
  report({
    name: 'A query of 1,024, both sides on one thread',
    measured: `${format.time(one)}, ${format.percent(share)} of psi.js online`,
    target: 'at most 25%',
    met: share <= 0.25,
  });
  report({
    name: 'The same on two threads',
    measured: `${format.time(two)}, ${format.ratio(one / two)} as fast`,
    target: 'at least 1.6×',
    met: one / two >= 1.6,
  });
}

function evaluatorRow(table: FheTable): Promise<Row> {
  return withRun({}, async (run) => {
    const ring = await createRing(run, table.plan.fhe);
    const key = await SecretKey.generate(run, ring);
    const slots = Uint32Array.from({ length: ring.degree }, (_, i) => i);
    const query = await key.encrypt(await encodePowers(run, ring, slots));
    const powers = await unpackFresh(run, ring, query, powerCount(ring));
    const [region, polynomial] = [run.share(powers), table.save().at(-1)!];
    const peer = new SealEvaluator(await loadSeal(), ring, powers, polynomial);
    await precompute(run, ring, polynomial);
    const ours = await fastest(5, () => evaluate(run, ring, region, polynomial));
    const theirs = await fastest(5, () => peer.evaluate());
    check(equalBytes(ours.result, bytesOf(theirs.result)), 'the evaluators differ');
    const measured = `${format.time(ours.ms)}, ${format.ratio(theirs.ms / ours.ms)} as fast as SEAL's`;
    return { name: "Evaluating one of the table's polynomials", measured };
  });
}

export const suite: Suite = {
  title: 'Lookup among 2^20 items by `fhe`',
  method:
    'One process is both sender and client, over an in-memory channel, and memory is its peak resident size. Traffic is that of a first query, with the handshake and the OPRF. Times are the fastest of 18, with one thread and two taking turns. The OPRF is run over the set once, and its outputs serve each `querySize` and `dh`. Both evaluators are given their plaintexts already transformed, and their results are compared bit for bit.',

  async run(context) {
    const { quick, report } = context;
    const prepared = await measure(() =>
      Sender.create(addresses(quick ? 2 ** 12 : 2 ** 20), { method: 'fhe' }),
    );
    const sender = prepared.result;
    report(bytesRow('Traffic for 1,024 items', (await timeQuery(sender, QUERY, 3)).bytes, 2.5e6));
    const memory = peakRssBytes();
    for (const [querySize, most] of [
      [5535, 4.8e6],
      [1, 1.4e6],
    ]) {
      const tuned = await retuned(sender, { querySize });
      const name = `Traffic for ${format.size(querySize)}, with that \`querySize\``;
      report(bytesRow(name, (await timeQuery(tuned, querySize)).bytes, most));
      await tuned.close();
    }
    report(bytesRow('Memory, preparing and answering from precomputed transforms', memory, 550e6));
    report(await preparingRow(sender, prepared.cpuMs));
    report(await updateRow(sender, prepared.ms));
    await withSetPath(async (path) => {
      await saveSender(sender, path);
      const loaded = await measure(() => loadSender(path));
      report(loadingRow(loaded.ms, prepared.ms));
      await loaded.result.close();
    });
    await reportTimes(sender, context);
    report(await evaluatorRow(stateOf(sender).local.tables[0].table as FheTable));
    await sender.close();
  },
};
