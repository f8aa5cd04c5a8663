// The method as a user meets it, on channels and over HTTP.
import { describe, expect, it } from 'vitest';
import { handler } from '../../ts/http.ts';
import { connect, Sender } from '../../ts/index.ts';
import { matchesOf } from '../../ts/lookup/client/matches.ts';
import {
  loadForServing,
  Records,
  senderFromRecords,
  settingsFrom,
  stateOf,
} from '../../ts/lookup/internal.ts';
import { Answer, Keys, Parts, Queries, Stash } from '../../ts/lookup/methods/pir/messages.ts';
import { Evaluate } from '../../ts/lookup/protocol.ts';
import { RecordStream } from '../../ts/lookup/set/stream.ts';
import { digestRecords } from '../../ts/lookup/set/version.ts';
import { concatBytes, toHex, withRun } from '../../ts/runtime/index.ts';
import { Pool } from '../../ts/runtime/pool.ts';
import { ADDRESS, framed, httpClient, split } from '../lookup/http-support.ts';
import {
  clientOf,
  failure,
  fixedKey,
  found,
  loaded,
  mapCache,
  names,
  randomRecords,
  saved,
  senderOf,
} from '../lookup/support.ts';
import { watchSecrets } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';
import { contains, messagesOf, shapeOf } from '../support/roles.ts';

const pir = (entries, options = {}) => senderOf(entries, { method: 'pir', key: fixedKey(), ...options });
const labelled = (count: number, first = 0) =>
  names(count, first).map((item) => ({ item, label: `of ${item}` }));
const isOf =
  ({ tag }) =>
  (message: Uint8Array) =>
    Buffer.from(message).readUInt32LE() === tag;
const sentOf = (client, { tag }) =>
  messagesOf(client.sent)
    .filter((each) => each.tag === tag)
    .map(({ bytes }) => bytes);

