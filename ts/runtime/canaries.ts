// The checked build's watch on the bytes behind each buffer of a call. No shipped module imports it.
import type { Watch } from './kernels.ts';
import { GUARD_BYTES } from './layout.ts';

/** No byte is zero, so a kernel that counts on zeros behind an input gives a wrong result. */
const CANARY = Uint8Array.from({ length: GUARD_BYTES }, (_, at) => 0xa5 + at);

export const watchCanaries: Watch = async (lane, task, ends) => {
  const outcome = await lane.perform({
    ...task,
    writes: [
      ...task.writes,
      ...[...ends.values()].map((address) => ({ address, bytes: CANARY, owned: false })),
    ],
    reads: [...task.reads, ...[...ends.values()].map((address) => ({ address, length: GUARD_BYTES }))],
  });
  const found = outcome.reads.splice(outcome.reads.length - ends.size);
  const broken = [...ends.keys()].find((_, at) => found[at].some((byte, i) => byte !== CANARY[i]));
  if (broken !== undefined) throw new Error(`${task.call?.kernel} wrote past the end of ${broken}`);
  return outcome;
};
