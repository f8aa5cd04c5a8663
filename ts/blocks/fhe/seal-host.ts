// Loads SEAL on first use, keeps it while keys are in use, and lets go of it when it has been idle.
import { threadPlatform } from '#threads';
import {
  type Deferred,
  deferred,
  handled,
  ignore,
  PsiError,
  startWorker,
  type Thread,
  threadCount,
  unref,
} from '../../runtime/index.ts';
import type { Words } from './seal-keys.ts';
import type { Reply, Request } from './seal-service.ts';

const IDLE_MS = 30_000;

let current: SealHost | undefined;

function notLoaded(cause: unknown): PsiError {
  const advice =
    "Check that the page's scripts are reachable, and that its policy allows 'wasm-unsafe-eval'.";
  return new PsiError('UNSUPPORTED', `SEAL could not be loaded. ${advice}`, { cause });
}

export class SealHost {
  readonly #inPlace = threadCount() === 0;
  readonly #thread = handled(this.#spawn());
  readonly #ready = handled(this.#start());
  readonly #waiting: Deferred<Words[]>[] = [];
  #failure: PsiError | undefined;
  #users = 0;
  #idleTimer: ReturnType<typeof setTimeout> | undefined;

  /** Each call needs a `leave`. */
  static join(): SealHost {
    if (!current || current.#inPlace !== (threadCount() === 0)) current = new SealHost();
    clearTimeout(current.#idleTimer);
    current.#users++;
    return current;
  }

  leave(): void {
    if (--this.#users > 0) return;
    const retire = (): void => this.#stop(new PsiError('ABORTED', 'SEAL was idle, and has been stopped.'));
    this.#idleTimer = unref(setTimeout(retire, IDLE_MS));
  }

  /** The request's arrays move to SEAL's worker, and are empty here afterwards. */
  async ask(request: Request): Promise<Words[]> {
    const thread = await this.#ready;
    if (this.#failure) throw this.#failure;
    const reply = deferred<Words[]>();
    this.#waiting.push(reply);
    thread.hold(true);
    const arrays = Object.values(request).filter((value) => value instanceof Uint32Array);
    thread.post(
      request,
      arrays.map(({ buffer }) => buffer as ArrayBuffer),
    );
    try {
      return await reply.promise;
    } finally {
      thread.hold(this.#waiting.length > 0);
    }
  }

  /** A thread that has been told to compile SEAL, so that a page's own need not even decode it. */
  async #start(): Promise<Thread> {
    try {
      const [thread, { default: wasm }] = await Promise.all([this.#thread, import('#workers/seal-wasm')]);
      if (this.#failure) throw this.#failure;
      const compiled = deferred<Words[]>();
      handled(compiled.promise);
      this.#waiting.push(compiled);
      thread.post({ kind: 'compile', wasm } satisfies Request);
      return thread;
    } catch (cause) {
      const error = cause instanceof PsiError ? cause : notLoaded(cause);
      this.#stop(error);
      throw error;
    }
  }

  async #spawn(): Promise<Thread> {
    const message = (reply: Reply): void => {
      if (Array.isArray(reply)) this.#waiting.shift()?.resolve(reply);
      else if (reply.failed === 'compile') this.#stop(notLoaded(reply.reason));
      else
        this.#stop(
          new PsiError('LIMIT', 'SEAL failed, most likely for lack of memory.', { cause: reply.reason }),
        );
    };
    if (!this.#inPlace) {
      const { default: program } = await import('#workers/seal');
      return startWorker(program, { message, failure: (error) => this.#stop(error) });
    }
    const { sealService } = await import('./seal-service.ts');
    const enqueue = sealService(message, threadPlatform.nextTurn);
    return { post: (request) => enqueue(request as Request), hold: ignore, stop: ignore };
  }

  #stop(error: PsiError): void {
    this.#failure ??= error;
    if (current === this) current = undefined;
    for (const reply of this.#waiting.splice(0)) reply.reject(error);
    this.#thread.then((thread) => thread.stop(), ignore);
  }
}
