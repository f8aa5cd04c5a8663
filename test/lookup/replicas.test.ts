// Clients that wander among replicas, which share a key and nothing else.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { handler } from '../../ts/http.ts';
import { senderFromRecords, stateOf } from '../../ts/lookup/internal.ts';
import { Fetch, Outline, Part } from '../../ts/lookup/methods/dh/shape.ts';
import { Retrieve } from '../../ts/lookup/protocol.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { guarded } from '../support/guards.ts';
import { mutate } from '../support/mutations.ts';
import { EFFORT, seededDraws } from '../support/random.ts';
import { messagesOf } from '../support/roles.ts';
import { framed, httpClient, split } from './http-support.ts';
import {
  clientOf,
  crowdedSender,
  fixedKey,
  found,
  loaded,
  mapCache,
  names,
  saved,
  senderOf,
} from './support.ts';

/** The same set, with no history. */
function replicaOf(sender) {
  const { key, settings, local } = stateOf(sender);
  return senderFromRecords({ key, settings, records: local.records });
}

const traffic = ({ stats }) => stats.bytesSent + stats.bytesReceived;
const labelled = (items, label) => items.map((item) => ({ item, label }));

describe('catching up with no history', () => {
  test.each([1, 100, 2000])(
    'costs at most 64 bytes for each of %i changes, and 4 KB, forwards and back',
    async (changes) => {
      const removed = Math.floor(changes / 2);
      const older = await crowdedSender(200_000, names(removed));
      const newer = await replicaOf(older);
      await newer.update({ remove: names(removed), add: names(changes - removed, 5000) });
      let sender = older;
      const client = await httpClient(handler(() => sender));
      await client.intersect([]);
      const unchanged = traffic(await client.intersect(names(1, 5000)));
      for (const [next, expected] of [
        [newer, 1],
        [older, 0],
      ]) {
        sender = await replicaOf(next);
        const result = await client.intersect(names(1, 5000));
        expect([result.matches.length, client.info.version]).toEqual([expected, sender.version]);
        expect(traffic(result) - unchanged).toBeLessThan(64 * changes + 4096);
      }
    },
  );

  test('takes only the labels that differ from a replica that was prepared apart', async () => {
    const entries = labelled(names(1500), 'first');
    const [one, other] = await Promise.all([0, 1].map(() => senderOf(entries, { key: fixedKey() })));
    await other.update({ add: labelled([...names(100, 100), ...names(100, 5000)], 'second') });
    const cache = mapCache();
    await (await clientOf(one, { cache })).intersect([]);
    const result = await (await clientOf(await replicaOf(other), { cache })).intersect(names(2, 199));
    expect(result.matches.map(({ label }) => label)).toEqual(['second', 'first']);
    expect(traffic(result)).toBeLessThan(200 * (64 + 46) + 4096 + 1000);
  });

  test('fetches everything where that is less', async () => {
    const [one, other] = await Promise.all(
      [0, 1].map((i) => senderOf(names(3000, 2000 * i), { key: fixedKey() })),
    );
    const cache = mapCache();
    const whole = traffic(await (await clientOf(one, { cache })).intersect([]));
    const result = await (await clientOf(other, { cache })).intersect(names(2, 1999));
    expect(result.matches).toEqual([{ index: 1, item: names(1, 2000)[0] }]);
    expect(traffic(result)).toBeLessThan(whole + 4096);
  });

  test('sends the same whatever the items are', async () => {
    const older = await crowdedSender(20_000, names(5));
    const newer = await replicaOf(older);
    await newer.update({ add: names(300, 5) });
    const requests = [];
    for (const items of [names(3), names(3, 100), names(3, 900)]) {
      const cache = mapCache();
      await (await clientOf(older, { cache })).intersect([]);
      const client = await clientOf(await replicaOf(newer), { cache });
      await client.intersect(items);
      requests.push(messagesOf(client.sent).filter(({ tag }) => [Retrieve.tag, Fetch.tag].includes(tag)));
      expect(requests.at(-1)).toEqual(requests[0]);
    }
    expect(requests[0]).toHaveLength(6);
  });

  test('ends in an error or the right filter, whatever becomes of a sketch or its answer', async () => {
    const older = await crowdedSender(3000, names(10));
    const newer = await replicaOf(older);
    await newer.update({ remove: names(5), add: names(5, 10) });
    const [first, handle] = [mapCache(), handler(await replicaOf(newer))];
    await (await httpClient(handler(older), { cache: first })).intersect([]);
    const draw = seededDraws('forged');
    const spoil = (body, type, change) =>
      concatBytes(
        split(body).map((bytes) =>
          new DataView(bytes.buffer).getUint32(bytes.byteOffset, true) === type.tag
            ? framed(type, change(type.decode(bytes.subarray(8))))
            : bytes,
        ),
      );
    const flipped = (bytes) =>
      bytes?.length ? bytes.map((byte) => (draw(bytes.length) < 2 ? byte ^ (1 << draw(8)) : byte)) : bytes;
    const outcomes = new Set();
    for (let round = 0; round < 60 * EFFORT; round++) {
      const meddling = async (request) => {
        let body = request.method === 'POST' ? new Uint8Array(await request.arrayBuffer()) : undefined;
        if (body && round % 3 === 0)
          body = spoil(body, Fetch, (fetch) => ({
            ...fetch,
            sketch: fetch.sketch && { ...fetch.sketch, packed: flipped(fetch.sketch.packed) },
          }));
        const response = await handle(new Request(request, { body }));
        let reply = new Uint8Array(await response.arrayBuffer());
        const isDelta =
          body && split(reply).length === 3 && Outline.decode(split(reply)[1].subarray(8)).delta;
        if (isDelta && round % 3 === 1)
          reply = spoil(reply, Part, (part) => ({ ...part, added: flipped(part.added) }));
        if (isDelta && round % 3 === 2)
          reply = spoil(reply, Part, (part) => ({ ...part, removed: mutate(part.removed, draw) }));
        return new Response(reply, response);
      };
      const client = await httpClient(meddling, { cache: { get: first.get, set: async () => {} } });
      const [error] = await guarded(`round ${round}`, async () =>
        expect(await found(client, names(20))).toEqual(names(10, 5)),
      );
      outcomes.add(
        error?.code ??
          (client.log.at(-1).method === 'GET' || client.log.at(-1).reply.length > 10_000 ? 'whole' : 'delta'),
      );
    }
    expect([...outcomes]).toEqual(expect.arrayContaining(['PROTOCOL', 'whole']));
  });
});

