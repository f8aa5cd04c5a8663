// Many tests of equality whose verdicts stay shared (Chandran, Gupta and Shah 2022). A level turns each digit
// of the two strings into a bit on each side, equal exactly if the digits are. Those bits are the next level's
// strings, until one bit is left. wasm/totals/equality.cpp has the tables.
//
// The receiver's first strings are its random choices in the OTs, so they cost no flips.
import { totalsReadTables, totalsReceiverMasks, totalsSenderMasks, totalsWriteTables } from '#kernels/totals';
import type { OtReceiver, OtSender } from '../../blocks/random-ot/index.ts';
import { xorAndWipe, xorBytes } from '../../blocks/rows.ts';
import { type Run, randomBytes } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { DIGIT_BITS, type Level, levelAfter } from './layout.ts';

const Tables = message.raw('opprf.tables');
const Flips = message.raw('opprf.flips');

/** Rows in one message of tables, and in one draw of OTs. */
const BATCH_ROWS = 1 << 15;
/** A pad has a bit for each value of a digit. */
const PAD_BITS = 2 ** DIGIT_BITS;

/** Some of the rows, and their part of an array that has `width` bytes a row. */
interface Batch {
  readonly rows: number;
  readonly end: number;
  part(all: Uint8Array, width: number): Uint8Array;
}

function* batchesOf(count: number): Generator<Batch> {
  for (let start = 0; start < count; start += BATCH_ROWS) {
    const end = Math.min(count, start + BATCH_ROWS);
    yield { rows: end - start, end, part: (all, width) => all.subarray(start * width, end * width) };
  }
}

/** The sender's masks for one level: all 16 of each digit. */
export class SenderMasks {
  readonly #run: Run;
  readonly #ots: OtSender;
  readonly #count: number;
  readonly #level: Level;
  readonly #rowBytes: number;
  readonly #masks: Uint8Array;

  constructor(run: Run, ots: OtSender, count: number, level: Level) {
    [this.#run, this.#ots, this.#count, this.#level] = [run, ots, count, level];
    this.#rowBytes = (level.digits * PAD_BITS) / 8;
    this.#masks = run.secret(new Uint8Array(count * this.#rowBytes));
  }

  async *drawAll(): Role {
    for (const batch of batchesOf(this.#count)) {
      yield* this.#draw(batch);
      this.#run.progress('transferring', batch.end, this.#count);
    }
  }

  /** A byte for each string. It equals the receiver's exactly if their strings are equal. Wipes the strings. */
  async *compare(strings: Uint8Array): Role<Uint8Array> {
    const [run, count, level] = [this.#run, this.#count, this.#level];
    const after = levelAfter(level);
    const next = level.digits > 1 ? new SenderMasks(run, this.#ots, count, after) : undefined;
    const shares = run.secret(new Uint8Array(count * after.width));
    for (const batch of batchesOf(count)) {
      const { tables } = await totalsWriteTables(run, {
        ...level,
        rows: batch.rows,
        strings: batch.part(strings, level.width),
        masks: batch.part(this.#masks, this.#rowBytes),
        shares: batch.part(shares, after.width),
      });
      yield* send(Tables, tables);
      // Tables load the link and OTs the processor, so the two take turns.
      if (next) yield* next.#draw(batch);
      run.progress('comparing', batch.end, count);
    }
    run.wipe(strings, this.#masks);
    if (!next) return shares;
    const flips = yield* expect(Flips, { exactly: shares.length });
    return yield* next.compare(run.secret(await xorAndWipe(run, shares, flips)));
  }

  async *#draw({ rows, part }: Batch): Role {
    const count = rows * this.#level.digits;
    const { zero, one } = yield* this.#ots.draw(DIGIT_BITS * count, PAD_BITS);
    await totalsSenderMasks(this.#run, { count, zero, one, masks: part(this.#masks, this.#rowBytes) });
    this.#ots.recycle(zero, one);
  }
}

/** The receiver's random strings for one level, and the one mask that it knows of each digit. */
export class ReceiverMasks {
  /** The bits past the last digit are random too: zeros there would show the sender which hints it can read. */
  readonly strings: Uint8Array;
  readonly #run: Run;
  readonly #ots: OtReceiver;
  readonly #count: number;
  readonly #level: Level;
  readonly #masks: Uint8Array;

  constructor(run: Run, ots: OtReceiver, count: number, level: Level) {
    [this.#run, this.#ots, this.#count, this.#level] = [run, ots, count, level];
    this.strings = run.secret(randomBytes(count * level.width));
    this.#masks = run.secret(new Uint8Array(count * levelAfter(level).width));
  }

  async *drawAll(): Role {
    for (const batch of batchesOf(this.#count)) {
      yield* this.#draw(batch);
      this.#run.progress('transferring', batch.end, this.#count);
    }
  }

  /** A byte for each of `strings`. It equals the sender's exactly if their strings are equal. Wipes the strings. */
  async *compare(): Role<Uint8Array> {
    const [run, count, level] = [this.#run, this.#count, this.#level];
    const after = levelAfter(level);
    const next = level.digits > 1 ? new ReceiverMasks(run, this.#ots, count, after) : undefined;
    const shares = run.secret(new Uint8Array(count * after.width));
    for (const batch of batchesOf(count)) {
      const shape = { ...level, rows: batch.rows };
      await totalsReadTables(run, {
        ...shape,
        tables: yield* expect(Tables, { exactly: totalsReadTables.bytes('tables', shape) }),
        strings: batch.part(this.strings, level.width),
        masks: batch.part(this.#masks, after.width),
        shares: batch.part(shares, after.width),
      });
      if (next) yield* next.#draw(batch);
      run.progress('comparing', batch.end, count);
    }
    run.wipe(this.strings, this.#masks);
    if (!next) return shares;
    // Once the sender has added the flips to its shares, they are compared with the next random strings.
    yield* send(Flips, await xorBytes(run, shares, next.strings));
    run.wipe(shares);
    return yield* next.compare();
  }

  async *#draw({ rows, part }: Batch): Role {
    const level = this.#level;
    const { choices, pads } = yield* this.#ots.draw(DIGIT_BITS * rows * level.digits, PAD_BITS);
    const [strings, masks] = [part(this.strings, level.width), part(this.#masks, levelAfter(level).width)];
    await totalsReceiverMasks(this.#run, { ...level, rows, choices, pads, strings, masks });
    this.#ots.recycle(choices, pads);
  }
}
