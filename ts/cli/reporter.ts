import { type LogSink, writeLog } from '../node/log.ts';
import { printable } from '../table/write.ts';
import { ProgressBar, type Step } from './progress.ts';
import type { Surroundings, Terminal } from './surroundings.ts';

/** Everything that goes to standard error. A file or a peer may have written part of any message. */
export class Reporter {
  readonly #stderr: Terminal;
  readonly #quiet: boolean;
  readonly #reword: (message: string) => string;
  readonly #bar: ProgressBar | undefined;
  #held: (() => void)[] | undefined;
  #asLog = false;

  constructor({ stderr, env }: Surroundings, quiet: boolean, reword: (message: string) => string) {
    this.#stderr = stderr;
    this.#quiet = quiet;
    this.#reword = reword;
    if (stderr.isTTY && !quiet && env.TERM !== 'dumb') this.#bar = new ProgressBar(stderr);
  }

  readonly progress = (step: Step): void => this.#bar?.update(step);

  readonly log: LogSink = (line) => this.#inTurn(() => this.#write(line));

  /** Keeps messages back until `announce`, so that the URL is the first line. */
  holdForUrl(): void {
    this.#held ??= [];
  }

  /** For a service: unless a person reads along, every message is a line of its JSON log. */
  keepLog(): void {
    this.#asLog = !this.#stderr.isTTY;
  }

  announce(url: string): void {
    this.#write(url);
    this.#release();
  }

  summary(message: string): void {
    if (!this.#quiet) this.#say('info', '', message);
  }

  warn(message: string): void {
    this.#say('warning', 'warning: ', this.#reword(message));
  }

  fail(message: string): void {
    this.#asLog = false;
    this.#release();
    this.#write(`error: ${this.#reword(message)}`);
  }

  endProgress(): void {
    this.#bar?.clear();
  }

  #say(type: string, prefix: string, message: string): void {
    this.#inTurn(() => (this.#asLog ? writeLog(this.log, { type, message }) : this.#write(prefix + message)));
  }

  #inTurn(print: () => void): void {
    if (this.#held) this.#held.push(print);
    else print();
  }

  #release(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const print of held) print();
  }

  #write(line: string): void {
    this.endProgress();
    this.#stderr.write(`${printable(line)}\n`);
  }
}
