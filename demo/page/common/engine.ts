// A page's handle on its worker.
import { type Remote, wrap } from 'comlink';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Engine } from '../worker/jobs.ts';

const worker = new Worker(new URL('../worker/main.ts', import.meta.url), { type: 'module' });
worker.onerror = (): void => {
  document.getElementById('broken')!.hidden = false;
};

export const engine: Remote<Engine> = wrap<Engine>(worker);

export function save(file: File): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export interface Job<State> {
  /** Undefined before the first run, and after `clear`. */
  state?: State;
  error?: string;
  isRunning: boolean;
  /** `work` calls `update` as it goes. A run that has been cleared or replaced is no longer heard. */
  start(first: State, work: (update: (change: Partial<State>) => void) => Promise<Partial<State>>): void;
  /** Cancels any run, and forgets its outcome. `error` says why, if the visitor did not ask for it. */
  clear(error?: string): void;
}

/** The state of the worker's one job. Escape cancels it where `escapes` is set. */
export function useJob<State>({ escapes = false } = {}): Job<State> {
  const [shown, show] = useState<Pick<Job<State>, 'state' | 'error' | 'isRunning'>>({ isRunning: false });
  const current = useRef<object | undefined>(undefined);

  const start: Job<State>['start'] = (first, work) => {
    if (current.current) return;
    const mine = {};
    current.current = mine;
    let state = first;
    const update = (change: Partial<State>, isRunning = true, error?: string): void => {
      if (current.current !== mine) return;
      if (!isRunning) current.current = undefined;
      state = { ...state, ...change };
      show({ state, isRunning, error });
    };
    update({});
    work(update).then(
      (last) => update(last, false),
      ({ message }: Error) => update({}, false, message),
    );
  };
  const clear = (error?: string): void => {
    if (current.current) void engine.cancel();
    current.current = undefined;
    show({ isRunning: false, error });
  };
  useEffect(() => {
    const onKey = ({ key }: KeyboardEvent): void =>
      void (escapes && key === 'Escape' && current.current && clear());
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  return { ...shown, start, clear };
}
