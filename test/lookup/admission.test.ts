import { afterEach, describe, expect, test, vi } from 'vitest';
import { handler } from '../../ts/http.ts';
import { channelPair, connect, dial } from '../../ts/index.ts';
import { Blinded, Opening } from '../../ts/lookup/protocol.ts';
import { Admission, processAdmission } from '../../ts/lookup/service/admission.ts';
import { deferred } from '../../ts/runtime/index.ts';
import { Link } from '../../ts/wire/index.ts';
import { owned, serving } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';
import { httpClient } from './http-support.ts';
import { clientOf, failure, found, names, senderOf } from './support.ts';

const MB = 2 ** 20;
afterEach(() => vi.useRealTimers());

/** Queries of 1 MB each unless they say otherwise, which run until they are finished by name. */
function queries(admission) {
  const [running, refused, ends] = [[], [], new Map()];
  function ask(name, { memoryBytes = 0.75 * MB, waitingBytes = 0, ...traffic } = {}) {
    const [end, stop] = [deferred(), new AbortController()];
    const conversation = { bytesSent: 0, bytesReceived: 0, awaitsPeer: false, fail: end.reject, ...traffic };
    ends.set(name, () => (running.includes(name) ? end.resolve() : stop.abort()));
    const work = () => {
      running.push(name);
      return end.promise.finally(() => running.splice(running.indexOf(name), 1));
    };
    admission
      .run({ identity: name[0], memoryBytes, waitingBytes, conversation }, stop.signal, work)
      .catch(({ code, retryAfter }) => refused.push([name, code, retryAfter]));
    return conversation;
  }
  const finish = (...done) => {
    for (const name of done) ends.get(name)();
    return vi.advanceTimersByTimeAsync(0);
  };
  return { running, refused, ask, finish };
}

describe('admission', () => {
  test('leaves a quarter of the budget to newcomers, and lets identities take turns', async () => {
    vi.useFakeTimers();
    const { running, ask, finish } = queries(new Admission(4 * MB));
    for (const name of ['a1', 'a2', 'a3', 'a4', 'a5', 'a6', 'b1', 'b2', 'b3', 'c1']) ask(name);
    expect(running).toEqual(['a1', 'a2', 'a3', 'b1']);
    await finish('a1');
    expect(running).toEqual(['a2', 'a3', 'b1', 'c1']);
    await finish('c1', 'a2', 'a5');
    expect(running).toEqual(['a3', 'b1', 'a4']);
    await finish('a3');
    await finish('a4');
    expect(running).toEqual(['b1', 'b2', 'a6']);
  });

  test('runs a query that is larger than the whole budget', () => {
    const { running, ask } = queries(new Admission(4 * MB));
    ask('a1', { memoryBytes: 100 * MB });
    expect(running).toEqual(['a1']);
  });

  test('refuses with a time to retry once the waiting fill their budget, or have waited a minute', async () => {
    vi.useFakeTimers();
    const { refused, ask } = queries(new Admission(4 * MB));
    for (const name of ['a1', 'a2', 'a3', 'b1']) ask(name);
    for (const name of ['a4', 'a5', 'a6', 'c1', 'd1']) ask(name, { waitingBytes: 0.6 * MB });
    await vi.advanceTimersByTimeAsync(59_000);
    expect(refused).toEqual(['a6', 'd1'].map((name) => [name, 'LIMIT', 5]));
    await vi.advanceTimersByTimeAsync(2000);
    expect(refused.slice(2)).toEqual(['a4', 'a5', 'c1'].map((name) => [name, 'LIMIT', 5]));
  });

  test('lets no crowd of tiny queries wait by the thousand', async () => {
    vi.useFakeTimers();
    const { running, refused, ask } = queries(new Admission(256 * MB));
    for (let i = 0; i < 3000; i++) ask(`a${i}`, { memoryBytes: 0 });
    await vi.advanceTimersByTimeAsync(0);
    expect([running.length, refused.length]).toEqual([768, 3000 - 768 - 1536]);
    await vi.advanceTimersByTimeAsync(61_000);
  });

  test('ends a query whose client stalls or trickles, but only while others wait', async () => {
    vi.useFakeTimers();
    const { running, refused, ask } = queries(new Admission(4 * MB));
    const [, trickling, flowing] = ['a1', 'b1', 'c1'].map((name) => ask(name, { awaitsPeer: true }));
    ask('d1');
    const pass = async (seconds) => {
      for (let second = 0; second < seconds; second++) {
        trickling.bytesReceived += 100;
        flowing.bytesSent += 2000;
        await vi.advanceTimersByTimeAsync(1000);
      }
    };
    await pass(100);
    ask('e1');
    await pass(14);
    expect(refused).toEqual([]);
    await pass(3);
    expect([refused.map(([name, code]) => `${name} ${code}`), running]).toEqual([
      ['a1 TIMEOUT', 'b1 TIMEOUT'],
      ['c1', 'd1', 'e1'],
    ]);
  });
});

