import { loadMethod, METHODS, NAMED_ONLY } from '../../ts/pair/intersection/methods.ts';
import { LINKS, runTrials, type Trial, warmUp } from '../cases/intersection.ts';
import { format } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

/** The most traffic, by method and size. */
const TRAFFIC_GOALS: Record<string, Record<number, number>> = {
  psz: { [2 ** 16]: 25e6 },
  gbf: { [2 ** 16]: 110e6 },
  circuit: { [2 ** 10]: 45e6 },
};

/** `fhe` beside `kkrt`, with either side holding the small set. */
async function reportUnequal({ quick, report }: Context): Promise<void> {
  const [small, large] = quick ? [16, 256] : [2 ** 10, 2 ** 20];
  const { link, bandwidth } = LINKS.broadband;
  const methods = ['fhe', 'kkrt'];
  const trials = [
    { sender: large, receiver: small },
    { sender: small, receiver: large },
  ].flatMap((sizes) => methods.map((method): Trial => ({ ...sizes, link, options: { method, bandwidth } })));
  const { outcomes } = await runTrials([...methods.map(warmUp), ...trials]);
  for (const [i, { method, ms, bytes }] of outcomes.slice(methods.length).entries()) {
    report({
      name: `\`${method}\`, a sender of ${format.size(trials[i].sender)} and a receiver of ${format.size(trials[i].receiver)}`,
      measured: `shaped: ${format.time(ms)}, ${format.bytes(bytes)}`,
    });
  }
}

export const suite: Suite = {
  title: 'The methods of intersection, side by side',
  method:
    "The comparison of Pinkas, Schneider and Zohner 2014, on this code, with e-mail addresses for keys and equal sets of which half is common. Two warm processes share the machine, over an invitation's WebSocket. Each row gives the time and traffic on loopback, and then on a link shaped to 100 Mbit/s with a round trip of 40 ms. The last rows are for very unequal sets, on the shaped link.",

  async run(context) {
    const { quick, report } = context;
    for (const size of quick ? [16] : [2 ** 10, 2 ** 16]) {
      for (const method of Object.keys({ ...METHODS, ...NAMED_ONLY })) {
        if (size > (await loadMethod(method)).maxItems) continue;
        const trials = [LINKS.loopback, LINKS.broadband].map(
          ({ link, bandwidth }): Trial => ({
            sender: size,
            receiver: size,
            link,
            options: { method, bandwidth },
          }),
        );
        const [, ...outcomes] = (await runTrials([warmUp(method), ...trials])).outcomes;
        const goal = TRAFFIC_GOALS[method]?.[size];
        report({
          name: `\`${method}\`, ${format.size(size)} keys a side`,
          measured: outcomes
            .map(({ ms, bytes }) => `${format.time(ms)}, ${format.bytes(bytes)}`)
            .join('; shaped: '),
          ...(goal && {
            target: `at most ${format.bytes(goal)}`,
            met: outcomes.every(({ bytes }) => bytes <= goal),
          }),
        });
      }
    }
    await reportUnequal(context);
  },
};
