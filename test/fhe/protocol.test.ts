import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { primeBelow } from '../../ts/blocks/fhe/parameters.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import { encodePlan } from '../../ts/lookup/methods/fhe/plan.ts';
import { configure, withRun } from '../../ts/runtime/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { contains, messagesOf, runRoles, shapeOf } from '../support/roles.ts';
import { asking, lookUp, plainLookUp, planWith, randomRows, tableOf, withResults } from './support.ts';

const set = randomRows(1, 300, 8);
const undecrypted = {
  name: 'PsiError',
  code: 'PROTOCOL',
  message: expect.stringContaining('did not decrypt'),
};

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  configure({ threads: 2 });
});

describe('a wrong decryption is an error, never "no match"', () => {
  test('as the modulus shrinks, and the noise overflows in ever more coefficients', async () => {
    const outcomes = [];
    // From enough down to too little, closely around the edge.
    for (const first of [2 ** 29, 2 ** 25.4, 2 ** 25, 2 ** 24.6, 2 ** 24.2, 2 ** 22]) {
      const plan = planWith([4], { sealedBytes: 8 });
      const fhe = { ...plan.fhe, primes: [primeBelow(Math.round(first), 4096), 65537] };
      const table = await tableOf(set, { sealedBytes: 8 }, { ...plan, fhe });
      const outcome = await lookUp(table, set.slice(0, 50), 8).catch((error) => error);
      if (outcome instanceof Error) expect(outcome).toMatchObject(undecrypted);
      else expect(outcome.found).toEqual(plainLookUp(set, set.slice(0, 50)));
      outcomes.push(outcome instanceof Error);
    }
    expect([outcomes[0], outcomes.at(-1)]).toEqual([false, true]);
  });

  test.each([
    ['one coefficient of a tag', (result, i) => (i === 0 ? result.with(2, result[2] ^ 2) : result)],
    ['one coefficient of a label', (result, i) => (i === 4 ? result.with(2, result[2] ^ 2) : result)],
    ['an answer of zeros', (result) => new Uint8Array(result.length)],
  ])('for %s', async (_, spoil) => {
    const table = await tableOf(set, { sealedBytes: 8 }, planWith([4], { sealedBytes: 8 }));
    await expect(lookUp(withResults(table, spoil), randomRows(2, 3), 8)).rejects.toMatchObject(undecrypted);
  });
});

test('what each side sends has the same shape whatever matches, is fresh, and holds no id', async () => {
  const table = await tableOf(set, { sealedBytes: 8 });
  const queries = [set.slice(0, 20), set.slice(0, 20), randomRows(3, 20), set.slice(0, 1)];
  const runs = await Promise.all(queries.map((query) => lookUp(table, query, 8)));
  for (const side of [0, 1]) {
    for (const { frames } of runs) expect(shapeOf(frames[side])).toEqual(shapeOf(runs[0].frames[side]));
    for (const row of queries[0]) expect(contains(runs[0].frames[side], row.subarray(0, 8))).toBe(false);
    for (const { bytes } of messagesOf(runs[0].frames[side])) {
      for (const at of [0, 64, bytes.length - 16])
        expect(contains(runs[1].frames[side], bytes.subarray(at, at + 16))).toBe(false);
    }
  }
});

test("a query's key cannot read another's answer", async () => {
  const table = await tableOf(set, { sealedBytes: 8 });
  const recorded = messagesOf((await lookUp(table, [set[0]], 8)).frames[1]);
  const replaying = withResults(table, (_, i) => recorded[i].bytes);
  await expect(lookUp(replaying, [set[0]], 8)).rejects.toMatchObject(undecrypted);
});

test('a client that warmed up gets the same result, also if the table has changed since', async () => {
  const table = await tableOf(set, { sealedBytes: 8 });
  for (const parameters of [table.parameters, encodePlan(planWith([3, 3]), 1)]) {
    const { results } = await runRoles(
      (run) => {
        fheClient.warmUp(run, { size: 1, sealedBytes: 8, parameters });
        return asking(table, [set[5]], 8)(run);
      },
      (run) => table.answer(run, 1),
    );
    expect(results[0]).toEqual({ positions: [0], sealed: set[5].slice(32) });
  }
});

test('an answer over the limit is refused before anything is sent', () =>
  withRun({}, async (run) => {
    const offer = { size: 1, sealedBytes: 0, parameters: encodePlan(planWith([2]), 2 ** 32 - 1) };
    const asked = fheClient.query(run, {
      offer,
      items: 1,
      ids: new Uint8Array(16),
      maxDownloadBytes: 2 ** 28,
    });
    await expect(asked).rejects.toMatchObject({
      code: 'LIMIT',
      message: expect.stringContaining('maxDownloadBytes'),
    });
  }));

test('plain workers, without shared memory, give the same result', async () => {
  vi.stubGlobal('crossOriginIsolated', false);
  configure({ threads: 3 });
  const query = [...set.slice(0, 9), ...randomRows(5, 9)];
  expect((await lookUp(await tableOf(set, { sealedBytes: 8 }), query, 8)).found).toEqual(
    plainLookUp(set, query),
  );
});

test("SEAL's memory and ours level off over a thousand queries, some of them aborted", async () => {
  configure({ threads: 0 });
  const [memories, { instantiate }] = [[], WebAssembly];
  vi.spyOn(WebAssembly, 'instantiate').mockImplementation(async (...given) => {
    const made = await instantiate(...given);
    // Kernels export no memory.
    memories.push(
      ...Object.values(made.exports ?? {}).filter((value) => value instanceof WebAssembly.Memory),
    );
    return made;
  });
  const rows = randomRows(6, 1);
  const table = await tableOf(rows, {}, planWith([2], { tagParts: 1 }));
  const sizes = [];
  for (let i = 0; i < 1000; i++) {
    if (i % 4 === 3) {
      // While the key is made, or once it is in use.
      const signal = i % 8 === 3 ? AbortSignal.timeout(1) : undefined;
      await withRun({ signal }, (run) =>
        asking(
          table,
          rows,
        )(run)
          .next()
          .then(({ value }) => value.roles[0].next()),
      ).catch((error) => expect(error.code).toBe('ABORTED'));
    } else expect((await lookUp(table, rows)).found.size).toBe(1);
    if (i === 100 || i === 999) sizes.push(memories.map(({ buffer }) => buffer.byteLength));
  }
  expect(memories.length).toBe(1);
  expect(sizes[1]).toEqual(sizes[0]);
  await expectNoWasmLeak();
});

test.each([0, 1])(
  'with %i threads a client evaluates no code from text, and lets Node exit',
  async (threads) => {
    const script = fileURLToPath(new URL('one-query.ts', import.meta.url));
    const args = ['--disallow-code-generation-from-strings', '--import', 'tsx', script, String(threads)];
    // SEAL's worker stays for 30 seconds, so a process that waited for it would be cut off.
    const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 28_000 });
    expect(JSON.parse(stdout)).toEqual([{ index: 1, item: 'ada', label: 'Lovelace' }]);
  },
);
