// The iterations of Ferret, alike for both parties: which groups come next, and from which base.
import type { Region, Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { GROUP_OTS, type Instance, ITERATION_GROUPS } from './ferret-parameters.ts';

/** OTs `start` to `end` of a draw, all from one iteration. */
export interface Span {
  readonly secretBits: number;
  readonly base: readonly Region[];
  /** The number of its first group, among all that the source ever expands. */
  readonly serial: number;
  readonly start: number;
  readonly end: number;
}

/** One party's arrays of an iteration's base OTs: the blocks, after the choices if it has any. */
type Base = readonly Uint8Array[];

export class Iterations {
  readonly #run: Run;
  readonly #instance: Instance;
  readonly #renew: (span: Span, next: Base) => Role;
  #base: Base;
  #spare: Base;
  #regions: Region[];
  #serial = 0;

  /** `renew` expands a span into the next base. */
  constructor(run: Run, instance: Instance, base: Base, renew: (span: Span, next: Base) => Role) {
    this.#run = run;
    this.#instance = instance;
    this.#renew = renew;
    this.#base = base.map((bytes) => run.secret(bytes));
    this.#spare = base.map(({ length }) => run.secret(new Uint8Array(length)));
    this.#regions = base.map((bytes) => run.share(bytes));
  }

  /** How many OTs have been made. No later one has a smaller number. */
  get expanded(): number {
    return this.#serial * GROUP_OTS;
  }

  /** Has `expand` make `count` fresh OTs. What the last group has beyond them is never used. */
  async *draw(count: number, expand: (span: Span) => Role): Role {
    const { secretBits, usableGroups } = this.#instance;
    for (let start = 0; start < count; ) {
      if (this.#serial % ITERATION_GROUPS === usableGroups) yield* this.#nextIteration();
      const left = usableGroups - (this.#serial % ITERATION_GROUPS);
      const end = Math.min(count, start + left * GROUP_OTS);
      yield* expand({ secretBits, base: this.#regions, serial: this.#serial, start, end });
      this.#serial += Math.ceil((end - start) / GROUP_OTS);
      start = end;
    }
  }

  async *#nextIteration(): Role {
    const { secretBits, baseOts, usableGroups } = this.#instance;
    yield* this.#renew(
      { secretBits, base: this.#regions, serial: this.#serial, start: 0, end: baseOts },
      this.#spare,
    );
    this.#serial += ITERATION_GROUPS - usableGroups;
    for (const region of this.#regions) region.free();
    [this.#base, this.#spare] = [this.#spare, this.#base];
    this.#regions = this.#base.map((bytes) => this.#run.share(bytes));
  }
}
