import { LINKS, runTrials, type Trial, warmUp } from '../cases/intersection.ts';
import { pointRow } from '../harness/results.ts';
import type { Suite } from '../harness/suite.ts';

/** Each method, with the largest set that it is run at. */
const METHODS = { kkrt: 2 ** 18, dh: 2 ** 15, fhe: 2 ** 18 };
const SMALL_RECEIVER = 256;

export const suite: Suite = {
  title: "An intersection, against the two sets' sizes",
  method:
    "Two warm processes share the machine, over an invitation's WebSocket that is shaped to 100 Mbit/s with a round trip of 40 ms. Each case runs once. Keys are e-mail addresses, and half of the smaller set is common. Sizes are the sender's, then the receiver's.",

  async run({ quick, report }) {
    const { link, bandwidth } = LINKS.broadband;
    for (const [method, largest] of Object.entries(METHODS)) {
      const sizes = quick ? [16] : [2 ** 9, 2 ** 12, 2 ** 15, 2 ** 18].filter((size) => size <= largest);
      const trials = sizes.flatMap((sender) =>
        [SMALL_RECEIVER, sender].map(
          (receiver): Trial => ({ sender, receiver, link, options: { method, bandwidth } }),
        ),
      );
      const [, ...outcomes] = (await runTrials([warmUp(method), ...trials])).outcomes;
      for (const [i, outcome] of outcomes.entries()) report(pointRow({ ...trials[i], ...outcome }));
    }
  },
};