describe('a query', () => {
  it('finds its items, repeats included, in 170 KB for one, under a proof', async () => {
    const sender = await pir(names(1700));
    const client = await clientOf(sender, { publicKey: sender.publicKey });
    const { matches, stats } = await client.intersect(names(1, 1699));
    expect([matches.length, stats.method]).toEqual([1, 'pir']);
    expect(stats.bytesSent + stats.bytesReceived).toBeLessThan(170_000);
    expect(await found(client, [...names(2, 1699), ...names(1, 1699)])).toEqual([
      ...names(1, 1699),
      ...names(1, 1699),
    ]);
    expect(await found(client, [])).toEqual([]);
    expect(await found(await clientOf(await pir([])), names(1))).toEqual([]);
  });

  it('gets labels of 4 KB, in several requests, none of them above 4 MB', async () => {
    const entries = names(20).map((item, at) => ({ item, label: seededBytes(at, 4096 - at) }));
    const client = await httpClient(handler(await pir(entries)));
    const { matches } = await client.intersect(names(33, 5));
    expect(matches).toEqual(entries.slice(5).map((entry, index) => ({ ...entry, index })));
    const bodies = client.log.slice(2).map(({ init }) => split(init.body));
    expect(new Set(bodies.map((body) => toHex(body.find(isOf(Keys))!.subarray(0, 40)))).size).toBe(2);
    expect(
      Math.max(...client.log.map(({ init, reply }) => Math.max(reply.length, init.body?.length ?? 0))),
    ).toBeLessThan(4e6);
  });

  it('shows the same sizes whatever its items, none of them, and leaves no secret', async () => {
    const [sender, secrets] = [await pir(labelled(50)), watchSecrets()];
    const clients = [];
    for (const items of [names(3), names(3, 100), names(1)]) {
      clients.push(await clientOf(sender));
      await clients.at(-1).intersect(items, { padTo: 3 });
    }
    for (const { sent, received } of clients) {
      expect([shapeOf(sent), shapeOf(received)]).toEqual([
        shapeOf(clients[0].sent),
        shapeOf(clients[0].received),
      ]);
      expect(contains([...sent, ...received], 'example.com')).toBe(false);
    }
    // The table has one bucket, so each of these asks for the same one.
    const pieces = clients.flatMap((client) =>
      [Keys, Queries].flatMap((type) => toHex(sentOf(client, type)[0]).match(/.{48}/g)!),
    );
    expect(new Set(pieces).size).toBe(pieces.length);
    await sender.close();
    expect(secrets.count()).toBeGreaterThan(0);
    expect(secrets.left(clients.flatMap(({ sent, received }) => [...sent, ...received]))).toEqual([]);
  });

  it('gives prefix bits away only if allowed, in sorted order', async () => {
    const sender = await pir(labelled(300), { prefixBits: 4 });
    await expect(clientOf(sender, { allowPrefixBits: 3 })).rejects.toMatchObject(failure('MISMATCH'));
    const client = await clientOf(sender, { allowPrefixBits: 4 });
    const { matches } = await client.intersect(names(5, 297), { padTo: 6 });
    expect(matches).toEqual(labelled(3, 297).map((entry, index) => ({ ...entry, index })));
    const parts = new Uint32Array(sentOf(client, Parts)[0].buffer);
    expect([parts.length, Math.max(...parts) < 16, new Set(parts).size > 1]).toEqual([6, true, true]);
    expect(parts).toEqual(parts.toSorted());
  });

  it('costs 64 for each scan, and is refused at once above maxDownloadBytes', async () => {
    const charged: number[] = [];
    const admit = ({ items }) => charged.push(items) > 0;
    await (await clientOf(await pir(names(2), { labelBytes: 65 }), {}, { admit })).intersect(names(2));
    expect(charged.filter(Boolean)).toEqual([256]);
    const client = await clientOf(await pir(names(2)), { maxDownloadBytes: 40_000 });
    await expect(client.intersect(names(2))).rejects.toMatchObject(failure('LIMIT'));
    expect(sentOf(client, Keys)).toEqual([]);
  });

  it('can be aborted while others share its pass, and frees the memory of all', async () => {
    const sender = await pir(names(10));
    const clients = await Promise.all([0, 1, 2].map(() => clientOf(sender)));
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === 'answering' && controller.abort();
    const [aborted, ...others] = await Promise.allSettled([
      clients[0].intersect(names(40), { signal: controller.signal, onProgress }),
      ...clients.slice(1).map((client) => found(client, names(12, 8))),
    ]);
    expect(aborted).toMatchObject({ reason: failure('ABORTED') });
    expect(others).toEqual(Array(2).fill({ status: 'fulfilled', value: names(2, 8) }));
    await expect.poll(() => Pool.bytesHeld(), { timeout: 20_000 }).toBe(0);
  });
});

