// A caller may reuse its lists as soon as a call returns.
import { expect, test } from 'vitest';
import { channelPair, connect, Sender } from '../../ts/index.ts';
import { evaluate, generateKey } from '../../ts/oprf.ts';
import { intersection, sum } from '../../ts/pair/index.ts';

test('a pairing keeps the keys of an array or a set that is then cleared', async () => {
  const [a, b] = channelPair();
  const [theirs, mine] = [new Set(['ada', 'alan']), ['grace', 'ada']];
  const running = Promise.all([intersection.send(a, theirs), intersection.receive(b, mine)]);
  theirs.clear();
  mine.length = 0;
  expect((await running)[1].matches).toEqual([{ index: 1, item: 'ada' }]);
});

test("a pairing keeps values that are then cleared, and wipes none of the caller's", async () => {
  const [a, b] = channelPair();
  const values = { list: [5, 7], words: Int32Array.of(5, 7), kept: BigInt64Array.of(5n, 7n) };
  const running = Promise.all([sum.send(a, ['ada', 'alan'], { values }), sum.receive(b, ['alan'])]);
  values.list.fill(0);
  values.words.fill(0);
  expect((await running)[1].sums).toEqual({ list: 7n, words: 7n, kept: 7n });
  expect([...values.kept]).toEqual([5n, 7n]);
});

test('the OPRF keeps a list that is then cleared', async () => {
  const items = Array.from({ length: 2049 }, (_, at) => `item ${at}`);
  const running = evaluate(await generateKey(), items);
  items.length = 0;
  expect(await running).toHaveLength(2049);
});

test('a sender and a client keep lists that are then cleared', async () => {
  const cleared = <T>(list: string[], call: (list: string[]) => Promise<T>) => {
    const running = call(list);
    list.length = 0;
    return running;
  };
  const sender = await cleared(['ada'], (entries) => Sender.create(entries));
  await cleared(['alan'], (add) => sender.update({ add }));
  const [near, far] = channelPair();
  void sender.answer(far);
  const client = await connect(near);
  const { matches } = await cleared(['ada', 'alan', 'grace'], (items) => client.intersect(items));
  expect(matches.map(({ item }) => item)).toEqual(['ada', 'alan']);
  for (const open of [client, sender]) await open.close();
});
