// The coordinator's end of the queue. The store is the only record of progress: a task is done when
// its receipt is there. So any process, Valkey included, may die, and a task may run twice.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { ignore, PsiError, type PsiErrorCode, type Run, randomBytes, toHex } from '../runtime/index.ts';
import { loadBullMq } from './peers.ts';
import { connectRedis } from './redis.ts';
import type { Store } from './store.ts';
import type { Results, Task } from './tasks.ts';
import { encodeParcel, Workspace } from './workspace.ts';

export const QUEUE = 'veilset';
const POLL_MS = 50;
const TOKEN_SECONDS = 30 * 24 * 3600;
const JOB_OPTIONS = {
  attempts: 6,
  backoff: { type: 'exponential', delay: 500 },
  removeOnComplete: true,
  // The coordinator reads a failed job's reason. If it is gone, BullMQ would keep the job for ever.
  removeOnFail: { age: 24 * 3600 },
};

/** All that the queue ever holds of a task. */
export interface Ticket {
  location: string;
  token: string;
  task: string;
}

/** A refusal is a fault of the input, which another attempt would only repeat. */
export type Receipt<Result = unknown> =
  { result: Result } | { refusal: { code: PsiErrorCode; message: string; index?: number } };

export const receiptName = (task: string): string => `${task}.done`;

export class TaskQueue {
  readonly #unfinished = new Set<string>();

  private constructor(
    readonly workspace: Workspace,
    private readonly run: Run,
    private readonly redis: Redis,
    private readonly queue: Queue<Ticket>,
    private readonly token: string,
  ) {}

  /** A coordinator that starts again finds its token, and with it its workspace. */
  static async open(run: Run, store: Store, url: string, secret: string | undefined): Promise<TaskQueue> {
    const { Queue } = await loadBullMq();
    const redis = await connectRedis(url);
    try {
      const token = secret ? '' : await claimToken(redis, store, toHex(randomBytes(32)));
      const queue = new Queue<Ticket>(QUEUE, { connection: redis }).on('error', ignore);
      return new TaskQueue(new Workspace(store, token, secret), run, redis, queue, token);
    } catch (error) {
      redis.disconnect();
      throw error;
    }
  }

  /** Stores a task, unless it is done already. Its name follows from its contents. */
  async submit(data: Task): Promise<string> {
    const parts = encodeParcel({ data });
    const task = this.workspace.nameOf(parts);
    if (await this.workspace.get(receiptName(task))) return task;
    await this.workspace.put(task, parts);
    this.#unfinished.add(task);
    // A failed job of an earlier coordinator would block its name.
    await this.queue.remove(task);
    await this.#enqueue([task]);
    return task;
  }

  async results<Kind extends Task['kind']>(kind: Kind, tasks: readonly string[]): Promise<Results[Kind][]> {
    const results: Results[Kind][] = [];
    for (const task of tasks) {
      const receipt = await this.#receipt<Results[Kind]>(task, async () => {
        const hasWorkers = (await this.queue.getWorkersCount().catch(() => 1)) > 0;
        this.run.progress(hasWorkers ? kind : 'waiting for a worker', results.length, tasks.length);
      });
      if ('refusal' in receipt)
        throw new PsiError(receipt.refusal.code, receipt.refusal.message, receipt.refusal);
      this.run.progress(kind, results.push(receipt.result), tasks.length);
    }
    return results;
  }

  /** Removes every trace of the preparation from the queue and the workspace. */
  async discard(): Promise<void> {
    for (const task of this.#unfinished) await this.queue.remove(task);
    await this.workspace.clear();
    await this.redis.del(tokenKey(this.workspace.store));
  }

  close(): void {
    this.queue.close().catch(ignore);
    this.redis.disconnect();
  }

  async #receipt<Result>(task: string, onWait: () => Promise<void>): Promise<Receipt<Result>> {
    for (let polls = 0; ; polls++) {
      const state = this.#unfinished.has(task) ? await this.queue.getJobState(task) : 'unknown';
      if (state === 'unknown' || state === 'failed') {
        const receipt = await this.workspace.get<Receipt<Result>>(receiptName(task));
        if (receipt) {
          this.#unfinished.delete(task);
          return receipt.data;
        }
        if (state === 'failed') {
          const reason = (await this.queue.getJob(task))?.failedReason;
          throw new PsiError(
            'CONNECTION',
            `The workers gave up on a task. Prepare again to resume. They report: ${reason}`,
          );
        }
        // Valkey has lost its data.
        await this.#enqueue([...this.#unfinished.add(task)]);
      }
      if (polls % 20 === 19) await onWait();
      await sleep(POLL_MS, undefined, { signal: this.run.signal });
    }
  }

  /** BullMQ ignores a job whose id it has already. */
  async #enqueue(tasks: readonly string[]): Promise<void> {
    const ticket = { location: this.workspace.store.location, token: this.token };
    await this.queue.addBulk(
      tasks.map((task) => ({
        name: 'task',
        data: { ...ticket, task },
        opts: { ...JOB_OPTIONS, jobId: task },
      })),
    );
    // Valkey may have lost its data since the last claim.
    if (this.token) await claimToken(this.redis, this.workspace.store, this.token);
  }
}

function tokenKey({ location }: Store): string {
  return `veilset:preparing:${createHash('sha256').update(location).digest('hex').slice(0, 32)}`;
}

async function claimToken(redis: Redis, store: Store, fresh: string): Promise<string> {
  await redis.set(tokenKey(store), fresh, 'EX', TOKEN_SECONDS, 'NX');
  return (await redis.get(tokenKey(store))) ?? fresh;
}
