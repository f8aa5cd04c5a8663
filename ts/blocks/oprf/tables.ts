// Tables of the multiples of a base for blinds. They are public, take 100 KB, and cost about 25 items' work.
import { type Elements, type Failure, PsiError, toHex } from '../../runtime/index.ts';

/** The generator's, and those of the last few senders. */
const KEPT_TABLES = 5;

export class Tables {
  readonly #byBase = new Map<string, Uint8Array>();

  /** @throws PROTOCOL if `build` refuses the base, which is then a sender's public key. */
  async get(
    base: Elements,
    build: () => Promise<{ ok: true; table: Uint8Array } | Failure>,
  ): Promise<Uint8Array> {
    const name = toHex(base);
    let table = this.#byBase.get(name);
    if (!table) {
      const built = await build();
      if (!built.ok)
        throw new PsiError('PROTOCOL', "The sender's public key is invalid. Check that it runs veilset.");
      table = built.table;
    }
    // A Map keeps the order of insertion, so its first entry is the one unused for longest.
    this.#byBase.delete(name);
    this.#byBase.set(name, table);
    if (this.#byBase.size > KEPT_TABLES) this.#byBase.delete(this.#byBase.keys().next().value!);
    return table;
  }
}
