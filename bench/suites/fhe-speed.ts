import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { firstRelease } from '../../test/release/first-release.ts';
import * as fourq from '../../ts/blocks/oprf/fourq.ts';
import * as ristretto255 from '../../ts/blocks/oprf/index.ts';
import * as todayMain from '../../ts/index.ts';
import * as todayNode from '../../ts/node/index.ts';
import { type Channel, concatBytes, withRun } from '../../ts/runtime/index.ts';
import { withSetPath } from '../cases/fhe.ts';
import { addresses, byTurns, check, fastest, format, measure } from '../harness/measure.ts';
import { psiJsRates } from '../harness/psi-js.ts';
import type { Context, Suite } from '../harness/suite.ts';

type Release = typeof todayMain & typeof todayNode;

const QUERY = 1024;
const APSI = { items: 512, ms: 37 };
/** Only frames of ciphertexts or elements are longer. */
const CONTROL_FRAME_BYTES = 4096;

interface Times {
  whole: number;
  /** From the last of the client's ciphertexts to the last of the sender's. */
  evaluation: number;
}

async function prepared(
  release: Release,
  path: string,
  size: number,
  options = {},
): Promise<todayMain.Sender> {
  if (!existsSync(path)) {
    const sender = await release.Sender.create(addresses(size), { method: 'fhe', ...options });
    await release.saveSender(sender, path);
    await sender.close();
  }
  return release.loadSender(path);
}

/** The least times of some queries. Half their items are in the set. */
async function timeQueries(
  release: Release,
  sender: todayMain.Sender,
  count: number,
  rounds: number,
): Promise<Times> {
  const items = [...addresses(count / 2), ...addresses(count / 2, 2 ** 31)];
  const [near, far] = release.channelPair();
  let [asked, answered] = [0, 0];
  const watched: Channel = {
    send(frame) {
      if (frame.length > CONTROL_FRAME_BYTES) answered = performance.now();
      return far.send(frame);
    },
    async receive() {
      const frame = await far.receive();
      if (frame && frame.length > CONTROL_FRAME_BYTES) asked = performance.now();
      return frame;
    },
    close: () => far.close(),
  };
  const answering = sender.answer(watched);
  const client = await release.connect(near);
  const query = async (): Promise<Times> => {
    const { ms, result } = await measure(() => client.intersect(items));
    check(result.matches.length === count / 2, 'fhe');
    return { whole: ms, evaluation: answered - asked };
  };
  const [times] = await byTurns(rounds, [query]);
  await client.close();
  await answering;
  return times;
}

/** The sender's share of the OPRF. */
function oprfMs(suite: typeof fourq | typeof ristretto255, count: number): Promise<number> {
  return withRun({}, async (run) => {
    const key = ristretto255.generateKey().fill(0, 30);
    const elements = concatBytes(new Array(count).fill(await suite.publicKey(run, key)));
    return (await fastest(8, () => suite.blindEvaluate(run, key, elements))).ms;
  });
}

async function compare(folder: string, { quick, report }: Context): Promise<void> {
  const [size, turns, rounds] = quick ? [2 ** 12, 1, 3] : [2 ** 20, 4, 5];
  const today = { ...todayMain, ...todayNode };
  const first = { ...firstRelease<Release>('veilset'), ...firstRelease<Release>('veilset/node') };
  const path = (name: string): string => join(folder, `fhe-${size}-${name}.set`);
  const old = await prepared(first, path('first'), size);
  const senders = {
    ristretto255: await today.loadSender(path('first')),
    fourq: await prepared(today, path('fourq'), size, { suite: 'fourq' }),
  };
  first.configure({ threads: 0 });
  // Twice the default, so that both suites' sets are precomputed as each would be alone.
  today.configure({ threads: 0, precomputeBytes: 512 << 20 });
  const [before, usual, quicker, { evaluation }] = await byTurns(turns, [
    () => timeQueries(first, old, QUERY, rounds),
    () => timeQueries(today, senders.ristretto255, QUERY, rounds),
    () => timeQueries(today, senders.fourq, QUERY, rounds),
    () => timeQueries(today, senders.fourq, APSI.items, rounds),
  ]);
  const psiJs = (await psiJsRates(quick ? 64 : QUERY)).online * QUERY;
  const row = (name: string, step: keyof Times, ours: Times, goal?: number): void => {
    const peer =
      step === 'whole' ? `, ${format.ratio(psiJs / ours.whole)} psi.js online (${format.time(psiJs)})` : '';
    const ratio = before[step] / ours[step];
    const measured = `${format.time(ours[step])}; ${format.ratio(ratio)} the first release (${format.time(before[step])})${peer}`;
    report({ name, measured, ...(goal && { target: `at least ${format.ratio(goal)}`, met: ratio >= goal }) });
  };
  row("The sender's evaluation", 'evaluation', usual, 2.5);
  row('The whole query, `ristretto255`', 'whole', usual, 1.6);
  row('The whole query, `fourq`', 'whole', quicker, 2);

  const [slow, fast] = [await oprfMs(ristretto255, APSI.items), await oprfMs(fourq, APSI.items)];
  report({
    name: "The sender's time for 512 items",
    measured: `${format.time(evaluation)} to evaluate, and for the OPRF ${format.time(fast)} with \`fourq\` or ${format.time(slow)} with \`ristretto255\``,
  });
  report({
    name: 'The same as APSI 2.0 reports it: native code, on another machine',
    measured: format.time(APSI.ms),
  });

  today.configure({ precomputeBytes: 0 });
  row(
    "The sender's evaluation with `precomputeBytes: 0`",
    'evaluation',
    await timeQueries(today, senders.ristretto255, QUERY, turns * rounds),
  );
  await Promise.all([old, ...Object.values(senders)].map((sender) => sender.close()));
}

export const suite: Suite = {
  title: '`fhe` beside the first release: 1,024 items among 2^20',
  method:
    "One thread does both sides' work, through the public API over an in-memory channel. The releases take turns, and the fastest of 20 queries counts, so the table's transforms are precomputed. " +
    'With `ristretto255`, both load the set that the first release saved. ' +
    "The sender's evaluation runs from the last of the client's ciphertexts to the last of its own: unpacking, evaluating and packing. " +
    'To keep the prepared sets, name a folder in `VEILSET_BENCH_SETS`. Memory is in [the `fhe` suite](fhe.md).',
  long: true,
  run(context) {
    const kept = process.env.VEILSET_BENCH_SETS;
    return kept ? compare(kept, context) : withSetPath((path) => compare(dirname(path), context));
  },
};
