import { PsiError } from './errors.ts';
import { ignore } from './promises.ts';
import type { Thread, ThreadPlatform, WorkerProgram } from './threads.ts';

const blobUrls = new Map<string, string>();

/** A blob has the page's origin, so this works when the library comes from another. */
function blobUrl({ name, source }: WorkerProgram): string {
  const url = blobUrls.get(name) ?? URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  blobUrls.set(name, url);
  return url;
}

interface ScriptPolicy {
  createScriptURL(url: string): string;
}

let policy: ScriptPolicy | undefined;

/** Under Trusted Types, a worker's address must come from a policy. Ours sees only our blobs and `workerUrl`. */
function trusted(url: string): string {
  const { trustedTypes } = globalThis as {
    trustedTypes?: { createPolicy(name: string, rules: ScriptPolicy): ScriptPolicy };
  };
  const asItIs: ScriptPolicy = { createScriptURL: (address) => address };
  try {
    policy ??= trustedTypes?.createPolicy('veilset', asItIs) ?? asItIs;
  } catch {
    // The page does not allow the name. Its default policy may still take the address.
    policy = asItIs;
  }
  return policy.createScriptURL(url);
}

export const threadPlatform: ThreadPlatform = {
  // A policy that forbids workers should show at once, and not only at the first large query.
  inPlaceMs: 0,
  mostWorkers: () => (typeof Worker === 'function' ? Number.POSITIVE_INFINITY : 0),
  cores: () => globalThis.navigator?.hardwareConcurrency || 2,
  freeMemory() {
    const gigabytes = (globalThis.navigator as { deviceMemory?: number } | undefined)?.deviceMemory;
    return gigabytes && gigabytes * 2 ** 30;
  },
  memoryAdvice: () => undefined,

  couldNotStart(cause): PsiError {
    const advice =
      "Allow 'worker-src blob:' in the Content Security Policy, and 'veilset' in any trusted-types, or host " +
      'veilset/worker yourself and pass it to configure({ workerUrl }), or run without workers by configure({ threads: 0 }).';
    return new PsiError('UNSUPPORTED', `A worker could not start. ${advice}`, { cause });
  },

  // Unlike a timer, a message is neither clamped to 4 ms nor throttled in a hidden tab.
  nextTurn: () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = (): void => {
        port1.close();
        resolve();
      };
      port2.postMessage(null);
    }),

  fromBase64(text): Uint8Array<ArrayBuffer> {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
    return bytes;
  },

  spawn(program, listener, hostedAt): Thread {
    const worker = new Worker(trusted(String(hostedAt ?? blobUrl(program))), { name: program.name });
    worker.onmessage = (event): void => listener.message(event.data);
    worker.onerror = listener.failure;
    worker.onmessageerror = listener.failure;
    return {
      post: (message, transfer = []) => worker.postMessage(message, transfer),
      hold: ignore,
      stop: () => worker.terminate(),
    };
  },
};