describe('a bad answer', () => {
  /** Asks over HTTP through `change`, which gets each message of a reply. Gives the outcome, and what was sent. */
  async function askThrough(sender, change, items = names(2, 1)) {
    const [handle, sent] = [handler(sender), [] as number[][]];
    const fetch = async (url, init) => {
      sent.push(split(init.body ?? new Uint8Array()).map(({ length }) => length));
      const response = await handle(new Request(url, init));
      return new Response(
        concatBytes(split(new Uint8Array(await response.arrayBuffer())).map(change)),
        response,
      );
    };
    const client = await connect(ADDRESS, { fetch, cache: false });
    const outcome = await found(client, items).catch(({ code, message }) => `${code}: ${message}`);
    await client.close();
    return { outcome, sent };
  }

  const nth = (type, wanted: number, change) => {
    let seen = 0;
    return (message) =>
      isOf(type)(message) && seen++ === wanted ? framed(type, change(message.slice(8))) : message;
  };
  const flip = (at: number) => (bytes) => bytes.map((byte, i) => (i === at ? byte ^ 128 : byte));

  it('is one local error, whichever part is spoiled, replayed or cut', async () => {
    const sender = await pir(names(1400));
    const replies: Uint8Array[] = [];
    const clean = await askThrough(sender, (message) => replies[replies.push(message) - 1]);
    expect(clean.outcome).toEqual(names(2, 1));
    expect(replies.at(-1)!.length).toBeGreaterThan(1000);
    const earlier = replies.find(isOf(Answer))!.slice(8);
    const outcomes = new Set();
    for (const change of [
      nth(Answer, 0, flip(2)),
      nth(Answer, 1, flip(20_479)),
      nth(Answer, 0, () => earlier),
      nth(Answer, 1, (bytes) => bytes.fill(0)),
      nth(Stash, 0, flip(30)),
      nth(Stash, 0, (bytes) => bytes.subarray(0, -16)),
      nth(Stash, 0, (bytes) => bytes.subarray(0, -1)),
      nth(Stash, 0, () => new Uint8Array()),
    ]) {
      const { outcome, sent } = await askThrough(sender, change);
      expect(sent).toEqual(clean.sent);
      outcomes.add(outcome);
    }
    expect([...outcomes]).toEqual([expect.stringMatching(/^PROTOCOL: .*result is unknown/)]);
    const { outcome } = await askThrough(
      sender,
      nth(Stash, 0, () => new Uint8Array(14_016)),
    );
    expect(outcome).toMatch(/^PROTOCOL/);
  });

  it('is not taken for no match if its stash is that of an earlier request', async () => {
    const sender = await pir(names(2));
    const replies: Uint8Array[] = [];
    await askThrough(sender, (message) => replies[replies.push(message) - 1]);
    const { parameters } = stateOf(sender).snapshot.tables[0].table;
    await sender.update({ add: names(1, 2) });
    expect(stateOf(sender).snapshot.tables[0].table.parameters).toEqual(parameters);
    const replay = nth(Stash, 0, () => replies.find(isOf(Stash))!.slice(8));
    expect((await askThrough(sender, replay)).outcome).toMatch(/^PROTOCOL: .*result is unknown/);
  });

  it('of a dummy that hits is ignored, though no output is remembered for it', async () => {
    const keys = { count: 0, given: [], index: { forEachMatch: async () => {} } };
    const match = async () => ({ positions: [0], sealed: new Uint8Array(40) });
    const answered = { keys, labelBytes: 8, sealedBytes: 40, outputs: new Uint8Array(), match };
    expect(await withRun({}, (run) => matchesOf(run, answered))).toEqual([]);
  });

  it('does not keep the next request of its query from leaving', async () => {
    const sender = await pir(names(2), { labelBytes: 4096 });
    const { outcome, sent } = await askThrough(sender, nth(Answer, 0, flip(2)), names(33));
    expect([outcome.slice(0, 8), sent.length]).toEqual(['PROTOCOL', 4]);
  });

  it('from a table of another size is not taken for no match, and the sender hears nothing of it', async () => {
    const [sender, larger] = [await pir(labelled(100)), await pir(labelled(600))];
    const [table, other] = [sender, larger].map((each) => stateOf(each).snapshot.tables[0].table);
    table.encoded = other.encoded;
    const client = await clientOf(sender);
    await expect(client.intersect(names(1))).rejects.toMatchObject(failure('PROTOCOL'));
    await client.close();
    await expect(client.answered).resolves.toBeUndefined();
  });
});

