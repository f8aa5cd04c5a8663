import { message } from '../../../wire/index.ts';

/** The fresh ciphertexts of one bundle. */
export const Powers = message.raw('fhe.powers');

/** One ciphertext of an answer. They come by group and then by part. */
export const Result = message.raw('fhe.result');
