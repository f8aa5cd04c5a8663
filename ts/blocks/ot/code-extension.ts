// OT extension over a code (Kolesnikov and Kumaresan 2013). For each row, the receiver learns the output
// at one input, and the sender can compute it at any.
//
// An output also takes a hash index from 0 to 3. That keeps outputs apart but hides nothing: the receiver
// could compute its own input's output under any index.
import { otCodeEvaluate, otCodeEvaluateChoices, otCodeReceive, otCodeSend } from '#kernels/ot';
import { type Input, Pipeline, type Region, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { assertLength } from '../bits.ts';
import { hashRows } from '../hash.ts';
import { KEY_BYTES } from './base.ts';
import { receiveRandomOt, sendRandomOt } from './random.ts';
import { softSpokenReceiver, softSpokenSender } from './soft-spoken.ts';
import { RowCounter, TILE_ROWS } from './tiles.ts';

export interface Code {
  /** The length of a codeword, which is also how the kernels name the code. */
  readonly rowBytes: 32 | 56 | 64;
  readonly inputBytes: number;
}

/**
 * Set up once. Both parties extend it by the same counts, in the same order. Each row gives an output of
 * `bytes`, at most 64. The outputs are a secret of the run.
 */
export interface CodeReceiver {
  /** A row for each input, with hash index 0. */
  extend(inputs: Uint8Array, bytes: number): Role<Uint8Array>;
  /** A row for each bin of the digests' cuckoo table, with the hash index of its entry. */
  extendBins(digests: Region, table: Uint32Array, bytes: number): Role<Uint8Array>;
}

export interface CodeSender {
  extend(count: number): Role<RowKeys>;
}

/** The sender's keys for the rows of one extension, numbered from 0. They stay in Wasm memory until freed. */
export interface RowKeys {
  /** The output of `rows[i]` at input i, with hash index 0. */
  evaluate(questions: { rows: Uint32Array; inputs: Uint8Array; bytes: number }): Promise<Uint8Array>;
  /** With the rows as cuckoo bins: three outputs for each digest, at its bins, with hash indexes 0, 1 and 2. */
  evaluateChoices(digests: Uint8Array, bytes: number): Promise<Uint8Array>;
  free(): void;
}

const Corrections = message.raw('ot.rows');

/** Rows in one message, and rows or questions in one kernel call. */
const BATCH = 8 * TILE_ROWS;
const MAX_ROWS = 2 ** 32;
const MAX_OUTPUT_BYTES = 64;
const PHASE = 'oblivious transfer';

/** The public keys of the code and of the hash, from the transcript of the base OTs. */
const deriveKeys = (run: Run, hashKey: Uint8Array): Promise<Uint8Array> =>
  hashRows(run, hashKey, Uint8Array.of(0, 1), 1);

function assertOutputBytes(bytes: number): void {
  if (!(bytes >= 1 && bytes <= MAX_OUTPUT_BYTES))
    throw new RangeError(`An output cannot have ${bytes} bytes`);
}

export async function* codeReceiver(run: Run, code: Code): Role<CodeReceiver> {
  const { rowBytes, inputBytes } = code;
  // A column of the code takes one OT, in the other direction.
  const cot = yield* softSpokenSender(run, 1);
  const { zero, one } = yield* sendRandomOt(run, cot, {
    count: 8 * rowBytes,
    bytes: KEY_BYTES,
  });
  const setup = {
    rowBytes,
    keyBytes: await deriveKeys(run, cot.hashKey),
    zero: run.share(run.secret(zero)),
    one: run.share(run.secret(one)),
  };
  const counter = new RowCounter(MAX_ROWS);

  /** `inputsOf` gives the kernel's inputs and entries for a range of rows. */
  async function* extend(
    count: number,
    bytes: number,
    inputsOf: (start: number, end: number) => { inputs: Input; entries?: Uint32Array },
  ): Role<Uint8Array> {
    assertOutputBytes(bytes);
    const first = counter.take(count);
    const outputs = run.secret(new Uint8Array(count * bytes));
    const batches = run.batches(count, BATCH, async (start, end) => {
      const { corrections } = await otCodeReceive(run, {
        ...setup,
        ...inputsOf(start, end),
        tile: (first + start) / TILE_ROWS,
        count: end - start,
        bytes,
        outputs: outputs.subarray(start * bytes, end * bytes),
      });
      return { corrections, end };
    });
    for await (const { corrections, end } of batches) {
      yield* send(Corrections, corrections);
      run.progress(PHASE, end, count);
    }
    return outputs;
  }

  return {
    extend: (inputs, bytes) =>
      extend(inputs.length / inputBytes, bytes, (start, end) => ({
        inputs: inputs.subarray(start * inputBytes, end * inputBytes),
      })),
    extendBins: (digests, table, bytes) =>
      extend(table.length, bytes, (start, end) => ({ inputs: digests, entries: table.subarray(start, end) })),
  };
}

export async function* codeSender(run: Run, code: Code): Role<CodeSender> {
  const { rowBytes } = code;
  const cot = yield* softSpokenReceiver(run, 1);
  const { choices, messages } = yield* receiveRandomOt(run, cot, { count: 8 * rowBytes, bytes: KEY_BYTES });
  const secret = run.secret(choices);
  const seeds = run.share(run.secret(messages));
  const keys = await deriveKeys(run, cot.hashKey);
  const counter = new RowCounter(MAX_ROWS);

  return {
    async *extend(count): Role<RowKeys> {
      const first = counter.take(count);
      const matrix = run.allocate(count * rowBytes);
      const pipeline = new Pipeline(run);
      for (let start = 0; start < count; start += BATCH) {
        const size = Math.min(BATCH, count - start);
        const corrections = yield* expect(Corrections, { exactly: size * rowBytes });
        const rows = { tile: (first + start) / TILE_ROWS, count: size, matrix: matrix.at(start * rowBytes) };
        await pipeline.push(otCodeSend(run, { rowBytes, seeds, secret, corrections, ...rows }));
        run.progress(PHASE, start + size, count);
      }
      await pipeline.drain();
      return rowKeys(run, code, { rowBytes, keys, secret, matrix, firstRow: first, rowCount: count });
    },
  };
}

/** What the sender needs to evaluate the rows of one extension. */
interface Extension {
  readonly rowBytes: number;
  readonly keys: Uint8Array;
  readonly secret: Uint8Array;
  readonly matrix: Region;
  readonly firstRow: number;
  readonly rowCount: number;
}

function rowKeys(run: Run, { inputBytes }: Code, extension: Extension): RowKeys {
  /** Collects `each` bytes of output for each input. */
  async function evaluateAll(
    inputs: Uint8Array,
    each: number,
    evaluate: (some: Uint8Array, out: Uint8Array, start: number, end: number) => Promise<unknown>,
  ): Promise<Uint8Array> {
    const count = inputs.length / inputBytes;
    const outputs = new Uint8Array(count * each);
    await run.each(count, 2 * BATCH, (start, end) => {
      const some = inputs.subarray(start * inputBytes, end * inputBytes);
      return evaluate(some, outputs.subarray(start * each, end * each), start, end);
    });
    return outputs;
  }

  return {
    async evaluate({ rows, inputs: all, bytes }): Promise<Uint8Array> {
      assertLength('inputs', all, rows.length * inputBytes);
      assertOutputBytes(bytes);
      return evaluateAll(all, bytes, async (inputs, out, start, end) => {
        const questions = { inputs, rows: rows.subarray(start, end), count: end - start, bytes };
        const { ok } = await otCodeEvaluate(run, { ...extension, ...questions, out });
        if (!ok) throw new RangeError('An evaluation names a row that this extension lacks');
      });
    },
    async evaluateChoices(all, bytes): Promise<Uint8Array> {
      assertOutputBytes(bytes);
      return evaluateAll(all, 3 * bytes, (digests, out, start, end) =>
        otCodeEvaluateChoices(run, { ...extension, digests, count: end - start, bytes, out }),
      );
    },
    free: () => extension.matrix.free(),
  };
}
