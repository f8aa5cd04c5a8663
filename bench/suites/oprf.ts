import { packKeys } from '../../ts/blocks/keys/index.ts';
import * as oprf from '../../ts/blocks/oprf/index.ts';
import { configure, equalBytes, loadSodium, type Run, withRun } from '../../ts/runtime/index.ts';
import { addresses, byTurns, check, fastest, format } from '../harness/measure.ts';
import { psiJsRates } from '../harness/psi-js.ts';
import type { Suite } from '../harness/suite.ts';

/** Milliseconds an item. */
interface Rates {
  prepare: number;
  query: number;
}

async function ourRates(run: Run, count: number, rounds: number): Promise<Rates> {
  const { value: items } = await packKeys(run, addresses(count)).next();
  const key = oprf.generateKey();
  const prepare = await fastest(rounds, () => oprf.evaluate(run, 'verifiable', key, items));
  const query = await fastest(rounds, async () => {
    const { blinded, blinds } = await oprf.blind(run, 'verifiable', items);
    return oprf.finalize(run, items, blinds, await oprf.blindEvaluate(run, key, blinded));
  });
  check(equalBytes(query.result, prepare.result), 'the OPRF');
  return { prepare: prepare.ms / count, query: query.ms / count };
}

/** The group operations alone, without hashing the items or inverting the blinds. */
async function sodiumRates(count: number, rounds: number): Promise<Rates> {
  const sodium = await loadSodium();
  const key = oprf.generateKey();
  const digests = Array.from({ length: count }, () => sodium.randombytes_buf(64));
  const hash = await fastest(rounds, () =>
    digests.map((digest) => sodium.crypto_core_ristretto255_from_hash(digest)),
  );
  const multiply = await fastest(rounds, () =>
    hash.result.map((point) => sodium.crypto_scalarmult_ristretto255(key, point)),
  );
  return { prepare: (hash.ms + multiply.ms) / count, query: (hash.ms + 3 * multiply.ms) / count };
}

function onThreads<T>(threads: number, body: (run: Run) => Promise<T>): Promise<T> {
  configure({ threads });
  return withRun({}, body);
}

export const suite: Suite = {
  title: 'The OPRF, with the blinding of `veilset/oprf`',
  method:
    'Batches of 1,024 addresses, the fastest of 40 rounds, as time an item. One thread, two and libsodium take turns. A query is the work of both sides: ' +
    "blind, evaluate and finalize. libsodium's figure covers only the same group operations. psi.js runs its " +
    'whole protocol on 1,024 items.',
  async run({ quick, report }) {
    const [count, turns, rounds] = quick ? [128, 1, 3] : [1024, 8, 5];
    const [one, two, sodium] = await byTurns(turns, [
      () => onThreads(1, (run) => ourRates(run, count, rounds)),
      () => onThreads(2, (run) => ourRates(run, count, rounds)),
      () => sodiumRates(count, rounds),
    ]);
    const psiJs = await psiJsRates(count);

    const steps = [
      ['Prepare', 'prepare', psiJs.prepare],
      ['Query', 'query', psiJs.online],
    ] as const;
    for (const [name, step, peer] of steps) {
      const ours = one[step];
      const beside = (ms: number): string => `${format.ratio(ms / ours)} (${format.time(ms)})`;
      report({ name: `${name}, one thread`, measured: format.time(ours) });
      report({
        name: `${name}, against psi.js`,
        measured: beside(peer),
        target: 'at least 10×',
        met: peer >= 10 * ours,
      });
      report({ name: `${name}, against libsodium`, measured: beside(sodium[step]) });
      report({
        name: `${name}, two threads`,
        measured: `${format.time(two[step])}; ${format.ratio(ours / two[step])} one thread`,
        target: 'at least 1.7×',
        met: ours >= 1.7 * two[step],
      });
    }
  },
};
