import { onTestFinished, vi } from 'vitest';
import { bytesOf, withRun } from '../../ts/runtime/index.ts';
import { Run } from '../../ts/runtime/run.ts';
import { contains } from './roles.ts';

/** Calls a kernel in a run of its own. The outputs are copies, since that run wipes the secret ones. */
export const callKernel = (kernel, args) =>
  withRun({}, async (run) => structuredClone(await kernel(run, args)));

/**
 * Notes each array that stands for a buffer whose C++ declaration says SECRET, until the test ends.
 * `left` names those that still hold anything, unless it was sent among `frames`.
 */
export function watchSecrets() {
  const spy = vi.spyOn(Run.prototype, 'invoke');
  onTestFinished(() => spy.mockRestore());
  const arrays = () =>
    spy.mock.calls.flatMap(([{ name: kernel, parameters }, args], call) =>
      parameters
        .filter(([, , details]) => details?.secret)
        .flatMap(([name]) =>
          [args[name] ?? spy.mock.settledResults[call].value?.[name]]
            .flat()
            .filter((array) => ArrayBuffer.isView(array) && array.byteLength > 0)
            .map((array) => ({ name: `${name} of ${kernel}`, bytes: bytesOf(array) })),
        ),
    );
  const left = (frames) => {
    const kept = arrays().filter(({ bytes }) => bytes.some(Boolean) && !contains(frames, bytes));
    return [...new Set(kept.map(({ name }) => name))];
  };
  return { count: () => arrays().length, left };
}
