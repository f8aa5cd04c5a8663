import { circuitAddRows, circuitReadRows } from '#kernels/circuit';
import type { Region, Run } from '../../../runtime/index.ts';

/** One party's XOR shares of rows, all zero at first. Gates see them as planes, the highest bit's first. */
export class SharedRows {
  readonly #run: Run;
  readonly count: number;
  readonly width: number;
  readonly region: Region;

  constructor(run: Run, count: number, width: number) {
    this.#run = run;
    this.count = count;
    this.width = width;
    this.region = run.allocate(count * width);
  }

  /** The planes of some rows, back to back. */
  async planes(indexes: Uint32Array): Promise<Uint8Array> {
    const { region: rows, width } = this;
    return (await circuitReadRows(this.#run, { rows, width, indexes, count: indexes.length })).planes;
  }

  /** XORs planes into some rows. */
  async add(indexes: Uint32Array, planes: Uint8Array): Promise<void> {
    const { region: rows, width } = this;
    await circuitAddRows(this.#run, { rows, width, indexes, count: indexes.length, planes });
  }
}
