// What a sender that deviates, or an eavesdropper, must not gain.
import { afterEach, expect, test, vi } from 'vitest';
import * as bins from '../../ts/blocks/bins/index.ts';
import { connect, PsiError } from '../../ts/index.ts';
import { Part, paddedBytes, planShape } from '../../ts/lookup/methods/dh/shape.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import { capacityOf, encodePlan, queryBytes } from '../../ts/lookup/methods/fhe/plan.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { planWith } from '../fhe/support.ts';
import { owned, serving } from '../node/support.ts';
import { messagesOf, shapeOf } from '../support/roles.ts';
import { clientOf, crowdedSender, failure, fixedKey, found, names, senderOf } from './support.ts';

afterEach(() => vi.restoreAllMocks());

test.each(['fhe', 'fhe-direct'])(
  '%s: items that find no bin fail the query on the client alone',
  async (method) => {
    const sender = await senderOf(['abcd'], { method, querySize: 2 });
    const [usual, steered] = [await clientOf(sender), await clientOf(sender)];
    await usual.intersect(['abcd', 'efgh']);
    const crowded = new PsiError('LIMIT', 'The items fit no cuckoo table.');
    vi.spyOn(bins, 'cuckooHash').mockRejectedValueOnce(crowded);
    await expect(steered.intersect(['abcd', 'efgh'])).rejects.toBe(crowded);
    await Promise.all([usual.close(), steered.close(), steered.answered]);
    const kindsOf = ({ sent }) => sent.map(([kind]) => kind).filter((kind) => kind !== 3 && kind !== 7);
    expect([shapeOf(steered.sent), kindsOf(steered)]).toEqual([shapeOf(usual.sent), kindsOf(usual)]);
  },
);

test('a client that names its normalizers sends nothing to a set with others, also after a swap', async () => {
  const options = { key: fixedKey(), prefixBits: 4 };
  const { server } = await serving();
  await server.swap(await senderOf(names(1), { ...options, normalize: 'email' }));
  await expect(connect(server.url, { allowPrefixBits: 4, normalize: 'text' })).rejects.toMatchObject(
    failure('MISMATCH'),
  );
  const client = await owned(connect(server.url, { allowPrefixBits: 4, normalize: ['email'] }));
  expect(await found(client, names(2))).toEqual(names(1));
  await server.swap(await senderOf(names(1), { ...options, normalize: 'text' }));
  await expect(client.intersect(names(2))).rejects.toThrow(/not those that the client requires/);
  await expect(connect(server.url, { normalize: 'nonsense' })).rejects.toMatchObject(
    failure('INVALID_INPUT'),
  );
});

test.each([0, 3, 5000])('all buckets of a set of %i have one length on the wire', async (size) => {
  const client = await clientOf(await crowdedSender(size, [], { prefixBits: 5 }), { allowPrefixBits: 5 });
  await client.intersect(names(400));
  const parts = messagesOf(client.received).filter(({ tag }) => tag === Part.tag);
  expect([parts.length, new Set(parts.map(({ bytes }) => bytes.length)).size]).toEqual([32, 1]);
  expect(size === 0 || new Set(parts.map(({ bytes }) => Part.decode(bytes).addedCount)).size > 1).toBe(true);
});

test('the padding of a large bucket adds less than a sixth', () => {
  const shape = planShape(2 ** 24, 2 ** -40, 46, 12);
  expect(paddedBytes(shape, 2 ** 24) / (4096 * (46 + 42 / 8))).toBeLessThan(7 / 6);
});

test('a plan that would have the client upload gigabytes is refused before anything is sent', () =>
  withRun({}, async (run) => {
    const plan = planWith([16, 16], { copies: 16, tagParts: 1 });
    const offer = { size: 1, sealedBytes: 0, parameters: encodePlan(plan, 1) };
    const items = capacityOf(plan) * Math.ceil(2 ** 28 / queryBytes(plan));
    const query = { offer, items, ids: new Uint8Array(), maxDownloadBytes: 2 ** 28, retrieve: vi.fn() };
    await expect(fheClient.query(run, query)).rejects.toThrow(/The request would take/);
    expect(query.retrieve).not.toHaveBeenCalled();
  }));
