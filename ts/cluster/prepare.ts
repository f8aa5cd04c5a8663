// The coordinator of a distributed preparation. It reads the input once, and holds one chunk at a time.
import { generateKey } from '../blocks/oprf/index.ts';
import type { Entry, RecordEntry, RecordSenderOptions, SenderOptions } from '../lookup/index.ts';
import {
  type AnySenderOptions,
  AUTO,
  checkKey,
  chooseMethod,
  combineDigests,
  draftStrideOf,
  METHODS,
  methodsThat,
  packEntries,
  publicKeyOf,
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
import { type ShardedTable, type StoredShard, shardingOf } from './layout.ts';
import { Blobs, currentManifest, newFolder, publish } from './manifest.ts';
import { withStore } from './open-store.ts';
import { TaskQueue } from './queue.ts';
import { rangeCount, SLICES } from './ranges.ts';
import { isRefusal, redisError } from './redis.ts';
import { type Job, PROTOCOL, type Results } from './tasks.ts';
import { encodeParcel, SECRET, type Workspace } from './workspace.ts';

interface ClusterOptions {
  redis: string;
  /** s3://bucket/name, or a directory that every worker has at the same path. */
  location: string;
  /** Keeps the chunks from someone who reads both the queue and the store. Workers need it too. */
  secret?: string;
  /** How many tables to split the set into, for a method that can be split. */
  shards?: number;
  /** Called if the set gets the key of an unfinished preparation, and so no fresh one. */
  onKeyReused?: () => void;
}

export interface DistributedOptions extends SenderOptions, ClusterOptions {}

export interface Prepared {
  size: number;
  skipped: number;
  method: string;
  version: string;
  publicKey: string;
  settings: Settings;
}

const MAX_SHARDS = 64;
const MAX_RANGE_BYTES = 2 ** 30;
const JOB = 'job';

/** Resumes an earlier preparation of the same location, as far as its input was the same. */
export function prepareDistributed(
  entries: Source<RecordEntry>,
  options: RecordSenderOptions & ClusterOptions,
): Promise<Prepared>;
export function prepareDistributed(entries: Source<Entry>, options: DistributedOptions): Promise<Prepared>;
export async function prepareDistributed(
  entries: Source<unknown>,
  given: AnySenderOptions & ClusterOptions,
): Promise<Prepared> {
  const { redis, location, secret, shards = 1, onKeyReused, ...options } = given;
  checkOptions({ secret, shards }, { secret: SECRET, shards: is.integer(1, MAX_SHARDS) });
  if (shards > 1 && isAuto(options)) options.method = AUTO.large;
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

const isAuto = ({ method = 'auto' }: AnySenderOptions): boolean => method === 'auto';

function checkSettings(options: AnySenderOptions, shards: number): void {
  const settings = settingsFrom(options);
  if (METHODS[settings.method].ownIds) {
    const able = methodsThat((method) => !method.ownIds);
    throw new PsiError(
      'UNSUPPORTED',
      `The method '${settings.method}' is prepared on one machine only. Use ${able}.`,
    );
  }
  if (shards > 1 && !shardingOf(settings)) {
    const able = methodsThat((method) => method.sharding);
    throw new PsiError('INVALID_INPUT', `The option 'shards' is for the method ${able} only.`);
  }
  if (settings.prefixBits > 0 && 2 ** settings.prefixBits % shards !== 0) {
    throw new PsiError(
      'INVALID_INPUT',
      "With 'prefixBits', 'shards' must be a power of two, and at most 2 ** prefixBits.",
    );
  }
  checkKey(options.key);
}

/** The folder and the key outlive a coordinator, until their version is published. */
async function resumeJob(
  workspace: Workspace,
  { key, onConflict = 'error' }: AnySenderOptions,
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
    private readonly options: AnySenderOptions,
    private readonly shards: number,
  ) {}

  async complete(job: Job, entries: Source<unknown>): Promise<Prepared> {
    const { run, queue, options } = this;
    const reading: Reading = { total: 0, skipped: 0, labelBytes: options.labelBytes };
    const chunks = await this.#distribute(job, entries, reading);
    const drafts = sum(await queue.results('prepare', chunks));

    const given = settingsFrom({ ...options, labelBytes: reading.labelBytes });
    const merged = await this.#merge(job, given, chunks, drafts);
    const size = sum(merged.map((range) => range.size));
    const method = isAuto(options) ? await chooseMethod(size, tuningOf(given)) : given.method;
    const settings: Settings = { ...given, method };
    const table = await this.#buildShards(job, settings, merged);

    const { store } = queue.workspace;
    const key = run.secret(fromHex(job.key)!);
    const digest = combineDigests(merged.map((range) => fromHex(range.digest)!));
    const version = await versionOf(run, key, settings, digest);
    const result = {
      size,
      skipped: reading.skipped,
      method,
      version,
      publicKey: (await publicKeyOf(run, key, settings))!,
      settings,
    };
    await publish(store, {
      folder: job.folder,
      version,
      settings,
      size,
      digest: toHex(digest),
      key: await new Blobs(store, job.folder).put([key]),
      ranges: merged.map(({ range }) => range),
      cursor: options.cursor,
      [method]: table,
    });
    await queue.discard();
    return result;
  }

  /** Workers start on a chunk as soon as the width of the labels is known. */
  async #distribute(job: Job, entries: Source<unknown>, reading: Reading): Promise<string[]> {
    const { run, queue, options } = this;
    const { normalize, rulesVersion, method, suite } = settingsFrom(options);
    const stored: string[] = [];
    const tasks: string[] = [];
    const submitStored = async (): Promise<void> => {
      const { labelBytes } = reading;
      if (labelBytes === undefined) return;
      for (const chunk of stored.splice(0))
        tasks.push(await queue.submit({ kind: 'prepare', job, chunk, labelBytes, method, suite }));
    };
    for await (const chunk of cutChunks(
      packEntries(run, entries, { ...options, normalize, rulesVersion }, reading),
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

  async #buildShards(
    job: Job,
    settings: Settings,
    merged: Results['merge'][],
  ): Promise<ShardedTable | undefined> {
    const sharding = await shardingOf(settings)?.();
    if (!sharding) return undefined;
    const perShard = merged.length / this.shards;
    const rows = Array.from({ length: this.shards }, (_, shard) =>
      merged.slice(shard * perShard, (shard + 1) * perShard),
    );
    const sizes = rows.map((row) => sum(row.map((range) => range.size)));
    let shards: StoredShard[] = [];
    const parameters = await sharding.prepare(sizes, tuningOf(settings), async (plan) => {
      const tasks: string[] = [];
      for (const [position, row] of rows.entries()) {
        // Where the slices do not divide evenly, an equal share of the ids ends within the next row's first range.
        const beyond =
          sharding.hasEqualRanges && SLICES % this.shards !== 0 ? rows[position + 1]?.slice(0, 1) : [];
        const ranges = [...row, ...(beyond ?? [])].map(({ range }) => range);
        tasks.push(await this.queue.submit({ kind: 'shard', job, settings, plan, position, ranges }));
      }
      shards = await this.queue.results('shard', tasks);
      return shards.map((shard) => shard.groups);
    });
    return { parameters: toHex(parameters), shards };
  }
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
