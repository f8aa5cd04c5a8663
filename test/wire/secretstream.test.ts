import { expect, test } from 'vitest';
import { secretstreamPush } from '#kernels/secretstream';
import { concatBytes, loadSodium, withRun } from '../../ts/runtime/index.ts';
import { loadSecretStream } from '../../ts/wire/secretstream.ts';
import { MAX_MESSAGE_BYTES } from '../../ts/wire/socket.ts';
import { seededBytes } from '../support/random.ts';

const sodium = await loadSodium();
const stream = await loadSecretStream();
const key = seededBytes('key', 32);

function reference() {
  const { state, header } = sodium.crypto_secretstream_xchacha20poly1305_init_push(key);
  return {
    header,
    push: (message, tag = 0) => sodium.crypto_secretstream_xchacha20poly1305_push(state, message, null, tag),
    state: () => sodium.libsodium.HEAPU8.subarray(state, state + 44),
  };
}

function seal(state, message) {
  const sealed = new Uint8Array(message.length + 17);
  stream.seal(state, message, sealed);
  return sealed;
}

function expectSame(actual, expected) {
  expect(Buffer.compare(actual, expected)).toBe(0);
}

test('seals and opens messages of every length as libsodium does', () => {
  const { header, push } = reference();
  const [sending, receiving] = [stream.start(key, header), stream.start(key, header)];
  const bytes = seededBytes('messages', MAX_MESSAGE_BYTES - 17);
  for (const length of [...Array(800).keys(), 65_541, bytes.length]) {
    const message = bytes.subarray(0, length);
    const sealed = push(message);
    expectSame(seal(sending, message), sealed);
    expectSame(stream.open(receiving, sealed), message);
  }
});

test.each([0x00, 0xff])('authenticates ciphertexts that are all %i, under many keys', (byte) => {
  const { header, push } = reference();
  const state = stream.start(key, header);
  for (let round = 0; round < 300; round++) {
    const message = seal(state.slice(), new Uint8Array(1024).fill(byte)).subarray(1, -16);
    const sealed = push(message);
    expect(new Set(sealed.subarray(1, -16))).toEqual(new Set([byte]));
    expectSame(seal(state, message), sealed);
  }
});

test('changes its key when the counter wraps, and when a tag says so', async () => {
  const { push, state } = reference();
  state().set([0xfe, 0xff, 0xff, 0xff], 32);
  for (const tag of [0, 0, 0, 1, 2, 3]) {
    const [before, message] = [state().slice(), seededBytes(tag, 70)];
    const sealed = push(message, tag);
    const plain = concatBytes([Uint8Array.of(tag), message, new Uint8Array(16)]);
    const args = { state: before.slice(), sealed: plain, messageBytes: message.length };
    await withRun({}, (run) => secretstreamPush(run, args));
    expect([args.state, args.sealed]).toEqual([state(), sealed]);
    expect([stream.open(before, sealed), before]).toEqual([message, state()]);
  }
});

test('refuses a message with any bit changed, or of another length, and keeps its state', () => {
  const { header, push } = reference();
  const state = stream.start(key, header);
  const message = seededBytes('message', 333);
  const sealed = push(message);
  const altered = Array.from({ length: 8 * sealed.length }, (_, bit) =>
    sealed.with(bit >> 3, sealed[bit >> 3] ^ (1 << (bit & 7))),
  );
  const resized = [sealed.slice(0, -1), sealed.slice(0, 16), new Uint8Array(MAX_MESSAGE_BYTES + 1)];
  expect([...altered, ...resized].filter((forged) => stream.open(state, forged))).toEqual([]);
  expect(stream.open(state, sealed)).toEqual(message);
});
