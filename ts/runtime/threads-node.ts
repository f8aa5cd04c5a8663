import { keepLocal, PsiError } from './errors.ts';
import {
  freeAddressSpace,
  freeMemory,
  usableCores,
  WORKER_ADDRESS_BYTES,
  workersThatFit,
} from './machine-node.ts';
import type { Thread, ThreadPlatform } from './threads.ts';

/** Gives a worker thread the two globals of a web worker. */
const PRELUDE = `{
  const { parentPort } = require('node:worker_threads');
  globalThis.self = globalThis;
  globalThis.postMessage = (message, options) => parentPort.postMessage(message, options?.transfer ?? options);
  globalThis.addEventListener = (type, listener) => parentPort.addEventListener(type, listener);
}`;

/** Taken now, and not from the global, so that an application's fake timers do not stop the work. */
const { setImmediate } = process.getBuiltinModule('node:timers');

const ADDRESS_ADVICE =
  "The process's address space is limited. Raise ulimit -v, or start Node with --disable-wasm-trap-handler.";

let cores: number | undefined;
let mostWorkers: number | undefined;
/** Workers that have yet to reserve their address space. */
const starting = new Set<unknown>();

/** Node's modules load on first use, since a short script may never need a thread. */
export const threadPlatform: ThreadPlatform = {
  // About three times what a worker takes to start.
  inPlaceMs: 100,
  mostWorkers: () => (mostWorkers ??= workersThatFit()),
  cores: () => (cores ??= usableCores()),
  freeMemory,
  memoryAdvice: () => (Number.isFinite(freeAddressSpace()) ? ADDRESS_ADVICE : undefined),
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
  fromBase64: (text) => Buffer.from(text, 'base64'),

  couldNotStart(cause): PsiError {
    if (cause instanceof PsiError) return cause;
    const lacks = /EMFILE|ENFILE/.test(String(cause))
      ? 'The process has too many open files. Raise ulimit -n'
      : "Check the process's limits and permissions";
    const advice = `${lacks}, or use fewer threads by configure({ threads }) or --threads.`;
    return keepLocal(
      new PsiError('LIMIT', `A worker thread could not start. ${advice}`, { cause }),
    ) as PsiError;
  },

  spawn(program, listener): Thread {
    if (freeAddressSpace() < (starting.size + 2) * WORKER_ADDRESS_BYTES) {
      throw keepLocal(new PsiError('LIMIT', `A worker thread could not start. ${ADDRESS_ADVICE}`));
    }
    const { Worker } = process.getBuiltinModule('node:worker_threads');
    const worker = new Worker(`${PRELUDE}\n${program.source}`, {
      eval: true,
      name: program.name,
      // The application's loaders and --input-type do not apply to our script.
      execArgv: [],
      env: {},
      // Frequent small collections let go of the shared segments that past batches pointed to.
      // Its little JavaScript needs a fraction of the 512 MB of addresses that V8 would reserve for code.
      resourceLimits: { maxYoungGenerationSizeMb: 2, codeRangeSizeMb: 32 },
    });
    starting.add(worker);
    for (const event of ['message', 'exit']) worker.once(event, () => starting.delete(worker));
    worker.on('message', listener.message);
    worker.on('error', listener.failure);
    worker.on('messageerror', listener.failure);
    worker.on('exit', listener.failure);
    worker.unref();
    return {
      post: (message, transfer) => worker.postMessage(message, transfer),
      hold: (busy) => (busy ? worker.ref() : worker.unref()),
      stop: () => void worker.terminate(),
    };
  },
};
