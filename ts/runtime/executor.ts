// What a thread does with one task: copy in, call a kernel, copy out, wipe. The main thread has chosen every address.
import { INITIAL_PAGES, PAGE_BYTES, STACK_BYTES, STACK_GUARD_BYTES } from './layout.ts';

export interface Span {
  readonly address: number;
  readonly length: number;
}

export interface Task {
  /** With a thread's first task, if it is not to make a memory of its own. */
  memory?: WebAssembly.Memory;
  /** The size that the memory must have. */
  pages: number;
  /** `owned` bytes are a copy made for this task, and are wiped with it. */
  writes: { address: number; bytes: Uint8Array; owned: boolean }[];
  call?: {
    module: string;
    code?: WebAssembly.Module;
    kernel: string;
    args: (number | bigint)[];
    stack: number;
  };
  /** A read with a `target` goes there, and is not returned. */
  reads: (Span & { target?: Uint8Array })[];
  /** Aligned as blocks of the heap are. */
  wipes: Span[];
}

/** A task, before its lane has said which memory it runs in. */
export type Work = Omit<Task, 'pages' | 'memory'>;

export interface Success {
  status: number;
  reads: Uint8Array<ArrayBuffer>[];
}

export type Outcome = Success | { failure: 'memory' | 'forbidden' | 'trap'; detail: string };

/** Eight bytes a store: on shared memory, engines fill one element at a time. */
export function wipe(memory: WebAssembly.Memory, { address, length }: Span): void {
  new Float64Array(memory.buffer, address, length / 8).fill(0);
}

/** Only the checked build imports `assertion_failed`. */
export function importsFor(memory: WebAssembly.Memory): WebAssembly.Imports {
  const assertion_failed = (text: number, length: number): never => {
    throw new Error(String.fromCharCode(...new Uint8Array(memory.buffer, text, length)));
  };
  return { env: { memory, assertion_failed } };
}

class Executor {
  #memory: WebAssembly.Memory | undefined;
  /** A lane sends each module's code only once. It is kept, so that a failed instantiation can be tried again. */
  readonly #code = new Map<string, WebAssembly.Module>();
  readonly #instances = new Map<string, WebAssembly.Exports>();

  async execute(task: Task): Promise<Outcome> {
    const { call } = task;
    if (call?.code) this.#code.set(call.module, call.code);
    let memory: WebAssembly.Memory | undefined;
    let ready = false;
    try {
      memory = this.#memoryFor(task);
      const bytes = new Uint8Array(memory.buffer);
      for (const write of task.writes) bytes.set(write.bytes, write.address);
      if (call && !this.#instances.has(call.module)) {
        const { exports } = await WebAssembly.instantiate(this.#code.get(call.module)!, importsFor(memory));
        this.#instances.set(call.module, exports);
      }
      ready = true;
      const status = call ? this.#call(memory, call) : 0;
      const reads: Uint8Array<ArrayBuffer>[] = [];
      for (const { address, length, target } of task.reads) {
        if (target) target.set(bytes.subarray(address, address + length));
        else reads.push(bytes.slice(address, address + length));
      }
      return { status, reads };
    } catch (error) {
      const detail = String(error);
      if (error instanceof RangeError) return { failure: 'memory', detail };
      return { failure: ready ? 'trap' : 'forbidden', detail };
    } finally {
      for (const { bytes, owned } of task.writes) if (owned) bytes.fill(0);
      if (memory) for (const span of task.wipes) this.#wipe(memory, span);
    }
  }

  /** Every module exports `memset`, which is several times as fast as a fill from JavaScript. */
  #wipe(memory: WebAssembly.Memory, span: Span): void {
    const [exports] = this.#instances.values();
    if (exports) (exports.memset as CallableFunction)(span.address, 0, span.length);
    else wipe(memory, span);
  }

  #memoryFor({ memory: given, pages }: Task): WebAssembly.Memory {
    this.#memory ??= given ?? new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: 65_536 });
    const memory = this.#memory;
    // Growing by nothing refreshes this thread's view of a memory that another has grown.
    if (memory.buffer.byteLength < pages * PAGE_BYTES) memory.grow(Math.max(0, pages - memory.grow(0)));
    return memory;
  }

  #call(memory: WebAssembly.Memory, { module, kernel, args, stack }: NonNullable<Task['call']>): number {
    const exports = this.#instances.get(module)!;
    const entry = exports[kernel];
    if (typeof entry !== 'function' || entry.length !== args.length) {
      throw new Error(`${module} has no kernel ${kernel} of ${args.length} arguments`);
    }
    (exports.__stack_pointer as WebAssembly.Global).value = stack + STACK_BYTES;
    try {
      const status = entry(...args) >>> 0;
      const guard = new Int32Array(memory.buffer, stack, STACK_GUARD_BYTES / 4);
      let written = 0;
      for (let i = 0; i < guard.length; i++) written |= guard[i];
      if (written !== 0) throw new Error(`${kernel} overflowed its stack`);
      return status;
    } finally {
      this.#wipe(memory, { address: stack, length: STACK_BYTES });
    }
  }
}

/** An executor that takes its tasks one at a time, in order. */
export function taskQueue(
  report: (outcome: Outcome) => void,
  pause?: () => Promise<void>,
): (task: Task) => void {
  const executor = new Executor();
  let last: Promise<void> = Promise.resolve();
  return (task) => {
    last = last.then(pause).then(async () => report(await executor.execute(task)));
  };
}
