import { expect, type MockInstance, test, vi } from 'vitest';
import * as fourq from '../../ts/blocks/oprf/fourq.ts';
import * as oprf from '../../ts/blocks/oprf/index.ts';
import { configure, utf8, withRun } from '../../ts/runtime/index.ts';
import { packed, seededScalar, times } from './numbers.ts';

const COUNT = 600;
const key = seededScalar('key');
const items = packed(times(COUNT, (i) => utf8(`item ${i}`)));
const spoilLast = (elements: Uint8Array) => elements.fill(0xff, -32);

test.each(
  Object.entries({
    async fourq(run) {
      const { blinded, blinds } = await fourq.blind(run, items);
      return fourq.finalize(run, await fourq.publicKey(run, key), blinds, spoilLast(blinded));
    },
    async 'added blinds'(run) {
      const { blinded, blinds } = await oprf.addBlinds(run, items);
      return oprf.subtractBlinds(run, await oprf.publicKey(run, key), items, blinds, spoilLast(blinded));
    },
    async 'multiplied blinds'(run) {
      const { blinded, blinds } = await oprf.blind(run, 'verifiable', items);
      return oprf.finalize(run, items, blinds, spoilLast(blinded));
    },
  }),
)('%s: the outputs before a refused element are wiped', async (_, finish) => {
  configure({ threads: 0 });
  let invoke: MockInstance;
  const refused = withRun({}, (run) => {
    invoke = vi.spyOn(run, 'invoke');
    return finish(run);
  });
  await expect(refused).rejects.toMatchObject({ code: 'PROTOCOL', index: COUNT - 1 });
  const batches = invoke.mock.calls.filter(([, { evaluated }]) => evaluated).map(([, { out }]) => out);
  expect(batches.length).toBeGreaterThan(1);
  expect(new Set(batches.flatMap((out) => [...out]))).toEqual(new Set([0]));
});
