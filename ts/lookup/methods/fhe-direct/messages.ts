import { message } from '../../../wire/index.ts';

/** The fresh ciphertexts of one bundle: its powers, and then a public key. */
export const Powers = message.raw('fhe-direct.powers');

/** One flooded ciphertext, for one partition of a bundle. */
export const Result = message.raw('fhe-direct.result');
