// The arguments of a kernel call, and how they become a task for one thread.
import { bytesOf, isShared } from './bytes.ts';
import { type Span, type Task, wipe } from './executor.ts';
import type { Watch } from './kernels.ts';
import type { Lane } from './lane.ts';
import { aligned, GUARD_BYTES } from './layout.ts';
import { Region, stage } from './region.ts';

/** A buffer that lives for one call: zeroed, filled from `parts`, and wiped afterwards. */
interface Temporary {
  readonly length: number;
  readonly parts?: readonly Uint8Array[];
  /** In place of `parts`: it holds the addresses of these. */
  readonly regions?: readonly Region[];
  readonly result?: 'returned' | Uint8Array;
}

/** Arrays are copied in when the call's turn comes, so they must not change until it resolves. */
export type Argument = number | bigint | Temporary | Region;

export interface CallResult {
  /** What the kernel returned, unsigned. */
  status: number;
  /** One for each buffer whose result is `'returned'`, in order. */
  outputs: Uint8Array<ArrayBuffer>[];
}

const isTemporary = (arg: Argument): arg is Temporary => typeof arg === 'object' && !(arg instanceof Region);

export async function callOn(
  lane: Lane,
  target: { module: string; code: WebAssembly.Module; kernel: string },
  args: readonly Argument[],
  names: readonly string[],
  watch?: Watch,
): Promise<CallResult> {
  const { heap } = lane;
  const temporaries = args.filter(isTemporary);
  const writes: Task['writes'] = [];
  const reads: Task['reads'] = [];
  const destinations: (Uint8Array | undefined)[] = [];
  /** Results that this thread copies out of a shared memory itself, which spares a buffer in between. */
  const fetches: (Span & { target: Uint8Array })[] = [];
  const guard = watch ? GUARD_BYTES : 0;
  const block = heap.allocate(temporaries.reduce((total, { length }) => total + aligned(length + guard), 0));
  try {
    const addressOf = ({ backing, offset }: Region): number => backing.addressOn(lane, writes) + offset;
    const pointers = new Map<Temporary, Uint8Array[]>();
    let values: (number | bigint)[];
    try {
      values = args.map((arg) => {
        if (arg instanceof Region) return addressOf(arg);
        if (isTemporary(arg) && arg.regions)
          pointers.set(arg, [bytesOf(Uint32Array.from(arg.regions, addressOf))]);
        return typeof arg === 'object' ? 0 : arg;
      });
    } catch (error) {
      // The regions placed so far are noted as holding their content, so it must still be written.
      await lane.perform({ writes, reads, wipes: [] });
      throw error;
    }

    let address = block.address;
    const wipes: Span[] = [];
    args.forEach((arg, position) => {
      if (!isTemporary(arg)) return;
      const { length, parts = pointers.get(arg) ?? [], result } = arg;
      let end = address;
      for (const part of parts) {
        stage(lane, end, part, writes);
        end += part.length;
      }
      const span = { address, length: aligned(length + guard) };
      const target = result instanceof Uint8Array ? result : undefined;
      const direct = target && (lane.inPlace || isShared(target));
      if (target && !direct && heap.memory) fetches.push({ ...span, target });
      else {
        wipes.push(span);
        if (result) reads.push({ address, length, target: direct ? target : undefined });
        if (result && !direct) destinations.push(target);
      }
      values[position] = address;
      address += span.length;
    });

    const call = { ...target, args: values, stack: lane.stack.address };
    const task = { writes, call, reads, wipes };
    const ends = (): [string, number][] =>
      args.flatMap((arg, at) =>
        typeof arg === 'object' ? [[names[at], (values[at] as number) + arg.length]] : [],
      );
    const outcome = await (watch ? watch(lane, task, new Map(ends())) : lane.perform(task));
    for (const { address, target } of fetches)
      target.set(new Uint8Array(heap.memory!.buffer, address, target.length));
    return { status: outcome.status, outputs: deliver(outcome.reads, destinations) };
  } finally {
    for (const span of fetches) wipe(heap.memory!, span);
    heap.release(block);
  }
}

/** Moves the reads that have a destination there, and returns the others. */
function deliver(
  reads: CallResult['outputs'],
  destinations: readonly (Uint8Array | undefined)[],
): CallResult['outputs'] {
  return reads.filter((bytes, at) => {
    destinations[at]?.set(bytes);
    if (destinations[at]) bytes.fill(0);
    return !destinations[at];
  });
}
