import { threadPlatform } from '#threads';
import { PsiError } from './errors.ts';
import { unref } from './promises.ts';
import { currentSettings } from './settings.ts';
import type { Thread, WorkerProgram } from './threads.ts';

export type { Thread, WorkerProgram };

/** Some browsers refuse a worker without any event, so one that stays silent this long counts as refused. */
const START_TIMEOUT_MS = 60_000;

/**
 * Starts a program, whose first act must be `postMessage('ready')`. Messages may be posted at once.
 * After `failure` or `stop`, the listener hears nothing more.
 */
export function startWorker<Message>(
  program: WorkerProgram,
  listener: { message(message: Message): void; failure(error: PsiError): void },
): Thread {
  let state: 'starting' | 'running' | 'over' = 'starting';
  let thread: Thread;

  function stop(): void {
    state = 'over';
    clearTimeout(timer);
    thread.stop();
  }

  function failure(cause: unknown): void {
    if (state === 'over') return;
    const died = new PsiError('LIMIT', 'A worker thread died, most likely for lack of memory.', { cause });
    const error = state === 'starting' ? threadPlatform.couldNotStart(cause) : died;
    stop();
    listener.failure(error);
  }

  function message(data: unknown): void {
    if (state === 'running') listener.message(data as Message);
    if (state !== 'starting') return;
    state = 'running';
    clearTimeout(timer);
  }

  try {
    thread = threadPlatform.spawn(program, { message, failure }, currentSettings().workerUrl);
  } catch (cause) {
    throw threadPlatform.couldNotStart(cause);
  }
  const timer = unref(setTimeout(failure, START_TIMEOUT_MS));
  return { ...thread, stop };
}
