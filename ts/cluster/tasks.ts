// What workers do. A chunk of entries becomes drafts, cut into slices by their OPRF outputs. A row of
// slices from every chunk becomes a range of records. A row of ranges may become a shard.

import pMap from 'p-map';
import {
  digestRecords,
  draftBatches,
  draftStrideOf,
  evaluatorOf,
  mergeDrafts,
  Records,
  type Settings,
  sortDrafts,
  tuningOf,
} from '../lookup/internal.ts';
import { fromHex, PsiError, type Run, toHex } from '../runtime/index.ts';
import { type Chunk, decodeChunk } from './chunks.ts';
import { type Range, type StoredShard, shardingOf } from './layout.ts';
import { Blobs } from './manifest.ts';
import { loadRecords, putRange, SLICE_BITS, SLICES } from './ranges.ts';
import { FEW_AT_ONCE } from './store.ts';
import type { Workspace } from './workspace.ts';

/** What every task of one preparation shares. */
export interface Job {
  /** Workers refuse the tasks of any other release of this protocol. */
  protocol: number;
  folder: string;
  key: string;
  onConflict: 'error' | 'last';
}

export const PROTOCOL = 2;

interface Tasks {
  prepare: { chunk: string; labelBytes: number } & Pick<Settings, 'method' | 'suite'>;
  merge: { settings: Settings; chunks: string[]; position: number; count: number };
  shard: { settings: Settings; plan: unknown; position: number; ranges: Range[] };
}

export interface Results {
  /** How many drafts the chunk gave. */
  prepare: number;
  merge: { range: Range; size: number; digest: string };
  shard: StoredShard;
}

type TaskOf<Kind extends keyof Tasks> = { kind: Kind; job: Job } & Tasks[Kind];
export type Task = { [Kind in keyof Tasks]: TaskOf<Kind> }[keyof Tasks];

const draftsName = (chunk: string): string => `${chunk}.drafts`;

export async function performTask(
  run: Run,
  workspace: Workspace,
  name: string,
  task: Task,
): Promise<Results[keyof Results]> {
  if (task.job.protocol !== PROTOCOL) {
    throw new PsiError(
      'MISMATCH',
      'This worker and its coordinator run different releases. Use the same on both.',
    );
  }
  const key = run.secret(fromHex(task.job.key)!);
  const blobs = new Blobs(workspace.store, task.job.folder);
  switch (task.kind) {
    case 'prepare':
      return prepare(run, workspace, draftsName(name), key, task);
    case 'merge':
      return merge(run, workspace, blobs, key, task);
    case 'shard':
      return buildShard(run, blobs, task);
  }
}

async function prepare(
  run: Run,
  workspace: Workspace,
  name: string,
  key: Uint8Array,
  { chunk, labelBytes, job: { onConflict }, ...settings }: TaskOf<'prepare'>,
): Promise<number> {
  const parcel = await workspace.get<Chunk['data']>(chunk);
  if (!parcel) throw workspace.damaged();
  for (const buffer of parcel.buffers) run.secret(buffer);
  const evaluate = await evaluatorOf(run, key, settings);
  const runs = await draftBatches(run, decodeChunk(parcel), { evaluate, labelBytes, onConflict });
  const stride = draftStrideOf(labelBytes);
  const slices: Uint8Array[][] = [];
  await run.each(SLICES, 1, async (slice) => {
    const views = runs.flatMap((drafts) => drafts.range(SLICE_BITS, slice));
    slices[slice] = views.length > 1 ? [await sortDrafts(run, views, stride, stride, onConflict)] : views;
  });
  await workspace.putSlices(name, slices);
  return runs.reduce((sum, drafts) => sum + drafts.count, 0);
}

async function merge(
  run: Run,
  workspace: Workspace,
  blobs: Blobs,
  key: Uint8Array,
  task: TaskOf<'merge'>,
): Promise<Results['merge']> {
  const { settings, chunks, position, count } = task;
  const { labelBytes, prefixBits } = settings;
  const [first, end] = [position, position + 1].map((edge) => Math.floor((edge * SLICES) / count));
  const drafts = await pMap(
    chunks,
    async (chunk) => {
      run.signal.throwIfAborted();
      return new Records(draftStrideOf(labelBytes), await workspace.getSlices(draftsName(chunk), first, end));
    },
    FEW_AT_ONCE,
  );
  const records = await mergeDrafts(run, drafts, labelBytes, task.job.onConflict);
  return {
    range: await putRange(run, blobs, records, { position, count, prefixBits }),
    size: records.count,
    digest: toHex(await digestRecords(run, key, records)),
  };
}

async function buildShard(
  run: Run,
  blobs: Blobs,
  { settings, plan, position, ranges }: TaskOf<'shard'>,
): Promise<StoredShard> {
  const sharding = await shardingOf(settings)!();
  const records = await loadRecords(blobs, settings, ranges);
  const table = await sharding.build(run, records, tuningOf(settings), plan, position);
  return {
    table: await pMap(table.save(), (chunk) => blobs.put([chunk]), FEW_AT_ONCE),
    groups: table.groups,
  };
}
