// Pins version 1 of the pairings: all that a deployed party relies on after the greeting. To write the
// fixture: VEILSET_RECORD=1 npm run unit -- test/pair/transcripts. docs/internals/pairing.md says when that is sound.
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, expect, test, vi } from 'vitest';
import { binCount } from '../../ts/blocks/bins/index.ts';
import { storeShape } from '../../ts/blocks/okvs/index.ts';
import { pseudorandomCode, softSpokenWidth } from '../../ts/blocks/ot/index.ts';
import { switchCount } from '../../ts/blocks/switching/index.ts';
import { tagBytes as dhTagBytes } from '../../ts/pair/characteristic/dh-tags.ts';
import { valueBytes } from '../../ts/pair/characteristic/switching.ts';
import { tagBytes as circuitTagBytes } from '../../ts/pair/intersection/circuit/index.ts';
import { sidesOf } from '../../ts/pair/intersection/fhe/cost.ts';
import { Announcement, checkPlan, planPairing } from '../../ts/pair/intersection/fhe/plan.ts';
import { filterBits } from '../../ts/pair/intersection/gbf.ts';
import { maskBytes } from '../../ts/pair/intersection/masks.ts';
import { letterCount } from '../../ts/pair/intersection/psz.ts';
import { fromHex, toHex } from '../../ts/runtime/index.ts';
import { CASES, digestOf, transcribe } from './transcripts.ts';

vi.mock('../../ts/blocks/cost.ts', { spy: true });

const FIXTURE = new URL('../fixtures/pair/transcripts-1.json', import.meta.url);
const records = Boolean(process.env.VEILSET_RECORD);
const pinned = JSON.parse(readFileSync(FIXTURE, 'utf8'));

afterAll(() => records && writeFileSync(FIXTURE, `${JSON.stringify(pinned, null, 2)}\n`));

/** The pinned value, which is the present one while recording. */
function recorded(name: string, present: () => unknown) {
  if (records) pinned[name] = present();
  return pinned[name];
}

// The sides' cost models disagree, so a run breaks if both sides consult theirs for one decision.
test.each(Object.keys(CASES))('%s: the sides send and conclude what version 1 did', async (name) => {
  const { transcript, found, overlap } = await transcribe(CASES[name]);
  expect(found).toBe(overlap);
  expect(transcript).toEqual(recorded(name, () => transcript));
});

/** Around each power of two, and between them. */
const SIZES = Array.from({ length: 25 }, (_, log) => [2 ** log - 1, 2 ** log, 2 ** log + 1, 3 * 2 ** log])
  .flat()
  .filter((size) => size > 0 && size <= 2 ** 24);

const DERIVATIONS = {
  bins: ({ receiverSize }) => binCount(receiverSize),
  'the code of the OPRF': ({ senderSize }) =>
    [1, 3].map((ways) => pseudorandomCode(ways * senderSize).rowBytes),
  masks: (sizes) => [1, 3].map((ways) => maskBytes(sizes, { ways })),
  "psz's letters": letterCount,
  "gbf's filter": filterBits,
  "the circuit's tags": circuitTagBytes,
  "dh's tags": dhTagBytes,
  'the key-value store': ({ receiverSize }) => Object.values(storeShape(receiverSize, 8)),
  'the network': ({ senderSize, receiverSize }) => [
    valueBytes(senderSize),
    switchCount(senderSize + receiverSize, senderSize),
  ],
};

test.each(Object.keys(DERIVATIONS))('both sides derive %s as version 1 did, at every size', (name) => {
  const derived = SIZES.flatMap((senderSize) =>
    SIZES.map((receiverSize) => DERIVATIONS[name]({ senderSize, receiverSize })),
  );
  expect(derived.flat().every(Number.isInteger)).toBe(true);
  const digest = digestOf(derived.join());
  expect(digest).toBe(recorded(name, () => digest));
});

test("both sides derive an extension's width as version 1 did, at every bandwidth", () => {
  const digest = digestOf(Array.from({ length: 20_000 }, (_, at) => softSpokenWidth((at + 1) / 2)).join());
  expect(digest).toBe(recorded("an extension's width", () => digest));
});

test.each([
  [3, 2, 100],
  [2 ** 20, 1024, 100],
  [1024, 2 ** 20, 1],
  [2 ** 24, 2 ** 14, 10_000],
])(
  'the fhe plan of version 1 for %i and %i keys at %i Mbit/s is still accepted',
  (senderSize, receiverSize, bandwidth) => {
    const sides = sidesOf({ senderSize, receiverSize, bandwidth, mutual: false });
    const plan = recorded(`fhe's plan for ${senderSize} and ${receiverSize}`, () =>
      toHex(Announcement.encode(planPairing(sides))),
    );
    expect(() => checkPlan(Announcement.decode(fromHex(plan)), sides)).not.toThrow();
  },
);
