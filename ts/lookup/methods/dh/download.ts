// Fetching a filter, some of its buckets, or its changes, in as few calls as the carrier allows.
import { equalBytes, Pipeline, PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send, type ValueOf } from '../../../wire/index.ts';
import type { Offer, Query } from '../method.ts';
import { type Cuckoo, EMPTY, patch } from './cuckoo.ts';
import {
  Fetch,
  filterBytes,
  MAX_PART_BYTES,
  Outline,
  Part,
  paddedBytes,
  readShape,
  type Shape,
} from './shape.ts';
import type { Filter } from './stored-filter.ts';

const PLAN = { atMost: 32 };
/** An offer of a sketch, a first one, one of the estimated size, and two larger ones. */
const MAX_ROUNDS = 5;
/** What a part's message takes beside its tags. */
const PART_HEADER_BYTES = 32;
/** The version of a filter whose parts came from several. No sender has it. */
const MIXED = '00'.repeat(16);

type Tables = Map<number, Cuckoo>;

function sizeOf(tables: Tables): number {
  let size = 0;
  for (const table of tables.values()) size += table.count;
  return size;
}

/** One query's fetching, which counts its bytes against the query's limit. */
export class Download {
  readonly shape: Shape;
  readonly #run: Run;
  readonly #query: Query;
  readonly #prefixBits: number;
  /** The versions that have supplied whole parts. */
  readonly #sources = new Map<string, Offer>();
  #tables: Tables = new Map();
  #wanted = 0;
  #bytes = 0;

  constructor(run: Run, query: Query) {
    const { prefixBits, ...shape } = readShape(query.offer);
    this.shape = shape;
    this.#run = run;
    this.#query = query;
    this.#prefixBits = prefixBits;
  }

