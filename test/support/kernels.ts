import { withRun } from '../../ts/runtime/index.ts';

/** Calls a kernel in a run of its own. The outputs are copies, since that run wipes the secret ones. */
export const callKernel = (kernel, args) =>
  withRun({}, async (run) => structuredClone(await kernel(run, args)));
