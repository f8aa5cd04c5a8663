// The receiver of Chen, Laine and Rindal (2017), Figure 4, with match tags. All that it decrypts is uniform.

import { fheMaskedUntag } from '#kernels/fhe';
import { cuckooHash, entryOf, gatherEntries, NONE } from '../../../blocks/bins/index.ts';
import {
  createRing,
  digestIds,
  encryptQuery,
  fillSlots,
  freshSeed,
  resultBytes,
  SecretKey,
  tagLayout,
} from '../../../blocks/fhe/index.ts';
import { Pipeline, type Run } from '../../../runtime/index.ts';
import { both, expect, type Role, send } from '../../../wire/index.ts';
import { digestRows, type Session } from '../../session/index.ts';
import { SHARE_BYTES } from './cost.ts';
import { type Bundle, bundlesOf, type MaskedPlan, Powers, Result, resultCount, shareCount } from './plan.ts';

/** A bundle's keys: a tag digest for each bin, and a table whose entries point into those. */
interface Asked extends Bundle {
  readonly digests: Uint8Array;
  readonly table: Uint32Array;
}

async function digestBundles({ run, keys }: Session, plan: MaskedPlan, whole: Uint32Array): Promise<Asked[]> {
  const rows = { ...digestRows(keys), data: run.share(keys.digests) };
  const asked: Asked[] = [];
  for (const bundle of bundlesOf(plan)) {
    const entries = whole.subarray(bundle.start, bundle.end);
    const digests = await digestIds(run, run.secret(await gatherEntries(run, rows, entries)));
    const table = run.secret(entries.map((entry, bin) => (entry === NONE ? NONE : entryOf(bin))));
    asked.push({ ...bundle, digests, table });
  }
  rows.data.free();
  return asked;
}

/** Decrypts one group's results into its shares. */
async function untag(
  run: Run,
  plan: MaskedPlan,
  { digests, table }: Asked,
  decrypting: Promise<Uint32Array>[],
  shares: Uint8Array,
): Promise<void> {
  const answered = await Promise.all(decrypting);
  await fheMaskedUntag(run, {
    layout: tagLayout(plan, plan.bins),
    digests,
    table,
    binCount: table.length,
    answered,
    seed: freshSeed(run),
    shares,
  });
}

/** Returns this side's shares, and the entry of each bin. */
export async function* askMasked(
  session: Session,
  plan: MaskedPlan,
): Role<{ shares: Uint8Array; table: Uint32Array }> {
  const { run, keys } = session;
  const ring = await createRing(run, plan.fhe);
  const key = await SecretKey.generate(run, ring);
  const table = run.secret(await cuckooHash(run, digestRows(keys), plan.bins));
  const bundles = await digestBundles(session, plan, table);
  const shares = run.secret(new Uint8Array(shareCount(plan) * SHARE_BYTES));

  async function* ask(): Role {
    for (const bundle of bundles) {
      const slots = await fillSlots(run, tagLayout(plan, plan.bins), bundle.digests, bundle.table);
      yield* send(Powers, await encryptQuery(run, ring, key, slots));
    }
  }

  async function* listen(): Role {
    const untagging = new Pipeline(run);
    let done = 0;
    for (const bundle of bundles) {
      const bytes = bundle.table.length * plan.copies * SHARE_BYTES;
      for (let group = 0; group < plan.groups; group++) {
        const results: Uint8Array[] = [];
        while (results.length < plan.tagParts) {
          results.push(yield* expect(Result, { exactly: resultBytes(ring) }));
          run.progress('answering', ++done, resultCount(plan));
        }
        const at = bundle.firstShare * SHARE_BYTES + group * bytes;
        const decrypting = results.map((result) => key.decrypt(result));
        await untagging.push(untag(run, plan, bundle, decrypting, shares.subarray(at, at + bytes)));
      }
    }
    await untagging.drain();
  }

  yield* both(ask(), listen());
  return { shares, table };
}