  /** The tables of these buckets, which are in ascending order. */
  async buckets(buckets: number[]): Promise<Tables> {
    const { offer, callBytes, download } = this.#query;
    const each = 2 ** (this.shape.partBits - this.#prefixBits);
    this.#checkBytes(filterBytes(this.shape, offer.size, buckets.length / 2 ** this.#prefixBits));
    [this.#tables, this.#wanted, this.#bytes] = [new Map(), buckets.length * each, 0];
    if (callBytes === Number.POSITIVE_INFINITY) {
      await this.#fetch(buckets, 0, true);
      return this.#tables;
    }
    if (download && this.#prefixBits === 0) await this.#downloadParts(download);
    const missing = buckets
      .flatMap((bucket) => Array.from({ length: each }, (_, i) => bucket * each + i))
      .filter((index) => !this.#tables.has(index));
    const most = Math.max(
      1,
      Math.floor(callBytes / (paddedBytes(this.shape, offer.size) + PART_HEADER_BYTES)),
    );
    for (let at = 0; at < missing.length; at += most) {
      await this.#fetch(missing.slice(at, at + most), Math.log2(each), at + most >= missing.length);
    }
    return this.#tables;
  }

  /** Brings a filter, or none, up to date. */
  async filter(held: Filter | undefined): Promise<Filter> {
    const patched = held && (await this.#catchUp(held));
    if (patched) return patched;
    const tables = this.#tables.size > 0 ? this.#tables : await this.buckets([0]);
    const [source, ...others] = this.#sources.values();
    if (others.length === 0 && sizeOf(tables) !== source.size)
      throw protocolError('its filter is not of the size that it announced');
    return {
      family: source.family,
      version: others.length > 0 ? MIXED : source.version,
      shape: this.shape,
      tables,
    };
  }

  /** Asks for the changes since `held`, with as large a sketch as the sender needs. Undefined if that fails. */
  async #catchUp(held: Filter): Promise<Filter | undefined> {
    let sketch = { cells: 0, packed: new Uint8Array() as Uint8Array };
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const { outline, filter } = await this.#askChanges(held, sketch);
      if (outline.cells === 0 && outline.digest.length === 0) return filter;
      const { digestOf, isSketchSize, sketchFilter } = await import('./sketch.ts');
      if (outline.cells === 0)
        return filter && equalBytes(await digestOf(this.#run, filter), outline.digest) ? filter : undefined;
      if (!isSketchSize(held.shape, outline.cells))
        throw protocolError('it asked for a sketch of a size that it may not');
      sketch = { cells: outline.cells, packed: await sketchFilter(this.#run, held, outline.cells) };
    }
    return undefined;
  }

  /** Where the whole filter is less, the sender gives that instead, if one reply holds it. */
  #askChanges(
    held: Filter,
    sketch: ValueOf<typeof Fetch>['sketch'],
  ): Promise<{ outline: ValueOf<typeof Outline>; filter?: Filter }> {
    const { maxDownloadBytes, callBytes } = this.#query;
    const maxBytes = Math.min(maxDownloadBytes, callBytes);
    const { partBits } = this.shape;
    const fetch = {
      prefixes: [0],
      extraBits: 0,
      partBits,
      held: { ...held, ...held.shape },
      sketch,
      maxBytes,
    };
    const download = this;
    return this.#query.retrieve({
      items: 0,
      last: false,
      request: send(Fetch, fetch),
      async *answer(offer) {
        const outline = yield* expect(Outline, PLAN);
        download.#checkBytes(outline.bytes);
        if (outline.cells > 0 || outline.bytes > maxBytes) return { outline };
        if (outline.delta) return { outline, filter: yield* download.#receiveDelta(offer, outline, held) };
        download.#wanted = 2 ** partBits;
        yield* download.#receiveWhole(offer, outline, [0], 0);
        return { outline };
      },
    });
  }

  /** Undefined means that the changes do not fit the filter. */
  async *#receiveDelta(
    offer: Offer,
    outline: ValueOf<typeof Outline>,
    held: Filter,
  ): Role<Filter | undefined> {
    const tables = new Map(held.tables);
    let diverged = false;
    const patching = new Pipeline<[number, Cuckoo | undefined]>(this.#run, ([index, table]) => {
      if (table) tables.set(index, table);
      else diverged = true;
    });
    for (let position = 0, last = -1; position < outline.parts; position++) {
      const part = yield* this.#receivePart((index) => index > last && held.tables.has(index));
      last = part.index;
      const patched = patch(this.#run, held.shape, held.tables.get(last)!, part);
      await patching.push(patched.then((table) => [part.index, table]));
      this.#run.progress('download', position + 1, outline.parts);
    }
    await patching.drain();
    return diverged || sizeOf(tables) !== offer.size
      ? undefined
      : { ...held, version: offer.version, tables };
  }

  /** Takes parts from caches on the way, until one is refused because the table has been replaced. */
  async #downloadParts(download: NonNullable<Query['download']>): Promise<void> {
    let replaced = false;
    await this.#run.each(this.#wanted, 1, async (index) => {
      const part = replaced
        ? undefined
        : await download(
            index,
            this.#receivePart((sent) => sent === index),
          );
      if (part) await this.#build(this.#query.offer, part);
      else replaced = true;
    });
  }

  #fetch(prefixes: number[], extraBits: number, last: boolean): Promise<void> {
    const { maxDownloadBytes: maxBytes } = this.#query;
    const buckets = new Set(prefixes.map((prefix) => Math.floor(prefix / 2 ** extraBits)));
    const download = this;
    return this.#query.retrieve({
      items: this.#prefixBits > 0 ? buckets.size : 0,
      last,
      request: send(Fetch, {
        prefixes,
        extraBits,
        partBits: this.shape.partBits,
        held: undefined,
        sketch: undefined,
        maxBytes,
      }),
      async *answer(offer): Role {
        const outline = yield* expect(Outline, PLAN);
        if (outline.delta) throw protocolError('it sent changes to a filter that this side lacks');
        download.#checkBytes(outline.bytes);
        yield* download.#receiveWhole(offer, outline, prefixes, download.#prefixBits + extraBits);
      },
    });
  }

  /** Receives, in order, every part that starts with one of the `prefixes`, of `bits` each. */
  async *#receiveWhole(
    offer: Offer,
    outline: ValueOf<typeof Outline>,
    prefixes: number[],
    bits: number,
  ): Role {
    const each = 2 ** (this.shape.partBits - bits);
    if (outline.parts !== prefixes.length * each) throw protocolError('its filter is incomplete');
    const building = new Pipeline(this.#run);
    for (let at = 0; at < outline.parts; at++) {
      const expected = prefixes[Math.floor(at / each)] * each + (at % each);
      await building.push(this.#build(offer, yield* this.#receivePart((index) => index === expected)));
    }
    await building.drain();
  }

  async *#receivePart(isExpected: (index: number) => boolean): Role<ValueOf<typeof Part>> {
    const part = yield* expect(Part, { atMost: MAX_PART_BYTES });
    if (!isExpected(part.index)) throw protocolError('it sent the wrong part of its filter');
    this.#bytes += part.removed.length + part.added.length + part.padding.length;
    this.#checkBytes(this.#bytes);
    return part;
  }

  async #build(source: Offer, part: ValueOf<typeof Part>): Promise<void> {
    const table = await patch(this.#run, this.shape, EMPTY, part);
    if (!table) throw protocolError('its filter is incomplete');
    this.#tables.set(part.index, table);
    this.#sources.set(source.version, source);
    this.#run.progress('download', this.#tables.size, this.#wanted);
  }

  #checkBytes(bytes: number): void {
    const { maxDownloadBytes } = this.#query;
    if (bytes <= maxDownloadBytes) return;
    throw new PsiError(
      'LIMIT',
      `The filter takes about ${bytes} bytes or more, and maxDownloadBytes is ${maxDownloadBytes}. Raise it, or have the sender use 'fhe'.`,
    );
  }
}
