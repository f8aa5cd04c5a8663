import { fileURLToPath } from 'node:url';
import { builtEntry, firstRelease, firstReleaseFolder } from '../../test/release/first-release.ts';
import { root } from '../../ts/build/paths.ts';
import { compareSuites, type Rates, type Release } from '../cases/suite-rates.ts';
import { withPage } from '../harness/engines.ts';
import { format } from '../harness/measure.ts';
import { type PsiJsRates, psiJsRates } from '../harness/psi-js.ts';
import type { Context, Suite } from '../harness/suite.ts';

type Compared = Awaited<ReturnType<typeof compareSuites>>;

const STEPS = { prepare: 'preparing', query: 'a query of 1,024', single: 'a query of one item' } as const;
/** How many times as quick as the first release each is to be. Chromium may fall short by a fifth. */
const GOALS: Record<string, Partial<Rates>> = {
  ristretto255: { query: 1.5, single: 1 },
  fourq: { prepare: 2.4, query: 2.7 },
};
const MAX_PROOF_SHARE = 0.35;

function compareInPage(size: number, turns: number): Promise<Compared> {
  const entry = `export * as first from '${firstReleaseFolder()}/dist/browser/index.js';
    export * as today from '${root}dist/browser/index.js';
    export { compareSuites } from '${fileURLToPath(new URL('../cases/suite-rates.ts', import.meta.url))}';`;
  return withPage(entry, (page) =>
    page.evaluate(`bench.compareSuites(bench.first, bench.today, ${size}, ${turns})`),
  );
}

function reportEngine(
  { report }: Context,
  engine: string,
  [first, ...suites]: Compared,
  psiJs?: PsiJsRates,
): void {
  const peer: Partial<Rates> = { prepare: psiJs?.prepare, query: psiJs?.online };
  for (const [at, [name, goals]] of Object.entries(GOALS).entries()) {
    const ours = suites[at];
    for (const step of Object.keys(STEPS) as (keyof typeof STEPS)[]) {
      const beside = (ms: number, who: string): string =>
        `${format.ratio(ms / ours[step])} ${who} (${format.time(ms)})`;
      const rivals = [
        beside(first[step], 'the first release'),
        ...(peer[step] ? [beside(peer[step], 'psi.js')] : []),
      ];
      const goal = goals[step] && goals[step] * (psiJs ? 1 : 0.8);
      report({
        name: `${engine}, \`${name}\`: ${STEPS[step]}`,
        measured: `${format.time(ours[step])}; ${rivals.join(', ')}`,
        ...(goal && { target: `at least ${format.ratio(goal)}`, met: first[step] >= goal * ours[step] }),
      });
    }
    const [share, before] = [ours, first].map(({ proved, query }) => proved / query - 1);
    report({
      name: `${engine}, \`${name}\`: proofs`,
      measured: `${format.time(ours.proved - ours.query)} more, or ${format.percent(share)}; the first release ${format.percent(before)}`,
      target: `under ${format.percent(MAX_PROOF_SHARE)}`,
      met: share < MAX_PROOF_SHARE,
    });
  }
}

export const suite: Suite = {
  title: 'The OPRF suites, on whole lookups',
  method:
    "Times are for an item, on one thread, through the built packages with `dh`. A query is both sides' work over an in-memory channel, with the filter already fetched. " +
    'The first release and the two suites take 8 turns, each with a new set of 2^13 addresses, and the fastest round counts. psi.js runs its whole protocol on 1,024 items, in Node.',
  async run(context): Promise<void> {
    const [size, turns] = context.quick ? [1024, 1] : [2 ** 13, 8];
    const today = builtEntry<Release>(root, 'veilset');
    const inNode = await compareSuites(firstRelease<Release>('veilset'), today, size, turns);
    reportEngine(context, 'Node', inNode, await psiJsRates(context.quick ? 64 : 1024));
    reportEngine(context, 'Chromium', await compareInPage(size, turns));
  },
};
