import { type LogSink, writeLog } from '../node/log.ts';
import { checkOptions, is, PsiError, withRun } from '../runtime/index.ts';
import { withStore } from './open-store.ts';
import { loadBullMq } from './peers.ts';
import { QUEUE, type Receipt, receiptName, type Ticket } from './queue.ts';
import { connectRedis, redisError } from './redis.ts';
import { performTask, type Task } from './tasks.ts';
import { encodeParcel, SECRET, Workspace } from './workspace.ts';

export interface WorkerOptions {
  redis: string;
  /** The coordinator's, if it has one. */
  secret?: string;
  log?: LogSink;
}

/** A dead worker's task goes to another after some ten seconds. */
const STALL_OPTIONS = { lockDuration: 6000, stalledInterval: 2000, maxStalledCount: 10 };
/** BullMQ tries again without pause, so its errors are logged at most this often. */
const QUEUE_ERROR_MS = 10_000;

/** Takes one task at a time, on all threads. `close` hands the running one back to the queue. */
export async function startClusterWorker(options: WorkerOptions): Promise<{ close(): Promise<void> }> {
  checkOptions(options, { redis: is.string, secret: SECRET, log: is.function });
  const { secret, log } = options;
  const { WaitingError, Worker } = await loadBullMq();
  const connection = await connectRedis(options.redis);
  const stopping = new AbortController();

  const worker = new Worker<Ticket>(
    QUEUE,
    async (job, lock) => {
      const start = performance.now();
      try {
        const kind = await redeem(job.data, secret, stopping.signal);
        if (kind) writeLog(log, { type: 'task', kind, ms: Math.round(performance.now() - start) });
      } catch (error) {
        if (stopping.signal.aborted) {
          // As a failure it would cost the task one of its attempts.
          await job.moveToWait(lock);
          throw new WaitingError();
        }
        writeLog(log, { type: 'error', during: 'task', error });
        // BullMQ keeps the message in the queue, and only ours are known to hold nothing private.
        throw new Error(error instanceof PsiError ? error.message : 'A worker failed. See its log.');
      }
    },
    { connection, ...STALL_OPTIONS, runRetryDelay: 1000 },
  );
  let quietUntil = 0;
  worker.on('error', (cause) => {
    if (performance.now() < quietUntil || stopping.signal.aborted) return;
    quietUntil = performance.now() + QUEUE_ERROR_MS;
    writeLog(log, { type: 'error', during: 'queue', error: redisError(options.redis, cause) });
  });
  connection.on('ready', () => writeLog(log, { type: 'connected' }));
  writeLog(log, { type: 'connected' });

  return {
    async close() {
      stopping.abort();
      await worker.close(connection.status !== 'ready');
      connection.disconnect();
    },
  };
}

/** Gives the task's kind, unless it was done already. */
function redeem(
  ticket: Ticket,
  secret: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  return withStore(ticket.location, async (store) => {
    // A coordinator with a secret sends no token.
    const workspace = new Workspace(store, ticket.token, ticket.token ? undefined : secret);
    if (await workspace.get(receiptName(ticket.task))) return undefined;
    const parcel = await workspace.get<Task>(ticket.task);
    if (!parcel) {
      const advice = 'Every worker must reach that same store, and hold the same secret as the coordinator.';
      throw new PsiError('MISMATCH', `A task is not in ${store.location}. ${advice}`);
    }
    const receipt: Receipt = await withRun({ signal }, (run) =>
      performTask(run, workspace, ticket.task, parcel.data),
    ).then(
      (result) => ({ result }),
      (error: unknown) => {
        // Any other fault may be this machine's, and another worker may do better.
        if (!(error instanceof PsiError) || error.index === undefined) throw error;
        return { refusal: { code: error.code, message: error.message, index: error.index } };
      },
    );
    await workspace.put(receiptName(ticket.task), encodeParcel({ data: receipt }));
    return parcel.data.kind;
  });
}
