// libsodium's secretstream, on a SIMD kernel that is three times as fast as libsodium's own Wasm.
// A frame takes a quarter of a millisecond, so the kernel runs on the calling thread, in a memory of its own.

import type { Declaration } from '../runtime/declaration.ts';
import { importsFor } from '../runtime/executor.ts';
import { concatBytes, loadSodium, wipingCopies } from '../runtime/index.ts';
import { compile, wasmFailed } from '../runtime/kernels.ts';
import { HEAP_START, PAGE_BYTES } from '../runtime/layout.ts';
import { MAX_MESSAGE_BYTES } from './socket.ts';

export const HEADER_BYTES = 24;
/** What sealing adds to each message: a tag byte and a Poly1305 MAC. */
export const SEAL_BYTES = 17;

const STACK_BYTES = 8192;
/** Room for a stream's state, and for the tag byte. */
const STATE_ROOM = 64;
const STATE_AT = HEAP_START + STACK_BYTES;
/** The message, which follows the tag byte, starts on a cache line. */
const SEALED_AT = STATE_AT + STATE_ROOM - 1;

/** One direction's key and nonce, which every message changes. Its owner wipes it. */
export type StreamState = Uint8Array;

export interface SecretStream {
  /** The header is random, and travels in the clear. */
  start(key: Uint8Array, header: Uint8Array): StreamState;
  /** Fills `sealed`, which is SEAL_BYTES longer than the message. */
  seal(state: StreamState, message: Uint8Array, sealed: Uint8Array): void;
  /** Decrypts in place. Gives undefined for anything but the stream's next message. */
  open(state: StreamState, sealed: Uint8Array): Uint8Array | undefined;
}

async function instantiate(
  code: WebAssembly.Module,
): Promise<{ exports: WebAssembly.Exports; heap: Uint8Array }> {
  const pages = Math.ceil((SEALED_AT + MAX_MESSAGE_BYTES) / PAGE_BYTES);
  try {
    const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    const { exports } = await WebAssembly.instantiate(code, importsFor(memory));
    (exports.__stack_pointer as WebAssembly.Global).value = STATE_AT;
    return { exports, heap: new Uint8Array(memory.buffer) };
  } catch (cause) {
    throw wasmFailed(cause);
  }
}

async function load(): Promise<SecretStream> {
  const { secretstreamPush, secretstreamPull } = await import('#kernels/secretstream');
  const { exports, heap } = await instantiate(await compile(secretstreamPush.declaration.module, 'plain'));
  // After the kernel, which can explain a ban on Wasm.
  const sodium = await loadSodium();

  /** Whether the kernel succeeded. */
  function call({ name, parameters }: Declaration, state: StreamState, messageBytes: number): boolean {
    const args: Record<string, number> = { state: STATE_AT, sealed: SEALED_AT, messageBytes };
    heap.set(state, STATE_AT);
    const status = (exports[name] as CallableFunction)(...parameters.map(([parameter]) => args[parameter]));
    state.set(heap.subarray(STATE_AT, STATE_AT + state.length));
    heap.fill(0, HEAP_START, SEALED_AT);
    return !status;
  }

  return {
    start(key, header): StreamState {
      const subkey = wipingCopies(sodium, () =>
        sodium.crypto_core_hchacha20(header.subarray(0, 16), key, null),
      );
      const state = concatBytes([subkey, Uint8Array.of(1, 0, 0, 0), header.subarray(16)]);
      subkey.fill(0);
      return state;
    },
    seal(state, message, sealed): void {
      heap[SEALED_AT] = sodium.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE;
      heap.set(message, SEALED_AT + 1);
      call(secretstreamPush.declaration, state, message.length);
      sealed.set(heap.subarray(SEALED_AT, SEALED_AT + message.length + SEAL_BYTES));
    },
    open(state, sealed): Uint8Array | undefined {
      if (sealed.length < SEAL_BYTES || sealed.length > MAX_MESSAGE_BYTES) return undefined;
      const message = heap.subarray(SEALED_AT + 1, SEALED_AT + 1 + sealed.length - SEAL_BYTES);
      heap.set(sealed, SEALED_AT);
      if (!call(secretstreamPull.declaration, state, message.length)) return undefined;
      sealed.set(message);
      message.fill(0);
      return sealed.subarray(0, message.length);
    },
  };
}

let loaded: Promise<SecretStream> | undefined;

export function loadSecretStream(): Promise<SecretStream> {
  loaded ??= load().catch((error: unknown) => {
    loaded = undefined;
    throw error;
  });
  return loaded;
}
