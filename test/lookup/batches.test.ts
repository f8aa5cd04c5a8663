import { afterEach, expect, test, vi } from 'vitest';
import { MAX_PROOF_ELEMENTS } from '../../ts/blocks/oprf/index.ts';
import { configure } from '../../ts/index.ts';
import { Proof } from '../../ts/lookup/protocol.ts';
import { messagesOf } from '../support/roles.ts';
import { clientOf, loaded, mapCache, names, saved, senderOf } from './support.ts';

// Tiny chunks reach the boundaries that real ones reach at 65,024 items.
vi.mock('../../ts/lookup/protocol.ts', async (original) => ({
  ...(await original()),
  CHUNK_ITEMS: 2,
  PROOF_ITEMS: 16,
}));

afterEach(() => vi.unstubAllGlobals());

test('a proof covers whole chunks, and no more than RFC 9497 allows', async () => {
  const { CHUNK_ITEMS, PROOF_ITEMS } = await vi.importActual('../../ts/lookup/protocol.ts');
  expect([PROOF_ITEMS % CHUNK_ITEMS, PROOF_ITEMS <= MAX_PROOF_ELEMENTS]).toEqual([0, true]);
});

test.each([
  [0, true],
  [3, true],
  [2, false],
])('queries of several proofs are right on %i threads, with shared memory: %s', async (threads, shared) => {
  vi.stubGlobal('crossOriginIsolated', shared);
  configure({ threads });
  const first = await senderOf(names(10).map((item) => ({ item, label: item })));
  const cache = mapCache();
  await (await clientOf(first, { cache })).intersect([]);
  await first.update({ add: names(30, 10).map((item) => ({ item, label: item })), remove: names(1) });
  const sender = await loaded(await saved(first));
  for (const count of [15, 16, 17, 33]) {
    const client = await clientOf(sender, { cache, publicKey: sender.publicKey });
    const { matches } = await client.intersect(names(count));
    expect(matches.map(({ label }) => label)).toEqual(names(count - 1, 1));
    expect(messagesOf(client.received).filter(({ tag }) => tag === Proof.tag)).toHaveLength(
      Math.ceil(count / 16),
    );
  }
});
