import { describe, expect, test, vi } from 'vitest';
import { binCount } from '../../ts/blocks/bins/index.ts';
import { intersection, type PairOptions } from '../../ts/pair/index.ts';
import { gbf } from '../../ts/pair/intersection/gbf.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { seededSets } from '../support/random.ts';

vi.mock('../../ts/blocks/bins/index.ts', async (original) => {
  const bins = await original<typeof import('../../ts/blocks/bins/index.ts')>();
  return { ...bins, binCount: vi.fn(bins.binCount) };
});

const { first, second } = seededSets(1, 9, 8, 4);

async function outcomes(sender: PairOptions, receiver: PairOptions, keys = first) {
  const [a, b] = channelPair();
  const settled = await Promise.allSettled([
    intersection.send(a, keys, sender),
    intersection.receive(b, second, receiver),
  ]);
  await expectNoWasmLeak();
  return settled.map((outcome) =>
    outcome.status === 'rejected' ? outcome.reason.code : outcome.value.stats.method,
  );
}

test.each(['kkrt', 'psz'])(
  'a hashing failure in %s is an error on both sides, not a lost match',
  async (method) => {
    vi.mocked(binCount).mockImplementation((items) => items - 1);
    const codes = await outcomes({ method }, { method }).finally(() => vi.mocked(binCount).mockReset());
    expect(codes).toEqual(['LIMIT', 'LIMIT']);
  },
);

describe('the handshake', () => {
  test.each<[string, PairOptions, PairOptions]>([
    ['methods', { method: 'kkrt' }, { method: 'psz' }],
    ['normalizers', { normalize: 'email' }, {}],
    ['mutual', {}, { mutual: true }],
    ['gbf named by the receiver alone', {}, { method: 'gbf' }],
    ['gbf named by the sender alone', { method: 'gbf' }, {}],
  ])('finds a disagreement: %s', async (_, sender, receiver) => {
    expect(await outcomes(sender, receiver)).toEqual(['MISMATCH', 'MISMATCH']);
  });

  test('lets one side name the method', async () => {
    expect(await outcomes({ method: 'psz' }, {})).toEqual(['psz', 'psz']);
  });

  test("refuses a set past the peer's limit, or the method's", async () => {
    expect(await outcomes({}, { maxPeerItems: 8 })).toEqual(['LIMIT', 'LIMIT']);
    const tooMany = Array.from({ length: gbf.maxItems + 1 }, (_, i) => String(i));
    expect(await outcomes({ method: 'gbf' }, { method: 'gbf' }, tooMany)).toEqual(['LIMIT', 'LIMIT']);
  });
});

test.each(['kkrt', 'psz', 'gbf'])('an abort in the middle of %s ends both sides', async (method) => {
  const controller = new AbortController();
  const onProgress = ({ phase }: { phase: string }) => phase === 'oblivious transfer' && controller.abort();
  const [, code] = await outcomes({ method }, { method, signal: controller.signal, onProgress });
  expect(code).toBe('ABORTED');
});
