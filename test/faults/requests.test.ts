// Cut, stalled, replayed, reordered and garbled HTTP requests and replies.
import { beforeEach, describe, expect, test } from 'vitest';
import { handler } from '../../ts/http.ts';
import { connect } from '../../ts/index.ts';
import { Evaluate, PROOF_ITEMS, Retrieve } from '../../ts/lookup/protocol.ts';
import { memoryQuotaStore } from '../../ts/lookup/service/quota.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { ADDRESS, httpClient, post, split, withHeader } from '../lookup/http-support.ts';
import { fixedKey, found, names, senderOf } from '../lookup/support.ts';
import { seedChance } from '../support/chance.ts';
import { expectNoWasmLeak, guarded } from '../support/guards.ts';
import { mutate } from '../support/mutations.ts';
import { EFFORT, seededDraws } from '../support/random.ts';

beforeEach(seedChance);

const SETS = {
  dh: { prefixBits: 2 },
  fhe: { method: 'fhe', querySize: 2 },
};

/** One honest query's three requests, and a handler that lists what it charges. */
async function recorded(set, options = {}) {
  const sender = await senderOf(names(20), { key: fixedKey(), ...SETS[set] });
  const charged = [];
  const take = async (id, items) => ({ ok: charged.push(id.endsWith('later') ? 'later' : items) > 0 });
  const handle = handler(sender, { quota: { items: 1000, seconds: 60, store: { take } }, ...options });
  const client = await httpClient(handle, { allowPrefixBits: 2, token: 'ada' });
  await client.intersect(names(2, 19));
  charged.length = 0;
  const statusOf = async (body, token = 'ada') => {
    const response = await post(handle, body, { authorization: `Bearer ${token}` });
    await response.arrayBuffer();
    return response.status;
  };
  return { sender, charged, statusOf, bodies: client.log.map(({ init }) => init.body) };
}

describe.each(Object.keys(SETS))('a request for %s', (set) => {
  test('that is cut anywhere, or runs on, is refused', async () => {
    const { bodies, statusOf, charged } = await recorded(set);
    for (const body of bodies) {
      const header = split(body)[0].length;
      for (const end of new Set([0, 3, 8, header - 1, header + 5, body.length - 1])) {
        if (end < body.length) expect(await statusOf(body.subarray(0, end)), `cut at ${end}`).toBe(400);
      }
      expect(await statusOf(concatBytes([body, Uint8Array.of(1)]))).toBe(400);
    }
    expect(charged).toEqual([]);
    for (const body of bodies) expect(await statusOf(concatBytes([body, split(body).at(-1)]))).toBe(400);
    for (const body of bodies.slice(1)) expect(await statusOf(concatBytes(split(body).reverse()))).toBe(400);
  });

  test('that stalls is ended, and costs nothing', async () => {
    const { bodies, statusOf, charged } = await recorded(set, { limits: { idleSeconds: 0.2 } });
    const stalled = (body) => new ReadableStream({ start: (stream) => stream.enqueue(body.subarray(0, -1)) });
    expect(await Promise.all(bodies.map((body) => statusOf(stalled(body))))).toEqual([408, 408, 408]);
    expect(charged).toEqual([]);
  });

  test('that is garbled gets a 4xx, or is paid for', async () => {
    const { bodies, statusOf, charged } = await recorded(set);
    const draw = seededDraws(set);
    const statuses = new Set();
    for (let round = 0; round < 150 * EFFORT; round++) {
      const [header, ...rest] = split(bodies[1 + (round % 2)]);
      const messages =
        set === 'dh' && round % 3 === 0 ? [header, mutate(rest[0], draw)] : [mutate(header, draw), ...rest];
      charged.length = 0;
      const [error] = await guarded(`round ${round}`, async () => {
        const status = await statusOf(concatBytes(messages));
        statuses.add(status === 200 ? `200, charged ${charged.length}` : Math.floor(status / 100));
      });
      expect(error).toBeUndefined();
    }
    expect(statuses).toEqual(new Set([4, '200, charged 1']));
    await expectNoWasmLeak();
  });

  test('to retrieve needs the ticket of a query that has paid for as much', async () => {
    const { bodies, statusOf, charged } = await recorded(set, { authorize: ({ token }) => token });
    const [, evaluate, retrieve] = bodies;
    const { ticket } = Retrieve.decode(split(retrieve)[0].subarray(8));
    const raised = ticket.with(0, 200);
    expect(await statusOf(withHeader(retrieve, Retrieve, { ticket: undefined }))).toBe(409);
    expect(await statusOf(withHeader(retrieve, Retrieve, { ticket: raised, items: 200 }))).toBe(409);
    expect(await statusOf(withHeader(retrieve, Retrieve, { items: 3 }))).toBe(400);
    expect(await statusOf(retrieve, 'alan')).toBe(409);
    expect(await statusOf(withHeader(evaluate, Evaluate, { ticket }))).toBe(400);
    expect(await statusOf(withHeader(evaluate, Evaluate, { evaluations: 1 }))).toBe(400);
    expect(charged).toEqual([]);
    expect([await statusOf(retrieve), charged]).toEqual([200, ['later']]);
  });
});