test('every answer is that of one version, through updates in any batches, restarts and rollbacks', async () => {
  const ITEMS = names(12);
  const change = fc.record({ item: fc.constantFrom(...ITEMS), label: fc.constantFrom('x', 'y', undefined) });
  const step = fc.record({
    action: fc.constantFrom('advance', 'advance', 'ask', 'ask', 'restart', 'roll back', 'forget', 'reload'),
    replica: fc.nat(2),
    size: fc.integer({ min: 1, max: 8 }),
  });
  const start = await saved(await senderOf(labelled(names(150, 100), 'z'), { key: fixedKey() }));
  const property = fc.asyncProperty(
    fc.array(change, { minLength: 30, maxLength: 30 }),
    fc.array(step, { minLength: 16, maxLength: 16 }),
    fc.infiniteStream(fc.nat(2)),
    async (log, steps, route) => {
      const stateAt = (cursor) =>
        [...new Map(log.slice(0, cursor).map(({ item, label }) => [item, label]))]
          .filter(([, label]) => label)
          .sort();
      const replicas = await Promise.all([0, 1, 2].map(() => loaded(start)));
      const cursorOf = (sender) => Number(sender.cursor ?? 0);
      const cache = mapCache();
      const visit = () =>
        httpClient(
          handler(() => replicas[route.next().value]),
          { cache, remember: true },
        );
      let client = await visit();
      for (const { action, replica, size } of steps) {
        const sender = replicas[replica];
        if (action === 'advance') {
          const from = cursorOf(sender);
          const latest = [
            ...new Map(log.slice(from, from + size).map((entry) => [entry.item, entry])).values(),
          ];
          const remove = latest.filter(({ label }) => !label).map(({ item }) => item);
          await sender.update(
            { remove, add: latest.filter(({ label }) => label) },
            { cursor: `${from + size}` },
          );
        } else if (action === 'restart') replicas[replica] = await loaded(await saved(sender));
        else if (action === 'roll back') replicas[replica] = await loaded(start);
        else if (action === 'forget')
          replicas[replica] = await senderFromRecords({
            ...stateOf(sender),
            records: stateOf(sender).local.records,
          });
        else if (action === 'reload') client = await visit();
        else {
          const { matches } = await client.intersect(ITEMS);
          expect(replicas.map((each) => stateAt(cursorOf(each)))).toContainEqual(
            matches.map(({ item, label }) => [item, label]).sort(),
          );
        }
      }
    },
  );
  await fc.assert(property, { seed: 16, numRuns: 20 * EFFORT });
});