describe('a set', () => {
  it('is updated under a client, who retries with fresh keys where the table was rebuilt', async () => {
    const sender = await pir(labelled(150));
    const handle = handler(sender);
    let requests = 0;
    const client = await httpClient(async (request) => {
      if (++requests === 3) await sender.update({ add: labelled(600, 150), remove: names(1) });
      return handle(request);
    });
    expect(await found(client, [...names(2), ...names(1, 700)])).toEqual([...names(1, 1), ...names(1, 700)]);
    const bodies = client.log.slice(1).map(({ init }) => split(init.body));
    expect(bodies.filter(([header]) => isOf(Evaluate)(header))).toHaveLength(1);
    const seeds = bodies.slice(1).map(([, keys]) => toHex(keys.subarray(0, 40)));
    expect(new Set(seeds).size).toBe(2);
    await sender.update({ add: [{ item: names(1, 1)[0], label: 'changed' }] });
    expect((await client.intersect(names(1, 1))).matches[0].label).toBe('changed');
  });

  it.each([['pir'], [['pir', 'dh']], [['fhe', 'pir']]])(
    'by %j is saved, and loaded with the same table',
    async (method) => {
      const sender = await pir(labelled(150), { method, querySize: 1, cursor: 'here' });
      await sender.update({ add: labelled(400, 150) });
      const bytes = await saved(sender);
      const idsOf = (each) => stateOf(each).snapshot.tables.map(({ id }) => id);
      const [whole, serving] = [await loaded(bytes), await loadForServing([bytes])];
      for (const each of [whole, serving]) {
        expect([idsOf(each), each.size, each.cursor]).toEqual([idsOf(sender), 550, 'here']);
        expect(await found(await clientOf(each, { methods: ['pir'] }), names(2, 549))).toEqual(names(1, 549));
      }
      expect(stateOf(serving).snapshot).not.toHaveProperty('records');
      await expect(serving.update({ add: [] })).rejects.toMatchObject(failure('UNSUPPORTED'));
      await serving.close();
    },
  );

  it('streams by in bounded memory, with the digest of the whole, and in order or not at all', async () => {
    const [step, count] = [2 ** 17, 2 ** 20];
    const bytes = seededBytes('stream', 16 * count);
    for (let at = 0; at < count; at++) new DataView(bytes.buffer).setUint32(16 * at, 4096 * at);
    const segments = Array.from({ length: bytes.length / step }, (_, at) =>
      bytes.subarray(at * step, (at + 1) * step),
    );
    let pulled = 0;
    async function* pull(list) {
      for (pulled = 0; pulled < list.length; pulled++) yield list[pulled];
    }
    await withRun({}, async (run) => {
      const stream = new RecordStream(run, fixedKey(), 16, pull(segments));
      const views = await stream.read(4096 * 8000, 4096 * 9000);
      expect(Buffer.concat(views).equals(bytes.subarray(16 * 8000, 16 * 9000))).toBe(true);
      expect(pulled).toBeLessThan(segments.length / 3);
      await stream.read(2 ** 31, 2 ** 31 + 1);
      expect(await stream.read(0, 2 ** 30)).toEqual([]);
      expect(await stream.digest()).toEqual(await digestRecords(run, fixedKey(), new Records(16, segments)));
      const swapped = [...segments.slice(32, 64), ...segments.slice(0, 32)];
      await expect(new RecordStream(run, fixedKey(), 16, pull(swapped)).digest()).rejects.toMatchObject(
        failure('CORRUPT'),
      );
    });
  });
});

describe('a set that offers dh too', () => {
  async function both(size: number) {
    const settings = settingsFrom({ method: ['dh', 'pir'] });
    const sender = await senderFromRecords({
      key: fixedKey(),
      settings,
      records: randomRecords('crowd', size),
    });
    await sender.update({ add: names(2) });
    return sender;
  }
  const methodFor = async (client, items, options?) => (await client.intersect(items, options)).stats.method;

  it('is asked by pir for a few items, and by dh for many, once the filter has paid off, or when that is held', async () => {
    const [sender, cache] = [await both(100_000), mapCache()];
    expect(await methodFor(await clientOf(sender), names(1), { padTo: 20 })).toBe('dh');
    expect(await methodFor(await clientOf(sender, { methods: ['dh'] }), names(1))).toBe('dh');
    const client = await clientOf(sender, { cache });
    const methods: string[] = [];
    // Present and absent items alike.
    for (let query = 0; query < 5; query++) methods.push(await methodFor(client, names(1, query)));
    expect(methods).toEqual(['pir', 'pir', 'pir', 'dh', 'dh']);
    expect(await methodFor(await clientOf(sender, { cache }), names(1))).toBe('dh');
    await sender.close();
  });

  it('is asked by dh while its filter is the smaller', async () => {
    const sender = await Sender.create(names(100), { method: ['pir', 'dh'] });
    expect(await methodFor(await clientOf(sender), names(1))).toBe('dh');
    await sender.close();
  });
});
