// GMW with vector multiplication triples (Pinkas, Schneider and Zohner 2014, §3.2): a wire is ANDed with any
// number of others for two random OTs, one in each direction.

import { circuitFinish, circuitOpen } from '#kernels/circuit';
import { bytesForBits } from '../../../blocks/bits.ts';
import type { Gates } from '../../../blocks/gates/index.ts';
import {
  BLOCK_BYTES,
  type CotBatch,
  type CotReceiver,
  type CotSender,
  NO_OFFSET,
  padsOf,
  softSpokenReceiver,
  softSpokenSender,
} from '../../../blocks/ot/index.ts';
import { announceKind, EXTENSIONS, learnKind } from '../../../blocks/random-ot/index.ts';
import { invert } from '../../../blocks/rows.ts';
import type { Run } from '../../../runtime/index.ts';
import { both, expect, message, type Role, send } from '../../../wire/index.ts';

const Openings = message.raw('circuit.openings');

/** One party's ends of the two OT extensions. */
export interface Ots {
  readonly sending: CotSender;
  readonly receiving: CotReceiver;
}

/** `count` is about how many each direction will give. Silent OT talks both ways, so two could not overlap. */
export async function* openOts(run: Run, leader: boolean, count: number, bandwidth: number): Role<Ots> {
  async function* sending(): Role<CotSender> {
    return yield* softSpokenSender(run, yield* learnKind(EXTENSIONS));
  }
  async function* receiving(): Role<CotReceiver> {
    return yield* softSpokenReceiver(run, yield* announceKind(count, bandwidth, EXTENSIONS));
  }
  return leader
    ? { sending: yield* sending(), receiving: yield* receiving() }
    : { receiving: yield* receiving(), sending: yield* sending() };
}

/** The correlated OTs of some triples. The choices are this party's α. */
interface Stock {
  readonly sent: CotBatch;
  readonly received: CotBatch;
  readonly choices: Uint8Array;
}

function part({ sent, received, choices }: Stock, start: number, end: number): Stock {
  const cut = ({ first, blocks }: CotBatch): CotBatch => ({
    first: first + 8 * start,
    blocks: blocks.subarray(8 * start * BLOCK_BYTES, 8 * end * BLOCK_BYTES),
  });
  return { sent: cut(sent), received: cut(received), choices: choices.subarray(start, end) };
}

/** Both parties make the same calls, and exactly one is the leader. */
export class VectorGates implements Gates {
  readonly #run: Run;
  readonly #leader: boolean;
  readonly #ots: Ots;
  #stock: Stock | undefined;

  constructor(run: Run, leader: boolean, ots: Ots) {
    this.#run = run;
    this.#leader = leader;
    this.#ots = ots;
  }

  /** Makes the OTs for the next ANDs at once, to save round trips. `bytes` is the total length of their `u`. */
  async *reserve(bytes: number): Role<void> {
    const [received, sent] = yield* both(
      this.#ots.receiving.extend(8 * bytes),
      this.#ots.sending.extend(8 * bytes, 'random'),
    );
    this.#stock = { sent, received, choices: this.#run.secret(received.choices) };
  }

  /** The AND of the plane `u` with each of the planes that `v` holds back to back. */
  async *and(u: Uint8Array, v: Uint8Array): Role<Uint8Array> {
    const run = this.#run;
    const depth = v.length / u.length;
    const stock = this.#take(u.length);
    const [zero, one, chosen] = await this.#pads(stock, bytesForBits(depth));
    const common = { bytes: u.length, depth, alpha: stock.choices };
    const { beta, gamma, openings: own } = await circuitOpen(run, { ...common, zero, one, chosen, u, v });
    run.wipe(zero, one, chosen, stock.sent.blocks, stock.received.blocks);

    const [, theirs] = yield* both(send(Openings, own.slice()), expect(Openings, { exactly: own.length }));
    return (await circuitFinish(run, { ...common, own, theirs, beta, gamma, leader: this.#leader })).product;
  }

  async not(x: Uint8Array): Promise<Uint8Array> {
    return this.#leader ? this.#run.secret(await invert(this.#run, x)) : x;
  }

  #take(bytes: number): Stock {
    const stock = this.#stock;
    if (!stock || stock.choices.length < bytes) throw new RangeError('An AND has no reserved triples left');
    this.#stock = part(stock, bytes, stock.choices.length);
    return part(stock, 0, bytes);
  }

  /** Both pads of the OTs sent, and the chosen pads of those received. */
  #pads({ sent, received }: Stock, bytes: number): Promise<Uint8Array[]> {
    const { sending, receiving } = this.#ots;
    return Promise.all([
      padsOf(this.#run, sending.hashKey, sent, NO_OFFSET, bytes),
      padsOf(this.#run, sending.hashKey, sent, sending.delta, bytes),
      padsOf(this.#run, receiving.hashKey, received, NO_OFFSET, bytes),
    ]);
  }
}
