// The typed function that stands for a kernel. The modules `#kernels/NAME` are generated lists of these.
import { type Declaration, type NamedArguments, type Parameter, type Returns, whole } from './declaration.ts';
import type { KernelModule } from './kernels.ts';
import type { CallOptions, Run } from './run.ts';

/** What a kernel's `failed(detail)` becomes. */
export interface Failure {
  readonly ok: false;
  readonly detail: number;
}

interface Results<Outputs> {
  nothing: Outputs;
  value: Outputs & { value: number };
  status: (Outputs & { ok: true }) | Failure;
}

export interface Kernel<Args, Outputs = unknown, Returned extends Returns = Returns> {
  /** Resolves to the outputs that `args` left out. Rejects with a RangeError if a buffer is too short. */
  <Given extends Args>(
    run: Run,
    args: Given & Record<Exclude<keyof Given, keyof Args>, never>,
    options?: CallOptions,
  ): Promise<Results<Omit<Outputs, keyof Given>>[Returned]>;
  /** The declared size of a buffer that the caller makes itself, from the arguments that it depends on. */
  bytes(name: keyof Args & string, args?: Partial<Args>): number;
  readonly declaration: Declaration;
}

export function kernel<Args, Outputs, Returned extends Returns>(
  module: KernelModule,
  name: string,
  returns: Returned,
  parameters: readonly Parameter<Args>[],
): Kernel<Args, Outputs, Returned> {
  const declaration = { module, name, returns, parameters } as Declaration;
  const call = (run: Run, args: NamedArguments, options?: CallOptions): Promise<object> =>
    run.invoke(declaration, args, options);
  const bytes = (buffer: string, args: Partial<Args> = {}): number => {
    const details = parameters.find(([each]) => each === buffer)?.[2];
    return whole(details?.bytes?.(args as Args), name, `the size of ${buffer}`);
  };
  return Object.assign(call, { bytes, declaration }) as Kernel<Args, Outputs, Returned>;
}
