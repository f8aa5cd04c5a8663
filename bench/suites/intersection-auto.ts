import { secondsOn } from '../../ts/blocks/cost.ts';
import { agreeOnLayout } from '../../ts/pair/intersection/join/index.ts';
import { METHODS } from '../../ts/pair/intersection/methods.ts';
import type { Security } from '../../ts/runtime/index.ts';
import { LINKS, runTrials, type Sizes, type Trial, warmUp } from '../cases/intersection.ts';
import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const GOAL = 1.5;
/** A method is left out where its estimate is this many times the least. */
const HOPELESS = 5;
/** Short runs are repeated, since noise would decide between them. */
const SHORT_SECONDS = 0.3;

const GRID: Sizes[] = [
  { sender: 64, receiver: 64 },
  { sender: 1024, receiver: 1024 },
  { sender: 2 ** 14, receiver: 2 ** 14 },
  { sender: 2 ** 16, receiver: 64 },
  { sender: 64, receiver: 2 ** 16 },
];

const SECURITIES = ['semi-honest', 'malicious'] as const;

function trialsAt(
  sizes: Sizes,
  { link, bandwidth }: (typeof LINKS)[keyof typeof LINKS],
  security: Security,
): Trial[] {
  const common = {
    senderSize: sizes.sender,
    receiverSize: sizes.receiver,
    bandwidth,
    peerIsFirstRelease: false,
    mutual: false,
  };
  const plan = { ...common, agreed: agreeOnLayout(null, null, common) };
  const estimates = Object.entries(METHODS)
    .filter(([, { maxItems }]) => Math.max(sizes.sender, sizes.receiver) <= maxItems)
    .filter(([, spec]) => security === 'semi-honest' || spec.security === security)
    .map(([method, spec]) => ({ method, seconds: secondsOn(plan.bandwidth, spec.cost(plan)) }));
  const least = Math.min(...estimates.map(({ seconds }) => seconds));
  const rivals = estimates.filter(({ seconds }) => seconds <= HOPELESS * least).map(({ method }) => method);
  const trials = ['auto', ...rivals].map((method) => ({
    ...sizes,
    link,
    options: { method, bandwidth, security },
  }));
  return least < SHORT_SECONDS ? [...trials, ...trials] : trials;
}

export const suite: Suite = {
  title: 'The choice of `auto` for an intersection',
  method: `Two warm processes share the machine, over an invitation's WebSocket. Shaped links have a round trip of 40 ms. \`auto\` is told the link's bandwidth, and runs beside every method that \`security\` allows and whose estimate is within ${HOPELESS} times the least. Each method counts with its quickest run. Sizes are the sender's, then the receiver's.`,

  async run({ quick, report }) {
    const warmUps = Object.keys(METHODS).map(warmUp);
    for (const link of quick ? [LINKS.broadband] : Object.values(LINKS)) {
      const grid = (quick ? GRID.slice(0, 1) : GRID).flatMap((sizes) =>
        SECURITIES.map((security) => ({ sizes, security, trials: trialsAt(sizes, link, security) })),
      );
      const { outcomes } = await runTrials([...warmUps, ...grid.flatMap(({ trials }) => trials)]);
      outcomes.splice(0, warmUps.length);
      for (const { sizes, security, trials } of grid) {
        const here = outcomes.splice(0, trials.length);
        const chosen = here[0].method;
        const [best] = here.sort((a, b) => a.ms - b.ms);
        const { ms } = here.find(({ method }) => method === chosen)!;
        const verdict =
          chosen === best.method ? 'the quickest' : `${format.ratio(ms / best.ms)} \`${best.method}\``;
        report({
          name: `${format.size(sizes.sender)} × ${format.size(sizes.receiver)}, ${link.name}, ${security}`,
          measured: `\`${chosen}\`, ${format.time(ms)}: ${verdict}`,
          target: `at most ${format.ratio(GOAL)} the quickest`,
          met: ms <= GOAL * best.ms,
        });
      }
    }
  },
};
