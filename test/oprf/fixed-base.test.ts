import { createHash } from 'node:crypto';
import { ristretto255_hasher, ristretto255_oprf } from '@noble/curves/ed25519.js';
import { beforeEach, expect, test } from 'vitest';
import { curveOprfAddBlind, curveTable } from '#kernels/curve';
import { threadPlatform } from '#threads';
import { generator, pointsFor } from '../../ts/blocks/group/index.ts';
import * as oprf from '../../ts/blocks/oprf/index.ts';
import { concatBytes, configure, loadSodium, type Run, utf8, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { decode, encode, L, P, packed, seededScalar, split, times } from './numbers.ts';

// Small batches are to reach the workers too.
Object.assign(threadPlatform, { inPlaceMs: 0 });
beforeEach(() => configure({ threads: 0 }));

const sodium = await loadSodium();
const go = <T>(body: (run: Run) => Promise<T>) => withRun({}, body);
const key = seededScalar('key');
const publicKey = sodium.crypto_scalarmult_ristretto255_base(key);
const items = times(300, (i) => seededBytes(i, i % 140));
const expected: Uint8Array[] = items.map((item) =>
  Reflect.get(ristretto255_oprf.voprf, 'evaluate')(key, item),
);
const hashToGroup = (item: Uint8Array) =>
  ristretto255_hasher.hashToCurve(item, { DST: oprf.groupTag('verifiable').tag }).toBytes();

test.each([0, 2])("outputs equal noble's at every small size, on %i threads", async (threads) => {
  configure({ threads });
  for (const count of [...times(18, (i) => i), 257, 300]) {
    const batch = packed(items.slice(0, count));
    const outputs = await go(async (run) => {
      const { blinded, blinds } = await oprf.addBlinds(run, batch);
      return oprf.subtractBlinds(run, publicKey, batch, blinds, await oprf.blindEvaluate(run, key, blinded));
    });
    expect(split(outputs, 64)).toEqual(expected.slice(0, count));
  }
});

test('a request is H(x) + r G, for blinds that reach every digit of every window, in every lane', async () => {
  const everyWindow = times(32, (digit) => BigInt(`0b${digit.toString(2).padStart(5, '0').repeat(50)}`));
  const blinds = [...everyWindow.slice(1), 1n, 16n, 2n ** 252n - 1n, 2n ** 252n, L - 1n];
  for (let shift = 0; shift < 4; shift++) {
    const list = [...blinds.slice(shift), ...blinds.slice(0, shift)].map(encode);
    const { out } = await go(async (run) => {
      const built = await curveTable(run, { base: generator() });
      if (!built.ok) throw new Error('No table');
      const inputs = { ...oprf.groupTag('verifiable'), ...packed(items.slice(0, list.length)) };
      return curveOprfAddBlind(run, { ...inputs, generatorTable: built.table, blinds: list });
    });
    expect(split(out)).toEqual(
      list.map((r, i) =>
        sodium.crypto_core_ristretto255_add(
          hashToGroup(items[i]),
          sodium.crypto_scalarmult_ristretto255_base(r),
        ),
      ),
    );
  }
});

test('blinds are fresh for each item and each run, and wiped with the run', async () => {
  const same = packed(times(50, () => utf8('ada@example.com')));
  const runs = await Promise.all(times(2, () => go((run) => oprf.addBlinds(run, same))));
  expect(new Set(runs.flatMap(({ blinded }) => split(blinded).map(decode))).size).toBe(100);
  expect(runs[0].blinds).toEqual(new Uint8Array(50 * 32));
});

test.each([0, 1, 2, 3, 6])(
  'a right guess of item %i causes no error, and spoils no other output',
  async (guessed) => {
    const batch = packed(items.slice(0, 7));
    const outputs = await go(async (run) => {
      const { blinded, blinds } = await oprf.addBlinds(run, batch);
      // The sender takes its guess off the request, which leaves the client with the identity.
      const requests = split(blinded);
      requests[guessed] = sodium.crypto_core_ristretto255_sub(requests[guessed], hashToGroup(items[guessed]));
      return oprf.subtractBlinds(
        run,
        publicKey,
        batch,
        blinds,
        await oprf.blindEvaluate(run, key, concatBytes(requests)),
      );
    });
    const transcript = [
      Uint8Array.of(0, guessed),
      items[guessed],
      Uint8Array.of(0, 32),
      encode(0n),
      utf8('Finalize'),
    ];
    const ofIdentity = new Uint8Array(createHash('sha512').update(concatBytes(transcript)).digest());
    expect(split(outputs, 64)).toEqual(times(7, (i) => (i === guessed ? ofIdentity : expected[i])));
  },
);

test('a public key or a reply that is no element, or is the identity, is refused', async () => {
  const batch = packed(items.slice(0, 6));
  const finish = (against: Uint8Array, reply?: Uint8Array) =>
    go(async (run) => {
      const { blinded, blinds } = await oprf.addBlinds(run, batch);
      blinded.set(reply ?? [], 5 * 32);
      return oprf.subtractBlinds(run, against, batch, blinds, blinded);
    });
  for (const bad of [0n, P, 8n, P - decode(publicKey)].map(encode)) {
    await expect(finish(bad)).rejects.toMatchObject({
      code: 'PROTOCOL',
      message: expect.stringContaining('public key'),
    });
    await expect(finish(publicKey, bad)).rejects.toMatchObject({ code: 'PROTOCOL', index: 5 });
  }
});

test('each of many senders gets the table of its own key', async () => {
  const batch = packed(items.slice(0, 2));
  for (const name of [...times(8, (i) => i), 7, 0, 5]) {
    const own = seededScalar(`sender ${name}`);
    await go(async (run) => {
      const { blinded, blinds } = await oprf.addBlinds(run, batch);
      const evaluated = await oprf.blindEvaluate(run, own, blinded);
      expect(
        await oprf.subtractBlinds(run, await oprf.publicKey(run, own), batch, blinds, evaluated),
      ).toEqual(await oprf.evaluate(run, 'verifiable', own, batch));
    });
  }
});

test.each([1, 7, 300])(
  'a proof of %i elements is the same from kept points as from decoded ones',
  async (count) => {
    configure({ threads: 2 });
    const batch = packed(items.slice(0, count));
    await go(async (run) => {
      const [sent, received, answered] = times(3, () => pointsFor(count));
      const { blinded, blinds } = await oprf.addBlinds(run, batch, sent);
      const evaluated = await oprf.blindEvaluate(run, key, blinded, received);
      await oprf.subtractBlinds(run, publicKey, batch, blinds, evaluated, answered);
      const verifies = (proof: Uint8Array, points?: [Uint8Array, Uint8Array]) =>
        oprf.verify(run, publicKey, blinded, evaluated, proof, points);
      expect(await verifies(await oprf.prove(run, key, blinded, evaluated, received))).toBe(true);
      const proof = await oprf.prove(run, key, blinded, evaluated);
      expect(await verifies(proof, [sent, answered])).toBe(true);
      expect(await verifies(proof, [sent, sent])).toBe(false);
    });
  },
);
