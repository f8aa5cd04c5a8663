// The coordinator of a distributed preparation. It reads the input once, and holds one chunk at a time.
import { generateKey, publicKey } from '../blocks/oprf/index.ts';
import type { Entry, SenderOptions } from '../lookup/index.ts';
import {
  checkKey,
  chooseMethod,
  combineDigests,
  draftStrideOf,
  packEntries,
  type Reading,
  type Settings,
  settingsFrom,
  tuningOf,
  versionOf,
} from '../lookup/internal.ts';
import {
  abortable,
  checkOptions,
  fromHex,
  is,
  PsiError,
  type Run,
  type Source,
  toHex,
  withRun,
} from '../runtime/index.ts';
import { cutChunks } from './chunks.ts';
import type { RangedLayout } from './layout.ts';
import { Blobs, currentManifest, newFolder, publish } from './manifest.ts';
import { withStore } from './open-store.ts';
import { TaskQueue } from './queue.ts';
import { rangeCount, SLICES } from './ranges.ts';
import { isRefusal, redisError } from './redis.ts';
import { type Job, PROTOCOL, type Results } from './tasks.ts';
import { encodeParcel, SECRET, type Workspace } from './workspace.ts';

export interface DistributedOptions extends SenderOptions {
  redis: string;
  /** s3://bucket/name, or a directory that every worker has at the same path. */
  location: string;
  /** Keeps the chunks from someone who reads both the queue and the store. Workers need it too. */
  secret?: string;
  /** For `fhe`: how many tables to split the set into. */
  shards?: number;
  /** Called if the set gets the key of an unfinished preparation, and so no fresh one. */
  onKeyReused?: () => void;
}

export interface Prepared {
  size: number;
  skipped: number;
  method: string;
  version: string;
  publicKey: string;
}

const MAX_SHARDS = 64;
const MAX_RANGE_BYTES = 2 ** 30;
const JOB = 'job';

/** Resumes an earlier preparation of the same location, as far as its input was the same. */
export async function prepareDistributed(
  entries: Source<Entry>,
  given: DistributedOptions,
): Promise<Prepared> {
  const { redis, location, secret, shards = 1, onKeyReused, ...options } = given;
  checkOptions({ secret, shards }, { secret: SECRET, shards: is.integer(1, MAX_SHARDS) });
  checkSettings(options, shards);
  return withStore(location, (store) =>
    withRun(options, async (run) => {
      const queue = await TaskQueue.open(run, store, redis, secret);
      try {
        const job = await abortable(resumeJob(queue.workspace, options, onKeyReused), run.signal);
        return await abortable(
          new Preparation(run, queue, options, shards).complete(job, entries),
          run.signal,
        );
      } catch (error) {
        // Bad input cannot be resumed, nor can work of which a part is lost.
        if (error instanceof PsiError && (error.index !== undefined || error.code === 'CORRUPT'))
          await queue.discard();
        throw error;
      } finally {
        queue.close();
      }
    }),
  ).catch((error: unknown) => Promise.reject(isRefusal(error) ? redisError(redis, error) : error));
}

function checkSettings(options: SenderOptions, shards: number): void {
  const { method = 'auto', key, labelBytes = 0 } = options;
  if (method === 'fhe-direct') {
    throw new PsiError('UNSUPPORTED', "The method 'fhe-direct' is prepared on one machine only. Use 'fhe'.");
  }
  if (shards > 1 && method === 'dh') {
    throw new PsiError('INVALID_INPUT', "The option 'shards' is for the method 'fhe' only.");
  }
  settingsFrom(options, shards > 1 || method === 'fhe' ? 'fhe' : 'dh', labelBytes);
  checkKey(key);
}

/** The folder and the key outlive a coordinator, until their version is published. */
async function resumeJob(
  workspace: Workspace,
  { key, onConflict = 'error' }: SenderOptions,
  onKeyReused?: () => void,
): Promise<Job> {
  const published = await currentManifest(workspace.store);
  let saved = (await workspace.get<Pick<Job, 'folder' | 'key'>>(JOB))?.data;
  if (!saved || saved.folder === published?.folder || saved.folder === published?.previous) {
    saved = { folder: newFolder(), key: toHex(generateKey()) };
    await workspace.put(JOB, encodeParcel({ data: saved }));
  } else if (!key) onKeyReused?.();
  return { protocol: PROTOCOL, folder: saved.folder, key: key ? toHex(key) : saved.key, onConflict };
}

class Preparation {
  constructor(
    private readonly run: Run,
    private readonly queue: TaskQueue,
    private readonly options: SenderOptions,
    private readonly shards: number,
  ) {}

