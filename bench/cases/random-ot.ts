// What the hot paths on random OTs share: two parties on one thread, and a floor from their symmetric work.

import { INSTANCE, ITERATION_GROUPS } from '../../ts/blocks/random-ot/ferret-parameters.ts';
import {
  type OtKind,
  type OtReceiver,
  type OtSender,
  openOtReceiver,
  openOtSender,
  SILENT,
} from '../../ts/blocks/random-ot/index.ts';
import { symmetricRepeat } from '../../ts/generated/kernels/probes.ts';
import type { Run } from '../../ts/runtime/index.ts';
import { channelPair, drive, Link, type Role } from '../../ts/wire/index.ts';
import { fastest } from '../harness/measure.ts';

/** BLAKE3 hashes of one block, and bytes of ChaCha20. */
export interface Work {
  hashes: number;
  streamBytes: number;
}

/** Both sides' work for one OT. */
export function otWork(kind: OtKind): Work {
  if (kind !== SILENT) return { hashes: 3, streamBytes: (16 / kind) * (2 ** (kind + 1) - 1) };
  // A tree has 1,026 hashes for 2,048 leaves, and 256 bytes of ChaCha8, at 8/20 of the work, give 11.2 rows.
  const expanded = (2 * ITERATION_GROUPS) / INSTANCE.usableGroups;
  return { hashes: 3 + (expanded * 1026) / 2048, streamBytes: (expanded * 256 * (8 / 20)) / 11.2 };
}

export const describeWork = ({ hashes, streamBytes }: Work): string =>
  `${Math.round(hashes)} BLAKE3 hashes and ${Math.round(streamBytes)} bytes of ChaCha20`;

export async function floorOf(run: Run, { hashes, streamBytes }: Work): Promise<number> {
  const units = 4096;
  const counts = {
    hashes: Math.round((units * hashes) / 4),
    blocks: Math.round((units * streamBytes) / 256),
  };
  const { ms } = await fastest(5, () => symmetricRepeat(run, counts));
  return ms / units;
}

/** Runs two roles against each other, and counts the bytes that both sent. */
export async function playBoth<A, B>(run: Run, first: Role<A>, second: Role<B>): Promise<[A, B, number]> {
  const [a, b] = channelPair().map((channel) => new Link(channel));
  const results = await Promise.all([drive(a.main, first, run), drive(b.main, second, run)]);
  await Promise.all([a.main.end(), b.main.end()]);
  return [...results, a.bytesSent + b.bytesSent];
}

export function openOts(run: Run, kind: OtKind): Promise<[OtSender, OtReceiver, number]> {
  return playBoth(
    run,
    openOtSender(run, [kind]),
    openOtReceiver(run, 0, { bandwidth: 1, peerIsFirstRelease: false }, [kind]),
  );
}