describe('while the budget is taken', () => {
  /** Fills the process's own budget, and if asked that of the waiting too. Returns how to release it. */
  function fill(waitingToo = false) {
    const end = deferred();
    const conversation = { bytesSent: 0, bytesReceived: 0, awaitsPeer: false };
    const waiting = waitingToo ? Array.from({ length: 35 }, (_, bit) => 2 ** (34 - bit)) : [];
    const held = [0, 0, 0, 0, ...waiting].map((waitingBytes, identity) => {
      const applicant = { identity, memoryBytes: Infinity, waitingBytes, conversation };
      return processAdmission().run(applicant, new AbortController().signal, () => end.promise);
    });
    const settled = Promise.allSettled(held);
    return () => Promise.all([end.resolve(), settled]);
  }

  test('a query on either carrier waits, and pays only when its turn comes', async () => {
    const sender = await senderOf(names(2));
    const paid = vi.fn(async () => ({ ok: true }));
    const overHttp = await httpClient(
      handler(sender, { quota: { items: 9, seconds: 9, store: { take: paid } } }),
    );
    const overChannel = await clientOf(sender, {}, { admit: async () => (await paid()).ok });
    const release = fill();
    const run = vi.spyOn(processAdmission(), 'run');
    const asking = Promise.all([overHttp, overChannel].map((client) => found(client, names(3))));
    await eventually(() => expect(run).toHaveBeenCalledTimes(2));
    expect(paid).not.toHaveBeenCalled();
    run.mockRestore();
    await release();
    expect(await asking).toEqual([names(2), names(2)]);
  });

  test('a query with no room to wait is refused on either carrier, and may come back', async () => {
    const sender = await senderOf(names(2));
    const clients = [await httpClient(handler(sender)), await clientOf(sender)];
    const release = fill(true);
    for (const client of clients) {
      await expect(client.intersect(names(600))).rejects.toMatchObject(failure('LIMIT', { retryAfter: 5 }));
    }
    expect([clients[0].log.at(-1).status, clients[0].log.at(-1).headers.get('retry-after')]).toEqual([
      503,
      '5',
    ]);
    await release();
    for (const client of clients) expect(await found(client, names(3))).toEqual(names(2));
  });

  test('a waiting client may not send more than it announced', async () => {
    const [near, far] = channelPair();
    const answered = (await senderOf([])).answer(far);
    const release = fill();
    const stream = await new Link(near).open();
    const query = { setup: 'dh none/1', items: 1, proof: false };
    await stream.send(Opening, { versions: { least: 1, most: 1 }, query });
    stream.send(Blinded, new Uint8Array(100_000)).catch(() => {});
    await expect(answered).rejects.toThrow(/more than it had announced/);
    await release();
  });
});

describe('callers without a valid token', () => {
  const authorize = ({ token }) => (token === 'good' ? 'ada' : null);

  test('give up their connections to one that has it, and never displace it', async () => {
    const { url } = await serving({ authorize, limits: { connections: 2 } });
    await Promise.all([owned(dial(url)), owned(dial(url))]);
    const client = await owned(connect(await dial(url), { token: 'good' }));
    for (let more = 0; more < 3; more++) await owned(dial(url));
    expect(await found(client, names(1))).toEqual(names(1));
  });

  test('get three guesses on a connection', async () => {
    const link = new Link(await dial((await serving({ authorize })).url));
    const guess = async (token) => {
      const stream = await link.open();
      await stream.send(Opening, { versions: { least: 1, most: 2 }, token });
      return stream.nextTag();
    };
    const codes = [];
    for (const token of ['a', 'b', 'c', 'good']) codes.push(await guess(token).catch(({ code }) => code));
    expect(codes).toEqual([...Array(3).fill('UNAUTHORIZED'), 'CONNECTION']);
    await link.main.end().catch(() => {});
  });
});