  async complete(job: Job, entries: Source<Entry>): Promise<Prepared> {
    const { run, queue, options, shards } = this;
    const reading: Reading = { total: 0, skipped: 0, labelBytes: options.labelBytes };
    const chunks = await this.#distribute(job, entries, reading);
    const drafts = sum(await queue.results('prepare', chunks));

    const given = settingsFrom(options, 'dh', reading.labelBytes ?? 0);
    const merged = await this.#merge(job, given, chunks, drafts);
    const size = sum(merged.map((range) => range.size));
    const isFhe = shards > 1 || options.method === 'fhe';
    const method = isFhe ? 'fhe' : options.method === 'dh' ? 'dh' : await chooseMethod(size, given);
    const settings: Settings = { ...given, method };
    const fhe = method === 'fhe' ? await this.#interpolate(job, settings, merged) : undefined;

    const { store } = queue.workspace;
    const key = run.secret(fromHex(job.key)!);
    const digest = combineDigests(merged.map((range) => fromHex(range.digest)!));
    const version = await versionOf(run, key, settings, digest);
    const result = {
      size,
      skipped: reading.skipped,
      method,
      version,
      publicKey: toHex(await publicKey(run, key)),
    };
    await publish(store, {
      folder: job.folder,
      version,
      settings,
      size,
      digest: toHex(digest),
      key: await new Blobs(store, job.folder).put([key]),
      ranges: merged.map(({ range }) => range),
      fhe,
    });
    await queue.discard();
    return result;
  }

  /** Workers start on a chunk as soon as the width of the labels is known. */
  async #distribute(job: Job, entries: Source<Entry>, reading: Reading): Promise<string[]> {
    const { run, queue, options } = this;
    const { normalize } = settingsFrom(options, 'dh', 0);
    const stored: string[] = [];
    const tasks: string[] = [];
    const submitStored = async (): Promise<void> => {
      const { labelBytes } = reading;
      if (labelBytes === undefined) return;
      for (const chunk of stored.splice(0))
        tasks.push(await queue.submit({ kind: 'prepare', job, chunk, labelBytes }));
    };
    for await (const chunk of cutChunks(
      packEntries(run, entries, { ...options, normalize }, reading),
      reading,
    )) {
      const parts = encodeParcel(chunk);
      const name = queue.workspace.nameOf(parts);
      await queue.workspace.put(name, parts);
      for (const part of parts) part.fill(0);
      stored.push(name);
      await submitStored();
      run.progress('read', reading.total);
    }
    await submitStored();
    return tasks;
  }

  async #merge(job: Job, settings: Settings, chunks: string[], drafts: number): Promise<Results['merge'][]> {
    const { queue, shards } = this;
    const bytes = drafts * draftStrideOf(settings.labelBytes);
    const perShard = Math.min(
      Math.ceil(rangeCount(bytes, settings.prefixBits) / shards),
      Math.floor(SLICES / shards),
    );
    const count = perShard * shards;
    if (bytes / count > MAX_RANGE_BYTES) {
      const advice = 'Shorten the labels, raise prefixBits if it is below 8, or split the set.';
      throw new PsiError('LIMIT', `The set's records exceed ${count} GB. ${advice}`);
    }
    const tasks: string[] = [];
    for (let position = 0; position < count; position++) {
      tasks.push(await queue.submit({ kind: 'merge', job, settings, chunks, position, count }));
    }
    return queue.results('merge', tasks);
  }

  /** All shards share one plan, so that one query suits them all. */
  async #interpolate(job: Job, settings: Settings, merged: Results['merge'][]): Promise<RangedLayout['fhe']> {
    const { encodePlan, planLookup } = await import('../lookup/methods/fhe/sender.ts');
    const { keepsBounds } = await import('../lookup/methods/fhe/bounds.ts');
    const tuning = tuningOf(settings);
    const perShard = merged.length / this.shards;
    const rows = Array.from({ length: this.shards }, (_, shard) =>
      merged.slice(shard * perShard, (shard + 1) * perShard),
    );
    const largest = Math.max(...rows.map((row) => sum(row.map((range) => range.size))));
    // Chance can give the tables more groups than planned, and they then need wider margins.
    for (let margin = 1; ; margin *= 4) {
      const plan = planLookup(largest, tuning, this.shards * margin);
      const tasks: string[] = [];
      for (const row of rows) {
        const ranges = row.map(({ range }) => range);
        tasks.push(await this.queue.submit({ kind: 'interpolate', job, settings, plan, ranges }));
      }
      const shards = await this.queue.results('interpolate', tasks);
      const groups = sum(shards.map((shard) => shard.groups));
      if (keepsBounds(plan, groups, tuning)) return { parameters: toHex(encodePlan(plan, groups)), shards };
    }
  }
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
