import { formatAmount, formatBytes, formatDuration } from './format.ts';
import type { Terminal } from './surroundings.ts';

const REDRAW_MS = 125;
const WIDEST_BAR = 30;
const NARROWEST_BAR = 8;
const CLEAR_LINE = '\r\x1b[K';

export interface Step {
  phase: string;
  done: number;
  total?: number | undefined;
  /** Whether `done` counts bytes. */
  bytes?: boolean;
}

/** One line that fits the width. `gained` is what was done in the `ms` since the phase first showed. */
export function renderStep(
  { phase, done, total, bytes }: Step,
  gained: number,
  ms: number,
  width: number,
): string {
  const amount = bytes ? formatBytes : formatAmount;
  const perMs = ms > 0 && gained > 0 ? gained / ms : 0;
  const rate = perMs > 0 ? `  ${`${amount(perMs * 1000)}/s`.padStart(9)}` : '';
  if (!total)
    return `${phase}${done > 0 ? `  ${amount(done)}` : ''}${rate}  ${formatDuration(ms)}`.slice(0, width);

  const share = Math.min(1, done / total);
  const left = perMs > 0 && share < 1 ? `  ${formatDuration((total - done) / perMs)} left` : '';
  const figures = `${String(Math.floor(100 * share)).padStart(3)}%${rate}${left}`;
  // Room for the longest figures, so that the bar keeps its length.
  const cells = Math.min(WIDEST_BAR, width - phase.length - '100%  99.9 MB/s  59 min 59 s left'.length - 4);
  const filled = Math.floor(share * cells);
  const bar = cells >= NARROWEST_BAR ? `[${'#'.repeat(filled)}${'-'.repeat(cells - filled)}] ` : '';
  return `${phase} ${bar}${figures}`.slice(0, width);
}

/** Draws the latest step on a terminal's last line. A command that ends quickly never shows it. */
export class ProgressBar {
  readonly #terminal: Terminal;
  readonly #starts = new Map<string, { at: number; done: number }>();
  #step: Step | undefined;
  #timer: NodeJS.Timeout | undefined;
  #drawn = false;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  update(step: Step): void {
    const start = this.#starts.get(step.phase);
    if (!start || step.done < start.done)
      this.#starts.set(step.phase, { at: performance.now(), done: step.done });
    this.#step = step;
    this.#timer ??= setInterval(() => this.#draw(), REDRAW_MS).unref();
  }

  clear(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#drawn) this.#terminal.write(CLEAR_LINE);
    this.#drawn = false;
  }

  #draw(): void {
    const step = this.#step as Step;
    const start = this.#starts.get(step.phase) as { at: number; done: number };
    // A line that reaches the last column wraps, and could not be erased.
    const width = (this.#terminal.columns || 80) - 1;
    this.#terminal.write(
      CLEAR_LINE + renderStep(step, step.done - start.done, performance.now() - start.at, width),
    );
    this.#drawn = true;
  }
}
