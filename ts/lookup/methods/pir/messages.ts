//   Keys, Parts (only with `prefixBits`), Queries → Answer for each query, Stash
import { message } from '../../../wire/index.ts';

/** The seed, and then both keys. */
export const Keys = message.raw('pir.keys');

/** The part of each item, as a 32-bit word. */
export const Parts = message.raw('pir.parts');

/** One ciphertext for each item and choice. */
export const Queries = message.raw('pir.queries');

/** The encrypted pages of one bucket. */
export const Answer = message.raw('pir.answer');

/** A check, and then the stash of the parts that were asked. */
export const Stash = message.raw('pir.stash');