test('a query of several calls evaluates no more than it has paid for, on replicas with one store', async () => {
  const sender = await senderOf(names(20), { key: fixedKey(), suite: 'fourq' });
  const quota = { items: 1_000_000, seconds: 3600, store: memoryQuotaStore() };
  const replicas = [handler(sender, { quota }), handler(sender, { quota })];
  const client = await httpClient(replicas);
  expect((await client.intersect(names(2, 19), { padTo: PROOF_ITEMS + 5 })).matches).toHaveLength(1);
  const later = client.log[2].init.body;
  expect(Evaluate.decode(split(later)[0].subarray(8)).count).toBe(5);
  for (const replica of replicas) expect((await post(replica, later)).status).toBe(409);
});

test('a retrieval can be replayed for four quotas, and for fifteen minutes', async ({ onTestFinished }) => {
  const { bodies, statusOf } = await recorded('dh', { quota: { items: 2, seconds: 3600 } });
  const { items } = Retrieve.decode(split(bodies[2])[0].subarray(8));
  let retrieved = items;
  while ((await statusOf(bodies[2])) === 200) retrieved += items;
  expect([retrieved, await statusOf(bodies[2]), await statusOf(bodies[1])]).toEqual([8, 429, 429]);
  const { now } = Date;
  onTestFinished(() => void Object.assign(Date, { now }));
  Date.now = () => now() + 15 * 60_000;
  expect(await statusOf(bodies[2])).toBe(409);
});

test.each([{}, { prefixBits: 2 }])(
  'a spoiled reply for %j is a PsiError, and a cut one always',
  async (options) => {
    const sender = await senderOf(names(20), { key: fixedKey(), ...options });
    const handle = handler(sender);
    const draw = seededDraws('replies');
    const ask = (spoiled, spoil) => async () => {
      let requests = 0;
      const fetch = async (url, init) => {
        const response = await handle(new Request(url, init));
        const bytes = new Uint8Array(await response.arrayBuffer());
        return new Response(requests++ === spoiled ? spoil(bytes) : bytes, response);
      };
      return found(await connect(ADDRESS, { fetch, cache: false, allowPrefixBits: 2 }), names(2, 19));
    };
    for (let round = 0; round < 60 * EFFORT; round++) {
      const [error] = await guarded(
        `cut ${round}`,
        ask(round % 3, (bytes) => bytes.subarray(0, draw(bytes.length))),
      );
      expect(error?.code).toBe('CONNECTION');
      await guarded(
        `round ${round}`,
        ask(round % 3, (bytes) => mutate(bytes, draw)),
      );
    }
  },
);
