import { channelPair, connect, Sender } from '../../ts/index.ts';
import { LINKS } from '../cases/intersection.ts';
import { ask, trafficOf } from '../cases/lookup.ts';
import { addresses, fastest } from '../harness/measure.ts';
import { pointRow } from '../harness/results.ts';
import { shaped } from '../harness/shaped.ts';
import type { Suite } from '../harness/suite.ts';

const METHODS = ['dh', 'fhe'] as const;

/** Connects with an empty cache, asks once, and gives the traffic. */
async function firstVisit(sender: Sender, count: number): Promise<number> {
  const [near, far] = channelPair().map((end) => shaped(end, LINKS.broadband.link));
  const answered = sender.answer(far);
  const client = await connect(near, { cache: false });
  const stats = await ask(client, sender.size, count);
  await client.close();
  await answered;
  return trafficOf(stats);
}

export const suite: Suite = {
  title: "A first lookup, against the two sets' sizes",
  method:
    "A client with an empty cache connects, asks once and closes, over a link shaped to 100 Mbit/s with a round trip of 40 ms. Both sides share one warm process, and the better of two visits counts. Sets have no labels, and the default `querySize`. Sizes are the sender's, then the client's.",
  long: true,

  async run({ quick, report }) {
    for (const method of METHODS) {
      for (const size of quick ? [2 ** 8] : [2 ** 11, 2 ** 14, 2 ** 17, 2 ** 20]) {
        const sender = await Sender.create(addresses(size), { method });
        for (const count of quick ? [1] : [1, 1024]) {
          const { ms, result: bytes } = await fastest(2, () => firstVisit(sender, count));
          report(pointRow({ method, sender: size, receiver: count, ms, bytes }));
        }
        await sender.close();
      }
    }
  },
};
