// How small a solvable system hides among the samples of silent OT. docs/internals/silent-ot.md has the attack.
import {
  GROUP_OTS,
  INSTANCE,
  ITERATION_GROUPS,
  TREE_DEPTH,
  WEAK_INSTANCE,
} from '../../ts/blocks/random-ot/ferret-parameters.ts';
import { randomBytes } from '../../ts/runtime/index.ts';
import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const ROW_WEIGHT = 10;

/** Drops the least used place of the secret with its rows, for as long as the rows outnumber the places. */
function smallestSystem(places: number, rows: number): number {
  const entries = new Uint32Array(randomBytes(4 * ROW_WEIGHT * rows).buffer).map((word) => word % places);
  const uses = new Int32Array(places);
  const firstEntry = new Int32Array(places).fill(-1);
  const nextEntry = new Int32Array(entries.length);
  entries.forEach((place, entry) => {
    uses[place]++;
    nextEntry[entry] = firstEntry[place];
    firstEntry[place] = entry;
  });
  // A place is listed again whenever it loses a use, and its older listings are passed over.
  const byUses = Array.from(
    { length: uses.reduce((most, each) => Math.max(most, each)) + 1 },
    (): number[] => [],
  );
  for (const [place, count] of uses.entries()) byUses[count].push(place);

  const isDropped = new Uint8Array(rows);
  let [placesLeft, rowsLeft] = [places, rows];
  while (rowsLeft >= placesLeft) {
    const least = byUses.findIndex((list) => list.length > 0);
    const place = byUses[least].pop()!;
    if (uses[place] !== least) continue;
    for (let entry = firstEntry[place]; entry >= 0; entry = nextEntry[entry]) {
      const row = Math.floor(entry / ROW_WEIGHT);
      if (isDropped[row]) continue;
      isDropped[row] = 1;
      rowsLeft--;
      for (const other of entries.subarray(row * ROW_WEIGHT, (row + 1) * ROW_WEIGHT))
        byUses[--uses[other]].push(other);
    }
    uses[place] = -1;
    placesLeft--;
  }
  return placesLeft + 1;
}

export const suite: Suite = {
  title: "Silent OT's sparse rows",
  method:
    'A random matrix of the shape of one iteration is peeled: the least used place of the secret is dropped with ' +
    'its rows, for as long as the rows outnumber the places. One sample in 2,048 is noisy.',
  long: true,

  async run({ quick, report }) {
    const shrink = quick ? 64 : 1;
    for (const { secretBits } of [WEAK_INSTANCE, INSTANCE]) {
      const rows = smallestSystem(2 ** secretBits / shrink, (ITERATION_GROUPS * GROUP_OTS) / shrink);
      const bits = -rows * Math.log2(1 - 2 ** -TREE_DEPTH);
      report({
        name: `a secret of 2^${secretBits} places`,
        measured: `${format.number(rows)} rows are left, which are free of noise once in 2^${Math.round(bits)}`,
      });
    }
  },
};
