// What the first release saved and said must work with this one.
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { configure } from '../../ts/index.ts';
import { evaluationsFor } from '../../ts/lookup/methods/fhe/plan.ts';
import { evaluationsFor as directEvaluationsFor } from '../../ts/lookup/methods/fhe-direct/plan.ts';
import { expect as expectMessage, message, send } from '../../ts/wire/index.ts';
import { clientOf, found, loaded, names } from '../lookup/support.ts';
import { messagesOf, runRoles } from '../support/roles.ts';
import { EXCHANGES, fixRandomness, fixture } from './fixtures.ts';

configure({ threads: 0 });
afterEach(() => vi.restoreAllMocks());

describe('a saved set of format 1', () => {
  const asked = [...names(4), 'NEW@example.com'];

  test('still answers from its table, and takes an update', async () => {
    const sender = await loaded(fixture('fhe-1.set'));
    expect([sender.method, sender.size, sender.version]).toEqual([
      'fhe',
      3,
      '1ad6700dd7aa5bc232388f26c6ef5936',
    ]);
    const client = await clientOf(sender);
    expect(await found(client, asked)).toEqual([...names(2, 1), 'NEW@example.com']);

    await sender.update({ add: names(1, 3), remove: names(1, 1) });
    expect(await found(client, asked)).toEqual([...names(2, 2), 'NEW@example.com']);
  });

  test('still gives its labels, old and new', async () => {
    const sender = await loaded(fixture('fhe-labels-1.set'));
    await sender.update({ add: [{ item: asked[2], label: 'up' }] });
    const { matches } = await (await clientOf(sender)).intersect(asked);
    expect(matches.map(({ index, label }) => [index, label])).toEqual([
      [1, '1'],
      [2, 'up'],
      [4, Uint8Array.of(1, 2)],
    ]);
  });
});

describe.each(Object.entries(EXCHANGES))(
  'the recorded exchange of %s',
  (method, { plan, table, ask, found }) => {
    const recorded = JSON.parse(fixture(`${method}-exchange-1.json`));
    const bytesOf = (text) => new Uint8Array(Buffer.from(text, 'base64'));
    const parameters = bytesOf(recorded.parameters);
    const [client, sender] = [recorded.client, recorded.sender].map((side) =>
      side.map(([tag, text]) => ({ tag, bytes: bytesOf(text) })),
    );
    const typeOf = (tag) => ({ ...message.raw('recorded'), tag });
    async function* say(messages) {
      for (const { tag, bytes } of messages) yield* send(typeOf(tag), bytes);
    }
    async function* hear(messages) {
      for (const { tag, bytes } of messages) yield* expectMessage(typeOf(tag), { exactly: bytes.length });
    }
    const inTurn = (...steps) =>
      async function* () {
        for (const step of steps) yield* step;
      };
    const readByClient = async (answer) =>
      (await runRoles(ask(parameters), inTurn(hear(client), say(answer)))).results[0];

    beforeEach(() =>
      fixRandomness(plan(parameters).fhe, (zeros) =>
        vi.spyOn(crypto, 'getRandomValues').mockImplementation(zeros),
      ),
    );

    test("gives today's client its matches", async () => {
      expect(await readByClient(sender)).toEqual(found);
    });

    test("gets a right answer from today's sender", async () => {
      const built = await table(plan(parameters));
      expect(built.parameters).toEqual(parameters);
      const { frames } = await runRoles(inTurn(say(client), hear(sender)), (run) => built.answer(run, 3));
      expect(await readByClient(messagesOf(frames[1]))).toEqual(found);
    });
  },
);

test('both sides still split a query at the same sizes, which no message states', () => {
  const shape = (degree, bundles, copies) => ({ fhe: { degree }, bundles, copies });
  const cases = [
    [evaluationsFor, shape(4096, 1, 2), 1522],
    [evaluationsFor, shape(4096, 2, 1), 6355],
    [directEvaluationsFor, shape(8192, 1), 6359],
  ];
  for (const [count, plan, most] of cases) expect([count(plan, most), count(plan, most + 1)]).toEqual([1, 2]);
});
