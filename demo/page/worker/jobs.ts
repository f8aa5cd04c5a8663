// The worker behind both pages. It holds the visitor's list and does all work on it, so that a page never stalls.
import type { Channel, Progress } from 'veilset';
import type { Layout, Matching, OnProgress, Preview } from '../common/model.ts';
import type { Plan } from '../compare/plan.ts';
import { type Comparison, compare, PARTNER_FAULTS, readFor } from './compare.ts';
import { type Answer, ask, type Question, SERVER_FAULTS } from './lookup.ts';
import { type Call, call, waitForGuest } from './meeting.ts';
import { OwnRows } from './own-rows.ts';
import { loadSource, phoneCountries, type Source } from './source.ts';
import { type Explanations, toProblem } from './wording.ts';

const PROGRESS_MS = 100;
/** Building a result takes longer the more has matched. So a receiver hangs up only at a whole minute of its run. */
const HANG_UP_MS = 60_000;

let source: Source | undefined;
let loads = 0;
/** The rows of the latest run, for its downloads. */
let own: OwnRows | undefined;
let running: AbortController | undefined;
/** The call that this page made when its link was opened, until it runs a comparison on it. */
let opened: Call | undefined;

/** Runs one job at a time, and gives its errors in a visitor's words. */
async function job<T>(faults: Explanations, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  running?.abort();
  running = new AbortController();
  own = undefined;
  return work(running.signal).catch((error: unknown) => {
    throw toProblem(own ? own.locateError(error) : error, faults);
  });
}

function throttled(onProgress: OnProgress): OnProgress {
  let next = 0;
  return (progress: Progress) => {
    if (performance.now() < next) return;
    next = performance.now() + PROGRESS_MS;
    onProgress(progress);
  };
}

function runComparison(
  plan: Plan,
  matching: Matching,
  onProgress: OnProgress,
  meet: (signal: AbortSignal) => Promise<Channel>,
): Promise<Comparison> {
  return job(PARTNER_FAULTS, async (signal) => {
    const rows = await readFor(plan, source!, matching, signal);
    own = rows;
    const channel = await meet(signal);
    onProgress({ phase: 'starting', done: 0 });
    const began = performance.now();
    try {
      return await compare(channel, plan, rows, { signal, onProgress: throttled(onProgress) });
    } finally {
      const wait = plan.receives ? HANG_UP_MS - ((performance.now() - began) % HANG_UP_MS) : 0;
      setTimeout(() => channel.close(), wait);
    }
  });
}

export const engine = {
  phoneCountries,

  async load(from: File | string, layout: Layout, keepsCommas: boolean): Promise<Preview> {
    const mine = ++loads;
    const loaded = await loadSource(from, layout, keepsCommas).catch((error: unknown) => {
      throw toProblem(error);
    });
    // A long file may finish after the short one that replaced it.
    if (mine === loads) source = loaded.source;
    return loaded.preview;
  },

  cancel: (): void => running?.abort(),

  download: (which: 'matches' | 'skips'): Promise<File> => own!.download(which),

  ask(question: Question, matching: Matching, onProgress: OnProgress): Promise<Answer> {
    return job(SERVER_FAULTS, async (signal) => {
      const rows = await OwnRows.read(source!, matching, { signal });
      own = rows;
      return ask(question, rows, signal, throttled(onProgress));
    });
  },

  /** Makes an invitation, and compares with whoever takes it up. */
  host(
    plan: Plan,
    matching: Matching,
    relay: string,
    onInvitation: (url: string) => void,
    onGuests: (count: number) => void,
    onProgress: OnProgress,
  ): Promise<Comparison> {
    return runComparison(plan, matching, onProgress, (signal) =>
      waitForGuest(relay, { onInvitation, onGuests }, signal),
    );
  },

  /** Calls on an invitation. `onGone` hears if the inviter leaves before this side has agreed. */
  open(invitation: string, onGone: (message: string) => void): Promise<void> {
    engine.hangUp();
    return job(PARTNER_FAULTS, async (signal) => {
      const mine = await call(invitation, signal);
      opened = mine;
      mine.started.catch((error: unknown) => {
        if (opened !== mine) return;
        opened = undefined;
        onGone(toProblem(error, PARTNER_FAULTS).message);
      });
    });
  },

  hangUp(): void {
    opened?.channel.close();
    opened = undefined;
  },

  /** Compares on the call that `open` made, or else on a new one. */
  join(plan: Plan, matching: Matching, invitation: string, onProgress: OnProgress): Promise<Comparison> {
    return runComparison(plan, matching, onProgress, async (signal) => {
      const { channel } = opened ?? (await call(invitation, signal));
      opened = undefined;
      return channel;
    });
  },
};

export type Engine = typeof engine;
